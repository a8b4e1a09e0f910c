//go:build (amd64 || arm64) && !purego

package shuffle

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

// Each kernel must take its input, so that a plain twin cannot pass in its place. The
// source ends at a fence, so that reading past it faults.
func TestKernelsAgreeWithTwins(t *testing.T) {
	if !hasKernels() {
		t.Skip("the processor lacks the kernels' instructions")
	}
	rng := rand.New(rand.NewPCG(3, 3))
	fence := bytestest.NewFence(t, 4096)
	compare := func(name string, size, length int, kernel func(dst []byte) bool, twin func(dst []byte)) {
		t.Helper()
		want := bytes.Repeat([]byte{unwritten}, length)
		twin(want)
		check(t, name, size, want, func(dst []byte) {
			if !kernel(dst) {
				t.Fatalf("%s declines %d bytes in elements of %d", name, length, size)
			}
		})
	}
	for n := step; n <= 4*step+1; n++ {
		first := rng.IntN(9)
		stride := n + first
		for _, size := range []int{2, 4, 8, 16} {
			src := fence.Copy(random(rng, stride*size))
			planes, elements := Planes(nil, src, size), src[first*size:]
			compare("joinVector", size, n*size,
				func(dst []byte) bool { return joinVector(dst, planes, first) },
				func(dst []byte) { joinPortable(dst, planes, first) })
			compare("splitVector", size, (size-1)*stride+n,
				func(dst []byte) bool { return splitVector(dst, stride, elements, size) },
				func(dst []byte) { splitPortable(dst, stride, elements, size) })
		}
		rows := fence.Copy(random(rng, 7*stride+n))
		compare("gatherBitsVector", 1, 8*n,
			func(dst []byte) bool { return gatherBitsVector(dst, rows, stride) },
			func(dst []byte) { gatherBitsPortable(dst, rows, stride) })
		plane := fence.Copy(random(rng, 8*n))
		compare("scatterBitsVector", 1, 7*stride+n,
			func(dst []byte) bool { return scatterBitsVector(dst, stride, plane) },
			func(dst []byte) { scatterBitsPortable(dst, stride, plane) })
	}
	for _, size := range []int{2, 4, 8} {
		src := random(rng, 3*step)
		compare("swapVector", size, len(src),
			func(dst []byte) bool { return swapVector(dst[:copy(dst, src)], size) == len(src) },
			func(dst []byte) { swapPortable(dst[:copy(dst, src)], size) })
	}
}
