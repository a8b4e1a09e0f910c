//go:build (amd64 || arm64) && !purego

package strided

import (
	"bytes"
	"testing"
)

// The kernel must take its input, so that its plain twin cannot pass in its place.
func TestSquaresAgreeWithTwin(t *testing.T) {
	if !hasSquares() {
		t.Skip("the processor lacks the kernels' instructions")
	}
	b := newBench(t)
	for i := range 800 {
		size := 1 << (i % 4)
		side := squareBytes / size
		width, height := side+b.rng.IntN(3*side), side+b.rng.IntN(3*side)
		across := axisOf(&loop{count: width, chunk: height*size + b.rng.IntN(9)})
		got := tile{size: size, height: height, down: size, gather: i%8 < 4}
		got.setColumns(&across, 0, width)
		var chunk []byte
		chunk, got.bytes = b.buffers(got.farthest+height*size+b.pick(0, 33), width*height*size+b.pick(0, 33))

		want, wantChunk := got, bytes.Clone(chunk)
		want.bytes = bytes.Clone(got.bytes)
		want.copyPortable(wantChunk)
		if !got.copySquares(chunk) {
			t.Fatalf("the kernel declines %d by %d elements of %d bytes", width, height, size)
		}
		if !bytes.Equal(chunk, wantChunk) || !bytes.Equal(got.bytes, want.bytes) {
			t.Fatalf("%d by %d elements of %d bytes, gathering %t", width, height, size, got.gather)
		}
	}
}
