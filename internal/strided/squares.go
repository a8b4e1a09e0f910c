//go:build (amd64 || arm64) && !purego

package strided

//go:generate go run gen_squares.go

// copySquares is [tile.copy] by squares of one vector a side, and reports whether it applied.
func (t *tile) copySquares(chunk []byte) bool {
	rowBytes, columnBytes := t.width*t.size, t.height*t.size
	if !hasSquares() || t.down != t.size || min(rowBytes, columnBytes) < squareBytes {
		return false
	}
	// The kernels check no bounds.
	_, _ = t.bytes[t.height*rowBytes-1], chunk[t.farthest+columnBytes-1]
	switch t.size {
	case 1:
		squares1(&t.bytes[0], &chunk[0], &t.columns[0], t.width, t.height, t.gather)
	case 2:
		squares2(&t.bytes[0], &chunk[0], &t.columns[0], t.width, t.height, t.gather)
	case 4:
		squares4(&t.bytes[0], &chunk[0], &t.columns[0], t.width, t.height, t.gather)
	case 8:
		squares8(&t.bytes[0], &chunk[0], &t.columns[0], t.width, t.height, t.gather)
	default:
		return false
	}
	return true
}

// There is a kernel for each size of element. The last square of a row or a column
// overlaps the one before.

//go:noescape
func squares1(tile, chunk *byte, columns *int, width, height int, gather bool)

//go:noescape
func squares2(tile, chunk *byte, columns *int, width, height int, gather bool)

//go:noescape
func squares4(tile, chunk *byte, columns *int, width, height int, gather bool)

//go:noescape
func squares8(tile, chunk *byte, columns *int, width, height int, gather bool)
