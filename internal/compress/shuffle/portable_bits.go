package shuffle

import "github.com/gozarr/gozarr/internal/unsafecast"

// transposeBits transposes the 8x8 bit matrix whose rows are the bytes of w.
func transposeBits(w uint64) uint64 {
	t := (w ^ w>>7) & 0x00AA00AA00AA00AA
	w ^= t ^ t<<7
	t = (w ^ w>>14) & 0x0000CCCC0000CCCC
	w ^= t ^ t<<14
	t = (w ^ w>>28) & 0x00000000F0F0F0F0
	return w ^ t ^ t<<28
}

// exchangeBits swaps bit i of each byte of word k with bit k of that byte of word i.
func exchangeBits(a, b, c, d, e, f, g, h uint64) (_, _, _, _, _, _, _, _ uint64) {
	a, b = exchange(a, b, low1, 1)
	c, d = exchange(c, d, low1, 1)
	e, f = exchange(e, f, low1, 1)
	g, h = exchange(g, h, low1, 1)
	a, c = exchange(a, c, low2, 2)
	b, d = exchange(b, d, low2, 2)
	e, g = exchange(e, g, low2, 2)
	f, h = exchange(f, h, low2, 2)
	a, e = exchange(a, e, low4, 4)
	b, f = exchange(b, f, low4, 4)
	c, g = exchange(c, g, low4, 4)
	d, h = exchange(d, h, low4, 4)
	return a, b, c, d, e, f, g, h
}

// exchangeBytes swaps byte i of word k with byte k of word i.
func exchangeBytes(a, b, c, d, e, f, g, h uint64) (_, _, _, _, _, _, _, _ uint64) {
	a, b = exchange(a, b, low8, 8)
	c, d = exchange(c, d, low8, 8)
	e, f = exchange(e, f, low8, 8)
	g, h = exchange(g, h, low8, 8)
	a, c = exchange(a, c, low16, 16)
	b, d = exchange(b, d, low16, 16)
	e, g = exchange(e, g, low16, 16)
	f, h = exchange(f, h, low16, 16)
	a, e = exchange(a, e, low32, 32)
	b, f = exchange(b, f, low32, 32)
	c, g = exchange(c, g, low32, 32)
	d, h = exchange(d, h, low32, 32)
	return a, b, c, d, e, f, g, h
}

// rowWords returns the first n words of each of eight rows.
func rowWords(rows []byte, stride, n int) (r [8][]uint64) {
	for k := range r {
		r[k] = words(rows[k*stride:][:8*n])
	}
	return r
}

func gatherBitsPortable(plane, rows []byte, stride int) {
	blocks := unsafecast.Slice[[8]uint64](plane)
	r := rowWords(rows, stride, len(blocks))
	for i := range blocks {
		w := &blocks[i]
		w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7] = exchangeBytes(exchangeBits(
			r[0][i], r[1][i], r[2][i], r[3][i], r[4][i], r[5][i], r[6][i], r[7][i]))
	}
	for i := 8 * len(blocks); i < len(plane)/8; i++ {
		var w uint64
		for k := range 8 {
			w |= uint64(rows[k*stride+i]) << (8 * k)
		}
		le.PutUint64(plane[8*i:], transposeBits(w))
	}
}

func scatterBitsPortable(rows []byte, stride int, plane []byte) {
	blocks := unsafecast.Slice[[8]uint64](plane)
	r := rowWords(rows, stride, len(blocks))
	for i := range blocks {
		w := &blocks[i]
		r[0][i], r[1][i], r[2][i], r[3][i], r[4][i], r[5][i], r[6][i], r[7][i] = exchangeBits(exchangeBytes(
			w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7]))
	}
	for i := 8 * len(blocks); i < len(plane)/8; i++ {
		w := transposeBits(le.Uint64(plane[8*i:]))
		for k := range 8 {
			rows[k*stride+i] = byte(w >> (8 * k))
		}
	}
}
