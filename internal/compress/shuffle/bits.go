package shuffle

// Tile is how many elements pass through a bit shuffle's scratch space at a time:
// few enough to stay in the first-level cache.
const Tile = 2048

// Bits writes to dst one row for each bit of an element, least significant first,
// with eight elements to a byte. The number of whole elements in src must be a
// multiple of eight; bytes after them are copied. scratch holds [Tile] elements.
func Bits(dst, src []byte, size int, scratch []byte) {
	n := len(src) / size
	for first := 0; first < n; first += Tile {
		count := min(Tile, n-first)
		split(scratch, count, src[first*size:(first+count)*size], size)
		for j := range size {
			rows, plane := dst[j*n+first/8:], scratch[j*count:(j+1)*count]
			if !scatterBitsVector(rows, n/8, plane) {
				scatterBitsPortable(rows, n/8, plane)
			}
		}
	}
	copy(dst[n*size:len(src)], src[n*size:])
}

// PlaneFromBits fills dst with part of a plane, starting with element first, from
// the eight rows that [Bits] made of that plane. first and len(dst) are multiples
// of eight.
func PlaneFromBits(dst, rows []byte, first int) {
	stride := len(rows) / 8
	if !gatherBitsVector(dst, rows[first/8:], stride) {
		gatherBitsPortable(dst, rows[first/8:], stride)
	}
}

// transposeBits transposes the 8x8 bit matrix whose rows are the bytes of w.
func transposeBits(w uint64) uint64 {
	t := (w ^ w>>7) & 0x00AA00AA00AA00AA
	w ^= t ^ t<<7
	t = (w ^ w>>14) & 0x0000CCCC0000CCCC
	w ^= t ^ t<<14
	t = (w ^ w>>28) & 0x00000000F0F0F0F0
	return w ^ t ^ t<<28
}

func gatherBitsPortable(plane, rows []byte, stride int) {
	var eight [8][]byte
	for k := range eight {
		eight[k] = rows[k*stride:]
	}
	joinPortable(plane, eight[:], 0)
	for ; len(plane) >= 8; plane = plane[8:] {
		le.PutUint64(plane, transposeBits(le.Uint64(plane)))
	}
}

// scatterBitsPortable overwrites plane.
func scatterBitsPortable(rows []byte, stride int, plane []byte) {
	for p := plane; len(p) >= 8; p = p[8:] {
		le.PutUint64(p, transposeBits(le.Uint64(p)))
	}
	splitPortable(rows, stride, plane, 8)
}
