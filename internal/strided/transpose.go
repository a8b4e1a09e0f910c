package strided

import (
	"slices"

	"github.com/gozarr/gozarr/internal/pool"
)

// A transposition sees the elements as a matrix whose rows are contiguous in the result,
// and whose columns are evenly spaced in the chunk. It goes through a tile that stays in
// the first-level cache, so that the result is touched in long runs and the chunk in
// whole cache lines.
const (
	tileBytes   = 16 << 10
	tileColumns = 256
	// Runs longer than this use the cache well enough without a tile.
	largestElement = 256
	// Fewer elements than these do not repay the work of moving a tile, and of setting one up.
	smallestMatrix = 32
	smallestPlan   = 128
)

// Transposes reports whether the chunk's slowest axis is the result's fastest.
func (p *Plan) Transposes() bool {
	loops := p.loops
	return len(loops) > 1 && loops[0].listed == nil && loops[0].result == p.run && loops[0].count >= 4 &&
		loops[len(loops)-1].listed == nil && p.run <= largestElement
}

// An axis is one direction of the matrix. Where the innermost loop is short, as with
// three colours, the loops that continue it make the axis longer.
type axis struct {
	loops  [3]*loop // innermost first
	depth  int      // how many of them are used
	length int
}

func axisOf(l *loop) axis { return axis{loops: [3]*loop{l}, depth: 1, length: l.count} }

func (a *axis) has(l *loop) bool { return slices.Contains(a.loops[:a.depth], l) }

// extend adds a loop, unless it is nil, listed or taken by the other axis.
func (a *axis) extend(l *loop, other *axis) bool {
	if l == nil || l.listed != nil || other.has(l) || a.depth == len(a.loops) {
		return false
	}
	a.loops[a.depth] = l
	a.depth++
	a.length *= l.count
	return true
}

// A cursor is a place along an axis.
type cursor struct {
	turns  [3]int // of each loop
	offset pair
}

// advance moves c by n places, which may be negative.
func (a *axis) advance(c *cursor, n int) {
	for i := 0; n != 0; i++ {
		l, turn := a.loops[i], c.turns[i]+n
		switch {
		case i == a.depth-1 || 0 <= turn && turn < l.count:
			n = 0
		case turn == l.count: // the usual carry needs no division
			turn, n = 0, 1
		default:
			n, turn = turn/l.count, turn%l.count
			if turn < 0 {
				n, turn = n-1, turn+l.count
			}
		}
		c.offset = c.offset.plus(l.at(turn - c.turns[i]))
		c.turns[i] = turn
	}
}

// findMatrix picks the loops that go across a row and down a column, if a tile would help.
func findMatrix(loops []loop, size int) (across, down axis, ok bool) {
	last := len(loops) - 1
	if last < 1 || size > largestElement || loops[last].listed != nil || turns(loops) < smallestPlan {
		return across, down, false
	}
	// Listed loops have no result stride, so they are never found.
	withResultStride := func(stride int) *loop {
		for i := range loops[:last] {
			if loops[i].result == stride {
				return &loops[i]
			}
		}
		return nil
	}
	first := withResultStride(size)
	if first == nil {
		return across, down, false
	}
	across, down = axisOf(first), axisOf(&loops[last])
	widen := func() bool {
		return across.length < tileColumns && across.extend(withResultStride(across.length*size), &down)
	}
	heighten := func() bool {
		outer := last - down.depth
		return outer >= 0 && loops[outer].chunk == down.length*loops[last].chunk && down.extend(&loops[outer], &across)
	}
	// A loop may continue both axes. The shorter one gets it.
	for across.length < down.length && widen() || heighten() || widen() {
	}
	return across, down, across.length >= max(4, squareBytes/size) && across.length*down.length >= smallestMatrix
}

// transpose copies the runs of nested loops through a tile, and reports whether it applied.
func (m *mover) transpose(loops []loop, base pair) bool {
	across, down, ok := findMatrix(loops, m.run)
	if !ok {
		return false
	}
	others := make([]loop, 0, 4)
	for i := range loops {
		if !across.has(&loops[i]) && !down.has(&loops[i]) {
			others = append(others, loops[i])
		}
	}
	space := pool.Get(tileBytes)
	defer pool.Put(space)
	t := tile{bytes: space, size: m.run, down: down.loops[0].chunk, gather: m.gather}
	if across.depth == 1 {
		t.across = across.loops[0].chunk
	}

	// A tile is a whole number of cache lines of the chunk high. The last tile each way
	// steps back if it would be too small for a square.
	lineRows, side := max(cacheLine/m.run, 4), max(squareBytes/m.run, 1)
	width := min(tileColumns, tileBytes/(lineRows*m.run), across.length)
	height := tileBytes / (width * m.run) / lineRows * lineRows
	for column := 0; column < across.length; column += width {
		column = min(column, across.length-side)
		t.setColumns(&across, column, min(width, across.length-column))
		walk(others, base.plus(pair{0, column * m.run}), func(base pair) {
			at := cursor{offset: base}
			for row := 0; row < down.length; row += height {
				if missing := row + side - down.length; missing > 0 && row > 0 {
					down.advance(&at, -missing)
					row -= missing
				}
				t.height = min(height, down.length-row)
				m.moveTile(&t, &down, &at)
			}
		})
	}
	return true
}

// moveTile moves the tile whose first row is at the cursor, and leaves that after its last.
func (m *mover) moveTile(t *tile, down *axis, at *cursor) {
	chunk := m.chunk[at.offset.chunk:]
	if !m.gather {
		t.copy(chunk)
	}
	rows := mover{result: m.result, chunk: t.bytes, run: t.width * t.size, gather: m.gather, distant: m.distant}
	inner := down.loops[0]
	for row := 0; row < t.height; {
		start, count := at.offset.result, min(t.height-row, inner.count-at.turns[0])
		down.advance(at, count)
		rows.row(pair{row * rows.run, start}, pair{rows.run, inner.result}, count, at.offset.result)
		row += count
	}
	if m.gather {
		t.copy(chunk)
	}
}
