package strided

const (
	cacheLine = 64
	// Up to shortRun bytes, calling copy costs more than moving them.
	shortRun = 64
)

// copyRuns copies count runs. Short runs get loops of their own, in which the compiler
// moves registers and calls nothing. Where a run is not a whole number of registers,
// its last move overlaps the one before.
func copyRuns(dst []byte, to, dstStride int, src []byte, from, srcStride, run, count int) {
	switch {
	case run == 1:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			dst[to] = src[from]
		}
	case run == 2:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			*(*[2]byte)(dst[to : to+2]) = [2]byte(src[from : from+2])
		}
	case run == 3:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			d, s := dst[to:to+3], src[from:from+3]
			*(*[2]byte)(d), d[2] = [2]byte(s), s[2]
		}
	case run == 4:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			*(*[4]byte)(dst[to : to+4]) = [4]byte(src[from : from+4])
		}
	case run == 8:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			*(*[8]byte)(dst[to : to+8]) = [8]byte(src[from : from+8])
		}
	case run > 8 && run <= 16:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			d, s := dst[to:to+run], src[from:from+run]
			*(*[8]byte)(d) = [8]byte(s)
			*(*[8]byte)(d[run-8:]) = [8]byte(s[run-8:])
		}
	case run > 16 && run <= 32:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			d, s := dst[to:to+run], src[from:from+run]
			*(*[16]byte)(d) = [16]byte(s)
			*(*[16]byte)(d[run-16:]) = [16]byte(s[run-16:])
		}
	case run > 32 && run <= shortRun:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			d, s := dst[to:to+run], src[from:from+run]
			*(*[16]byte)(d) = [16]byte(s)
			*(*[16]byte)(d[16:]) = [16]byte(s[16:])
			d, s = d[run-32:], s[run-32:]
			*(*[16]byte)(d) = [16]byte(s)
			*(*[16]byte)(d[16:]) = [16]byte(s[16:])
		}
	default:
		for ; count > 0; count, to, from = count-1, to+dstStride, from+srcStride {
			copy(dst[to:to+run], src[from:from+run])
		}
	}
}
