//go:build !purego

package strided

// transposeSquares does what copySquares says, for a positive number of squares each way.
//
//go:noescape
func transposeSquares(dst *byte, dstStride int, src *byte, srcStride, size, across, down int)

// copySquares is copyGrid for the squares of 16 bytes a side that fit, and returns
// how many columns and rows those cover.
func copySquares(dst, src grid, size, width, height int) (wide, high int) {
	if size != 2 && size != 4 && size != 8 || dst.across != size || src.down != size {
		return 0, 0
	}
	side := 16 / size
	across, down := width/side, height/side
	if across == 0 || down == 0 {
		return 0, 0
	}
	wide, high = across*side, down*side
	// The kernel checks no bounds. No stride is negative, so the last element is enough.
	_, _ = dst.bytes[dst.at+(high-1)*dst.down+wide*size-1], src.bytes[src.at+(wide-1)*src.across+high*size-1]
	transposeSquares(&dst.bytes[dst.at], dst.down, &src.bytes[src.at], src.across, size, across, down)
	return wide, high
}
