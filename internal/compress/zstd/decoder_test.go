package zstd

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

func needOwnDecoder(t testing.TB) {
	if !hasEncoder(DefaultLevel, 1<<20) {
		t.Skip("this build or processor has only the libraries' decoders")
	}
}

// foreignFrame has a library compress a sample, in one of several ways.
func foreignFrame(t testing.TB, rng *rand.Rand, plain []byte) []byte {
	if rng.IntN(8) > 0 {
		frame, err := appendLibrary(nil, plain, []int{-3, 1, 3, 3, 5, 9}[rng.IntN(6)], rng.IntN(4) == 0)
		if err != nil {
			t.Fatal(err)
		}
		return frame
	}
	// A stream declares no size, and its small blocks reuse each other's tables.
	var frame bytes.Buffer
	w, err := zstd.NewWriter(&frame, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<(10+rng.IntN(9))), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
	if err != nil {
		t.Fatal(err)
	}
	for piece := range slices.Chunk(plain, 200+bytestest.Scaled(rng, 14)) {
		_, _ = w.Write(piece)
		_ = w.Flush()
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return frame.Bytes()
}

func TestOwnDecoderReadsTheLibrariesFrames(t *testing.T) {
	needOwnDecoder(t)
	rng := rand.New(rand.NewPCG(5, 5))
	in, out := bytestest.NewFence(t, 1<<20), bytestest.NewFence(t, 1<<20)
	for i := range 600 {
		plain := bytestest.Sample(rng, 100+bytestest.Scaled(rng, 19))
		frame, got := in.Copy(foreignFrame(t, rng, plain)), out.Get(len(plain)+i%3*70)
		if n, ok := decodeOwn(got, frame, math.MaxInt); !ok || !bytes.Equal(got[:n], plain) {
			t.Fatalf("case %d: %d bytes decode to %d, %t", i, len(plain), n, ok)
		}
	}
}

// checkAgainstLibrary fails if our decoder accepts what the library refuses or reads otherwise.
func checkAgainstLibrary(t *testing.T, dst, src []byte) (accepted bool) {
	if _, err := Bound(src); err != nil {
		return false
	}
	n, ok := decodeOwn(dst, src, math.MaxInt)
	if ok {
		want := make([]byte, len(dst)+1)
		if m, err := decodeLibrary(want, src); err != nil || !bytes.Equal(dst[:n], want[:m]) {
			t.Fatalf("% x decodes to %d bytes, and in the library to %d, %v", src[:min(len(src), 100)], n, m, err)
		}
	}
	return ok
}

func TestOwnDecoderJudgesDamageAsTheLibraryDoes(t *testing.T) {
	needOwnDecoder(t)
	rng := rand.New(rand.NewPCG(6, 6))
	in, out := bytestest.NewFence(t, 1<<16), bytestest.NewFence(t, 1<<16)
	outcomes := map[bool]int{}
	for range 300 {
		plain := bytestest.Sample(rng, 100+bytestest.Scaled(rng, 14))
		frame := foreignFrame(t, rng, plain)
		for range 100 {
			outcomes[checkAgainstLibrary(t, out.Get(len(plain)), in.Copy(bytestest.Damage(rng, frame)))]++
		}
	}
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Errorf("accepted and refused: %v", outcomes)
	}
}

// noise has few matches and short Huffman codes. Its spread changes along the way, so that
// the four streams of a block are decoded at different speeds.
func noise(rng *rand.Rand, n int) []byte {
	plain := make([]byte, n)
	for part := range slices.Chunk(plain, 1+n/(1+rng.IntN(4))) {
		spread := 1.5 + 8*rng.Float64()
		for i := range part {
			part[i] = byte(128 + spread*rng.NormFloat64())
		}
	}
	return plain
}

func TestOwnDecoderOnShortCodes(t *testing.T) {
	needOwnDecoder(t)
	rng := rand.New(rand.NewPCG(8, 8))
	in, out := bytestest.NewFence(t, 1<<19), bytestest.NewFence(t, 1<<19)
	for i := range 40 {
		plain := noise(rng, 16<<10+bytestest.Scaled(rng, 18))
		frame, err := appendLibrary(nil, plain, 1, false)
		if err != nil {
			t.Fatal(err)
		}
		got := out.Get(len(plain))
		if n, ok := decodeOwn(got, in.Copy(frame), math.MaxInt); !ok || !bytes.Equal(got[:n], plain) {
			t.Fatalf("case %d: %d bytes decode to %d, %t", i, len(plain), n, ok)
		}
		for range 25 {
			checkAgainstLibrary(t, got, in.Copy(bytestest.Damage(rng, frame)))
		}
	}
}

func FuzzDecode(f *testing.F) {
	needOwnDecoder(f)
	rng := rand.New(rand.NewPCG(7, 7))
	for range 40 {
		plain := bytestest.Sample(rng, 100+rng.IntN(3000))
		f.Add(foreignFrame(f, rng, plain), uint16(len(plain)))
	}
	f.Add(foreignFrame(f, rng, noise(rng, 30000)), uint16(30000))
	in, out := bytestest.NewFence(f, 1<<16), bytestest.NewFence(f, 1<<16)
	f.Fuzz(func(t *testing.T, src []byte, room uint16) {
		checkAgainstLibrary(t, out.Get(int(room)), in.Copy(src[:min(len(src), 1<<16)]))
	})
}
