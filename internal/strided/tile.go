package strided

const (
	// squareBytes is the side of the squares that the kernels transpose.
	squareBytes = 16
	// columnsAhead is how many columns before its use a kernel may prefetch one.
	columnsAhead = 16
)

// A tile holds part of a matrix row by row, and knows where its columns lie in a chunk.
type tile struct {
	bytes         []byte
	size          int // of an element
	width, height int
	gather        bool // whether elements go from the tile to the chunk

	// The rest are offsets and strides in the chunk. None is negative.
	down     int
	across   int // zero unless the columns are evenly spaced
	farthest int // the largest offset of a column
	columns  [tileColumns + columnsAhead]int
}

// setColumns gives the tile width columns of the matrix, from first on.
func (t *tile) setColumns(across *axis, first, width int) {
	var at cursor
	across.advance(&at, first)
	t.width, t.farthest = width, 0
	inner := across.loops[0]
	for column := 0; column < width; {
		count := min(width-column, inner.count-at.turns[0])
		for i := range count {
			t.columns[column+i] = at.offset.chunk + i*inner.chunk
		}
		column += count
		t.farthest = max(t.farthest, t.columns[column-1])
		across.advance(&at, count)
	}
	// After the last column come the first ones of the tile below, whose top is not known
	// yet. It is at least a cache line down.
	for i := range columnsAhead {
		t.columns[width+i] = t.columns[i] + cacheLine
	}
}

// copy moves the elements between the tile and a chunk that starts at the tile's top row.
func (t *tile) copy(chunk []byte) {
	if !t.copySquares(chunk) {
		t.copyPortable(chunk)
	}
}

func (t *tile) copyPortable(chunk []byte) {
	m := mover{result: t.bytes, chunk: chunk, run: t.size, gather: t.gather}
	rowBytes := t.width * t.size
	if t.across != 0 && t.height < 8 { // The columns are too short to loop over.
		for row := range t.height {
			m.row(pair{t.columns[0] + row*t.down, row * rowBytes}, pair{t.across, t.size}, t.width, 0)
		}
		return
	}
	done := 0
	if t.down == t.size && t.height*t.size >= 8 {
		done = t.copyColumns(chunk)
	}
	for column := done; column < t.width; column++ {
		m.row(pair{t.columns[column], column * t.size}, pair{t.down, rowBytes}, t.height, 0)
	}
}
