package checksum

import "github.com/gozarr/gozarr/internal/unsafecast"

const adlerModulus = 65521

// adlerBlock is how many bytes the sums take at a time. With more, the 16-bit parts of
// [adlerSumsPortable] could overflow.
const adlerBlock = 128

// adler takes a function that returns the sum of one or more whole blocks, and the sum
// of each of their bytes times its distance from the end.
func adler(b []byte, sums func([]byte) (sum, weighted uint32)) uint32 {
	low, high := uint64(1), uint64(0)
	for len(b) >= adlerBlock {
		n := min(len(b)&^(adlerBlock-1), 4096) // keeps the weighted sum below 2^32
		sum, weighted := sums(b[:n])
		low, high, b = (low+uint64(sum))%adlerModulus, (high+low*uint64(n)+uint64(weighted))%adlerModulus, b[n:]
	}
	for _, c := range b {
		low += uint64(c)
		high += low
	}
	return uint32(high%adlerModulus<<16 | low%adlerModulus)
}

// adlerSumsPortable keeps four 16-bit sums in each word, one for each pair of bytes.
func adlerSumsPortable(b []byte) (sum, weighted uint32) {
	const low8 = 0x00FF00FF00FF00FF
	blocks := unsafecast.Slice[[4][4]uint64](b)
	for i := range blocks {
		// earlier adds up what pairs was before each word, and odd takes the second bytes.
		var pairs, earlier, odd uint64
		add := func(w uint64) {
			second := w >> 8 & low8
			earlier += pairs
			pairs += w&low8 + second
			odd += second
		}
		for k := range blocks[i] {
			w := &blocks[i][k]
			add(w[0])
			add(w[1])
			add(w[2])
			add(w[3])
		}
		// A product's top 16 bits are the four sums, weighted by the factor's parts from the
		// top down. Within a word the pairs weigh 8, 6, 4 and 2, which is 2 more than twice
		// 3, 2, 1 and 0, and a second byte weighs one less than its pair.
		const ones, descending = 0x0001000100010001, 0x0003000200010000
		total := uint32(pairs * ones >> 48)
		within := 2*(uint32(pairs*descending>>48)+total) - uint32(odd*ones>>48)
		halves := earlier&low16 + earlier>>16&low16
		weighted += adlerBlock*sum + 8*uint32(halves+halves>>32) + within
		sum += total
	}
	return sum, weighted
}
