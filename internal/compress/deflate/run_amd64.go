//go:build !purego

package deflate

import "github.com/gozarr/gozarr/internal/compress/lz77"

func (f *inflater) run() {
	if !lz77.HasKernels() {
		f.runPortable()
	} else if f.in+8 <= len(f.src) && f.out+outputMargin <= len(f.dst) {
		runAVX2(f, &lz77.Patterns)
	}
}

// runAVX2 does what runPortable does, given room for its first round.
//
//go:noescape
func runAVX2(f *inflater, patterns *[16]lz77.Pattern)
