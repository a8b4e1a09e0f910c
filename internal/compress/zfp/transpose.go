package zfp

// transpose16 transposes the four squares of 16 by 16 bits that lie side by side in m.
func transpose16(m *[16]uint64) {
	for i := range 4 {
		a, c := swap(m[i], m[i+8], 8, 0x00ff00ff00ff00ff)
		b, d := swap(m[i+4], m[i+12], 8, 0x00ff00ff00ff00ff)
		m[i], m[i+4] = swap(a, b, 4, 0x0f0f0f0f0f0f0f0f)
		m[i+8], m[i+12] = swap(c, d, 4, 0x0f0f0f0f0f0f0f0f)
	}
	for i := 0; i <= 12; i += 4 {
		a, c := swap(m[i], m[i+2], 2, 0x3333333333333333)
		b, d := swap(m[i+1], m[i+3], 2, 0x3333333333333333)
		m[i], m[i+1] = swap(a, b, 1, 0x5555555555555555)
		m[i+2], m[i+3] = swap(c, d, 1, 0x5555555555555555)
	}
}

// swap exchanges the bits of b under a mask with those of a that lie shift places higher.
func swap(a, b uint64, shift uint, mask uint64) (_, _ uint64) {
	differing := (a>>shift ^ b) & mask
	return a ^ differing<<shift, b ^ differing
}
