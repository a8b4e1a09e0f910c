package zfp

// Each function here undoes a transform along the slowest axis of src, and writes that axis as
// the fastest of dst. So a call for each dimension visits the axes in the order that zfp
// requires, slowest first, and leaves them as they were.

// undoLifting undoes the transform of the lossy modes, which is close to a cosine transform.
func undoLifting[W word](dst, src *block[W], size uint) {
	n := size / 4
	s0, s1, s2, s3 := src[:n], src[n:][:n], src[2*n:][:n], src[3*n:][:n]
	for i, mean := range s0 {
		slope, bend, wiggle := s1[i], s2[i], s3[i]
		slope += wiggle >> 1
		wiggle -= slope >> 1
		// The values are an even part and an odd part, each with an inner and an outer pair.
		innerEven, outerEven := mean+bend, mean-bend
		innerOdd, outerOdd := slope+wiggle, slope-wiggle
		to := dst[uint8(4*i)&^3:][:4]
		to[0], to[1], to[2], to[3] = outerEven+outerOdd, innerEven+innerOdd, innerEven-innerOdd, outerEven-outerOdd
	}
}

// undoDifferences undoes the reversible transform, which keeps a value and its first three differences.
func undoDifferences[W word](dst, src *block[W], size uint) {
	n := size / 4
	s0, s1, s2, s3 := src[:n], src[n:][:n], src[2*n:][:n], src[3*n:][:n]
	for i, value := range s0 {
		first, second, third := s1[i], s2[i], s3[i]
		to := dst[uint8(4*i)&^3:][:4]
		to[0], to[1], to[2], to[3] = value, value+first, value+2*first+second, value+3*(first+second)+third
	}
}
