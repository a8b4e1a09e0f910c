package shuffle

import (
	"encoding/binary"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

// These are the plain Go twins of the kernels. They take a 64-bit word of each plane at
// a time, and transpose the words by exchanging ever larger or smaller parts of them.

var le = binary.LittleEndian

// Each mask selects the low half of every group of twice so many bits.
const (
	low1  = 0x5555555555555555
	low2  = 0x3333333333333333
	low4  = 0x0F0F0F0F0F0F0F0F
	low8  = 0x00FF00FF00FF00FF
	low16 = 0x0000FFFF0000FFFF
	low32 = 0x00000000FFFFFFFF
)

// exchange swaps the bits of b under mask with the bits of a under mask<<shift.
func exchange(a, b, mask uint64, shift uint) (uint64, uint64) {
	t := (a>>shift ^ b) & mask
	return a ^ t<<shift, b ^ t
}

func words(b []byte) []uint64 { return unsafecast.Slice[uint64](b) }

func joinPortable(dst []byte, planes [][]byte, first int) {
	size := len(planes)
	n := len(dst) / size
	done := n &^ 7
	plane := func(j int) []uint64 { return words(planes[j][first : first+done]) }
	switch {
	case size == 1:
		done = copy(dst, planes[0][first:first+n])
	case done == 0:
	case size == 2:
		joinTwo(unsafecast.Slice[[2]uint64](dst), plane(0), plane(1))
	case size%4 == 0:
		for j := 0; j < size; j += 4 {
			joinFour(unsafecast.Slice[uint32](dst[j:]), size/4, plane(j), plane(j+1), plane(j+2), plane(j+3))
		}
	default:
		done = 0
	}
	for j, plane := range planes {
		for i, b := range plane[first+done : first+n] {
			dst[(done+i)*size+j] = b
		}
	}
}

func splitPortable(dst []byte, stride int, src []byte, size int) {
	n := len(src) / size
	done := n &^ 7
	plane := func(j int) []uint64 { return words(dst[j*stride:][:done]) }
	switch {
	case size == 1:
		done = copy(dst[:n], src)
	case done == 0:
	case size == 2:
		splitTwo(unsafecast.Slice[[2]uint64](src), plane(0), plane(1))
	case size%4 == 0:
		for j := 0; j < size; j += 4 {
			splitFour(unsafecast.Slice[uint32](src[j:]), size/4, plane(j), plane(j+1), plane(j+2), plane(j+3))
		}
	default:
		done = 0
	}
	for j := 0; j < size && done < n; j++ {
		plane := dst[j*stride:][done:n]
		for i := range plane {
			plane[i] = src[(done+i)*size+j]
		}
	}
}

func joinTwo(elements [][2]uint64, p0, p1 []uint64) {
	elements, p1 = elements[:len(p0)], p1[:len(p0)]
	for i := range p0 {
		a, b := exchange(p0[i], p1[i], low8, 8)
		a, b = exchange(a, b, low16, 16)
		elements[i][0], elements[i][1] = exchange(a, b, low32, 32)
	}
}

func splitTwo(elements [][2]uint64, p0, p1 []uint64) {
	elements, p1 = elements[:len(p0)], p1[:len(p0)]
	for i := range p0 {
		a, b := exchange(elements[i][0], elements[i][1], low32, 32)
		a, b = exchange(a, b, low16, 16)
		p0[i], p1[i] = exchange(a, b, low8, 8)
	}
}

// joinFour joins four planes into values that lie stride apart. After the exchanges,
// word k holds values k and k+4 of eight. The usual strides need fewer bounds checks.
func joinFour(values []uint32, stride int, p0, p1, p2, p3 []uint64) {
	p1, p2, p3 = p1[:len(p0)], p2[:len(p0)], p3[:len(p0)]
	for i := range p0 {
		a, b := exchange(p0[i], p1[i], low8, 8)
		c, d := exchange(p2[i], p3[i], low8, 8)
		a, c = exchange(a, c, low16, 16)
		b, d = exchange(b, d, low16, 16)
		put := func(v []uint32, s int) {
			v[0], v[s], v[2*s], v[3*s] = uint32(a), uint32(b), uint32(c), uint32(d)
			v[4*s], v[5*s], v[6*s], v[7*s] = uint32(a>>32), uint32(b>>32), uint32(c>>32), uint32(d>>32)
		}
		switch stride {
		case 1:
			put(values[8*i:8*i+8:8*i+8], 1)
		case 2:
			put(values[16*i:16*i+15:16*i+15], 2)
		case 4:
			put(values[32*i:32*i+29:32*i+29], 4)
		default:
			put(values[8*stride*i:], stride)
		}
	}
}

// splitFour reverses [joinFour].
func splitFour(values []uint32, stride int, p0, p1, p2, p3 []uint64) {
	p1, p2, p3 = p1[:len(p0)], p2[:len(p0)], p3[:len(p0)]
	get := func(v []uint32, s int) (_, _, _, _ uint64) {
		return uint64(v[0]) | uint64(v[4*s])<<32, uint64(v[s]) | uint64(v[5*s])<<32,
			uint64(v[2*s]) | uint64(v[6*s])<<32, uint64(v[3*s]) | uint64(v[7*s])<<32
	}
	for i := range p0 {
		var a, b, c, d uint64
		switch stride {
		case 1:
			a, b, c, d = get(values[8*i:8*i+8:8*i+8], 1)
		case 2:
			a, b, c, d = get(values[16*i:16*i+15:16*i+15], 2)
		case 4:
			a, b, c, d = get(values[32*i:32*i+29:32*i+29], 4)
		default:
			a, b, c, d = get(values[8*stride*i:], stride)
		}
		a, b = exchange(a, b, low8, 8)
		c, d = exchange(c, d, low8, 8)
		p0[i], p2[i] = exchange(a, c, low16, 16)
		p1[i], p3[i] = exchange(b, d, low16, 16)
	}
}
