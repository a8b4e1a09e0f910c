//go:build !amd64 || purego

package lz4

func (p *Progress) advanceFast(dst, src []byte, want int) (done bool) {
	return p.advanceWhole(dst, src, want)
}

func encodeFast(dst, src []byte, acceleration int) (int, error) {
	return encodePortable(dst, src, acceleration)
}
