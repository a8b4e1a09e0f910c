// Package shuffle regroups the bytes or bits of fixed-size elements so that those
// of the same rank lie together, and back.
//
// Plane j of a run of elements is byte j of each. Sources and destinations must not
// overlap, and nothing outside a destination is written.
package shuffle

import "encoding/binary"

//go:generate go run gen_avx2.go
//go:generate go run gen_neon.go

var le = binary.LittleEndian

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

// exchange swaps the bits of b under mask with the bits of a under mask<<shift.
func exchange(a, b, mask uint64, shift uint) (uint64, uint64) {
	t := (a>>shift ^ b) & mask
	return a ^ t<<shift, b ^ t
}

// transposeHalves transposes the two 4x4 byte matrices that are the low halves and
// the high halves of four words.
func transposeHalves(a, b, c, d uint64) (_, _, _, _ uint64) {
	const bytes, pairs = 0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF
	a, b = exchange(a, b, bytes, 8)
	c, d = exchange(c, d, bytes, 8)
	a, c = exchange(a, c, pairs, 16)
	b, d = exchange(b, d, pairs, 16)
	return a, b, c, d
}

// spread moves byte i of v to byte 2i.
func spread(v uint32) uint64 {
	w := (uint64(v) | uint64(v)<<16) & 0x0000FFFF0000FFFF
	return (w | w<<8) & 0x00FF00FF00FF00FF
}

// squeeze moves byte 2i of w to byte i.
func squeeze(w uint64) uint32 {
	w &= 0x00FF00FF00FF00FF
	w = (w | w>>8) & 0x0000FFFF0000FFFF
	return uint32(w | w>>16)
}

func joinPortable(dst []byte, planes [][]byte, first int) {
	size := len(planes)
	n := len(dst) / size
	done := 0
	switch {
	case size == 1:
		done = copy(dst, planes[0][first:first+n])
	case size == 2:
		low, high := planes[0][first:first+n], planes[1][first:first+n]
		for ; done+4 <= n; done += 4 {
			le.PutUint64(dst[2*done:2*done+8], spread(le.Uint32(low[done:done+4]))|spread(le.Uint32(high[done:done+4]))<<8)
		}
	case size%4 == 0:
		done = n &^ 7
		for j := 0; j < size && done > 0; j += 4 {
			joinFour(dst[j:], size, planes[j:j+4], first, done)
		}
	}
	for j, plane := range planes {
		for i, b := range plane[first+done : first+n] {
			dst[(done+i)*size+j] = b
		}
	}
}

// joinFour writes four neighbouring bytes of n elements, eight elements at a time.
func joinFour(dst []byte, size int, planes [][]byte, first, n int) {
	p0, p1, p2, p3 := planes[0][first:][:n:n], planes[1][first:][:n:n], planes[2][first:][:n:n], planes[3][first:][:n:n]
	for i := 0; i+8 <= n; i += 8 {
		a, b, c, d := transposeHalves(le.Uint64(p0[i:i+8]), le.Uint64(p1[i:i+8]), le.Uint64(p2[i:i+8]), le.Uint64(p3[i:i+8]))
		if size == 4 {
			out := (*[32]byte)(dst[4*i:])
			a, b = exchange(a, b, 0xFFFFFFFF, 32)
			c, d = exchange(c, d, 0xFFFFFFFF, 32)
			le.PutUint64(out[0:], a)
			le.PutUint64(out[8:], c)
			le.PutUint64(out[16:], b)
			le.PutUint64(out[24:], d)
			continue
		}
		for k, w := range [...]uint64{a, b, c, d} {
			le.PutUint32(dst[(i+k)*size:], uint32(w))
			le.PutUint32(dst[(i+k+4)*size:], uint32(w>>32))
		}
	}
}

func splitPortable(dst []byte, stride int, src []byte, size int) {
	n := len(src) / size
	done := 0
	switch {
	case size == 1:
		done = copy(dst[:n], src)
	case size == 2:
		low, high := dst[:n], dst[stride:stride+n]
		for ; done+4 <= n; done += 4 {
			w := le.Uint64(src[2*done : 2*done+8])
			le.PutUint32(low[done:done+4], squeeze(w))
			le.PutUint32(high[done:done+4], squeeze(w>>8))
		}
	case size%4 == 0:
		done = n &^ 7
		for j := 0; j < size && done > 0; j += 4 {
			splitFour(dst[j*stride:], stride, src[j:], size, done)
		}
	}
	for j := 0; j < size && done < n; j++ {
		plane := dst[j*stride:][done:n]
		for i := range plane {
			plane[i] = src[(done+i)*size+j]
		}
	}
}

// splitFour reverses [joinFour].
func splitFour(dst []byte, stride int, src []byte, size, n int) {
	p0, p1, p2, p3 := dst[:n:n], dst[stride:][:n:n], dst[2*stride:][:n:n], dst[3*stride:][:n:n]
	pair := func(i int) uint64 {
		return uint64(le.Uint32(src[i*size:])) | uint64(le.Uint32(src[(i+4)*size:]))<<32
	}
	for i := 0; i+8 <= n; i += 8 {
		var a, b, c, d uint64
		if size == 4 {
			in := (*[32]byte)(src[4*i:])
			a, b = exchange(le.Uint64(in[0:]), le.Uint64(in[16:]), 0xFFFFFFFF, 32)
			c, d = exchange(le.Uint64(in[8:]), le.Uint64(in[24:]), 0xFFFFFFFF, 32)
		} else {
			a, b, c, d = pair(i), pair(i+1), pair(i+2), pair(i+3)
		}
		a, b, c, d = transposeHalves(a, b, c, d)
		le.PutUint64(p0[i:i+8], a)
		le.PutUint64(p1[i:i+8], b)
		le.PutUint64(p2[i:i+8], c)
		le.PutUint64(p3[i:i+8], d)
	}
}
