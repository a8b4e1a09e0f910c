// Package shuffle regroups the bytes or bits of fixed-size elements so that those
// of the same rank lie together, and back. It also reverses the bytes of elements.
//
// Plane j of a run of elements is byte j of each. Sources and destinations must not
// overlap, and nothing outside a destination is written.
package shuffle

//go:generate go run gen_avx2.go
//go:generate go run gen_neon.go

// Bytes writes the planes of src to dst one after another. Bytes after the last
// whole element are copied.
func Bytes(dst, src []byte, size int) {
	n := len(src) / size
	split(dst, n, src[:n*size], size)
	copy(dst[n*size:len(src)], src[n*size:])
}

// UndoBytes reverses [Bytes].
func UndoBytes(dst, src []byte, size int) {
	n := len(src) / size
	switch {
	case n == 0:
	case size > n:
		// A list of so many planes could dwarf the data. Splitting with size and count
		// exchanged is the inverse too.
		split(dst, size, src[:n*size], n)
	default:
		Join(dst[:n*size], Planes(make([][]byte, 0, 16), src, size), 0)
	}
	copy(dst[n*size:len(src)], src[n*size:])
}

// Planes appends to planes the size equal parts of b.
func Planes(planes [][]byte, b []byte, size int) [][]byte {
	n := len(b) / size
	for j := range size {
		planes = append(planes, b[j*n:(j+1)*n])
	}
	return planes
}

// Join fills dst with whole elements from their planes, starting with element first.
func Join(dst []byte, planes [][]byte, first int) {
	if !joinVector(dst, planes, first) {
		joinPortable(dst, planes, first)
	}
}

// split writes plane j of src, which holds whole elements, at dst[j*stride:].
func split(dst []byte, stride int, src []byte, size int) {
	if !splitVector(dst, stride, src, size) {
		splitPortable(dst, stride, src, size)
	}
}
