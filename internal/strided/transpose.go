package strided

import "github.com/gozarr/gozarr/internal/pool"

// A transposition goes through a tile that stays in the first-level cache, so that the
// result is touched in long runs and the chunk in whole cache lines.
const (
	tileRows  = 16
	tileBytes = 1 << 10 // of a row
)

// Transposes reports whether the chunk's slowest axis is the result's fastest.
func (p *Plan) Transposes() bool { return transposes(p.loops, p.run) }

func transposes(loops []loop, run int) bool {
	return len(loops) > 1 && loops[0].listed == nil && loops[0].result == run && loops[0].count >= 4 &&
		loops[len(loops)-1].listed == nil && run <= tileBytes/4
}

func (m mover) transpose(loops []loop, base pair) {
	across, middle, down := loops[0], loops[1:len(loops)-1], loops[len(loops)-1]
	tile := pool.Get(tileRows * tileBytes)
	defer pool.Put(tile)
	rows := m // moves between the tile and the result
	rows.chunk = tile
	walk(middle, base, func(base pair) {
		for column := 0; column < across.count; column += tileBytes / m.run {
			width := min(tileBytes/m.run, across.count-column)
			rows.run = width * m.run
			for row := 0; row < down.count; row += tileRows {
				at, height := base.plus(across.at(column)).plus(down.at(row)), min(tileRows, down.count-row)
				inTile, inChunk := grid{tile, 0, m.run, rows.run}, grid{m.chunk, at.chunk, across.chunk, down.chunk}
				eachRow := loop{count: height, chunk: rows.run, result: down.result}
				if m.gather {
					rows.row(pair{0, at.result}, eachRow)
					copyGrid(inChunk.turned(), inTile.turned(), m.run, height, width)
				} else {
					copyGrid(inTile, inChunk, m.run, width, height)
					rows.row(pair{0, at.result}, eachRow)
				}
			}
		}
	})
}

// A grid is elements in rows and columns, with the strides between them.
type grid struct {
	bytes            []byte
	at, across, down int
}

func (g grid) turned() grid { return grid{g.bytes, g.at, g.down, g.across} }

// copyGrid is fastest if the rows of dst and the columns of src are contiguous.
func copyGrid(dst, src grid, size, width, height int) {
	wide, high := copySquares(dst, src, size, width, height)
	if width > wide {
		for row := range high {
			copyRuns(dst.bytes, dst.at+row*dst.down+wide*dst.across, dst.across, src.bytes, src.at+row*src.down+wide*src.across, src.across, size, width-wide)
		}
	}
	for row := high; row < height; row++ {
		copyRuns(dst.bytes, dst.at+row*dst.down, dst.across, src.bytes, src.at+row*src.down, src.across, size, width)
	}
}
