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
