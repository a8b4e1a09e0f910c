package lz4

import "github.com/pierrec/lz4/v4"

// advanceFast has the library decode the whole block, which beats a plain loop over
// any large part of it. If that fails, the plain loop finds the cause.
func (p *Progress) advanceFast(dst, src []byte, want int) (done bool) {
	if p.Written > 0 || want < len(dst)/4 || len(dst) == 0 {
		return false
	}
	if n, err := lz4.UncompressBlock(src, dst[:len(dst):len(dst)]); err != nil || n != len(dst) {
		return false
	}
	p.read, p.Written = len(src), len(dst)
	return true
}
