//go:build (amd64 || arm64) && !purego

package shuffle

// Kernels move step bytes of each plane or row at a time. They need at least that
// many, and end with a step that overlaps the one before.
//
// The functions below check every bound that the kernels rely on, and report
// false or zero, having done nothing, for input that no kernel takes.

func joinVector(dst []byte, planes [][]byte, first int) bool {
	size := len(planes)
	if !hasKernels() || len(dst) < step*size {
		return false
	}
	n := len(dst) / size
	for _, plane := range planes {
		_, _ = plane[first], plane[first+n-1]
	}
	switch size {
	case 2:
		join2(&dst[0], &planes[0], first, n)
	case 4:
		join4(&dst[0], &planes[0], first, n)
	case 8:
		join8(&dst[0], &planes[0], first, n)
	case 16:
		join16(&dst[0], &planes[0], first, n)
	default:
		return false
	}
	return true
}

func splitVector(dst []byte, stride int, src []byte, size int) bool {
	n := len(src) / size
	if !hasKernels() || n < step {
		return false
	}
	_ = dst[(size-1)*stride+n-1]
	switch size {
	case 2:
		split2(&dst[0], &src[0], stride, n)
	case 4:
		split4(&dst[0], &src[0], stride, n)
	case 8:
		split8(&dst[0], &src[0], stride, n)
	case 16:
		split16(&dst[0], &src[0], stride, n)
	default:
		return false
	}
	return true
}

func gatherBitsVector(plane, rows []byte, stride int) bool {
	n := len(plane) / 8
	if !hasKernels() || n < step {
		return false
	}
	_ = rows[7*stride+n-1]
	gatherBits(&plane[0], &rows[0], stride, n)
	return true
}

func scatterBitsVector(rows []byte, stride int, plane []byte) bool {
	n := len(plane) / 8
	if !hasKernels() || n < step {
		return false
	}
	_ = rows[7*stride+n-1]
	scatterBits(&rows[0], &plane[0], stride, n)
	return true
}

// swapVector is [Swap] for the whole steps at the start of b, and returns their length.
func swapVector(b []byte, size int) int {
	n := len(b) &^ (step - 1)
	if !hasKernels() || n == 0 {
		return 0
	}
	// Byte i comes from byte i^(size-1).
	flip := uint64(size-1) * 0x0101010101010101
	order := [2]uint64{0x0706050403020100 ^ flip, 0x0F0E0D0C0B0A0908 ^ flip}
	permute(&b[0], &order, n)
	return n
}

// permute reorders each 16 of n bytes in place, with byte i of order saying where
// byte i comes from. n is a whole number of steps.
//
//go:noescape
func permute(b *byte, order *[2]uint64, n int)

//go:noescape
func join2(dst *byte, planes *[]byte, first, n int)

//go:noescape
func split2(dst, src *byte, stride, n int)

//go:noescape
func join4(dst *byte, planes *[]byte, first, n int)

//go:noescape
func split4(dst, src *byte, stride, n int)

//go:noescape
func join8(dst *byte, planes *[]byte, first, n int)

//go:noescape
func split8(dst, src *byte, stride, n int)

//go:noescape
func join16(dst *byte, planes *[]byte, first, n int)

//go:noescape
func split16(dst, src *byte, stride, n int)

//go:noescape
func gatherBits(dst, src *byte, stride, n int)

//go:noescape
func scatterBits(dst, src *byte, stride, n int)
