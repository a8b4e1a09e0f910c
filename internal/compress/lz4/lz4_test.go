package lz4

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"

	"github.com/pierrec/lz4/v4"

	"github.com/gozarr/gozarr/internal/compress/lz77"
	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

const maxSize = 1 << 18

// agree decodes a block at once, in steps and by the plain loop alone, and returns
// what they all gave, or nil if they all refused it.
func agree(t *testing.T, in, out *bytestest.Fence, block []byte, size, step int) []byte {
	t.Helper()
	want := make([]byte, size)
	wantErr := new(Progress).advancePlain(want, block, size)
	for _, step := range []int{size, step} {
		dst, src := out.Get(size), in.Copy(block)
		clear(dst)
		var p Progress
		err := p.Advance(dst, src, min(step, size))
		for err == nil && p.Written < size {
			if before := p.Written; wantErr == nil && !bytes.Equal(dst[max(0, before-step):before], want[max(0, before-step):before]) {
				t.Fatalf("bytes before %d are not final", before)
			}
			err = p.Advance(dst, src, min(p.Written+step, size))
		}
		if (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(dst, want) {
			t.Fatalf("%d bytes in steps of %d: got error %v, the plain loop %v", size, step, err, wantErr)
		}
	}
	if wantErr != nil {
		return nil
	}
	return want
}

func TestDecodersAgree(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	in, out := bytestest.NewFence(t, 2*maxSize), bytestest.NewFence(t, maxSize)
	for i := range 400 {
		plain := bytestest.Sample(rng, bytestest.Scaled(rng, 18))
		block := make([]byte, Bound(len(plain)))
		n, err := [...]func(dst, src []byte, level int) (int, error){encodePortable, EncodeHigh}[i%2](block, plain, 3)
		if err != nil {
			t.Fatal(err)
		}
		if !bytes.Equal(agree(t, in, out, block[:n], len(plain), bytestest.Scaled(rng, 12)), plain) {
			t.Fatalf("case %d decodes wrongly", i)
		}
		for _, size := range []int{len(plain) - 1, rng.IntN(len(plain)), min(len(plain)+1, maxSize)} {
			if size != len(plain) && agree(t, in, out, block[:n], size, 999) != nil {
				t.Fatalf("case %d: %d bytes pass for %d", i, len(plain), size)
			}
		}
		for range 5 {
			agree(t, in, out, bytestest.Damage(rng, block[:n]), len(plain), 999)
		}
	}
}

func TestEncodeMatchesLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	in, out := bytestest.NewFence(t, maxSize+5000), bytestest.NewFence(t, 2*maxSize)
	ours, theirs := 0, 0
	for i := range 400 {
		plain, acceleration := bytestest.Sample(rng, bytestest.Scaled(rng, 18)+i*10), 1+i%9
		block := out.Get(Bound(len(plain)))
		n, err := Encode(block, in.Copy(plain), acceleration)
		if err != nil {
			t.Fatal(err)
		}
		got := make([]byte, len(plain))
		if m, err := lz4.UncompressBlock(block[:n], got); err != nil || !bytes.Equal(got[:m], plain) {
			t.Fatalf("case %d: the library decodes it wrongly: %v", i, err)
		}
		if tail := plain[max(0, len(plain)-5):]; !bytes.HasSuffix(block[:n], tail) {
			t.Fatalf("case %d does not end in five literals", i)
		}
		m, _ := encodePortable(block, plain, acceleration)
		ours, theirs = ours+n, theirs+m
	}
	if ours > theirs*105/100 {
		t.Errorf("wrote %d bytes, and the library %d", ours, theirs)
	}
}

func FuzzDecode(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 8 {
		block := make([]byte, Bound(600))
		n, _ := Encode(block, bytestest.Sample(rng, 600), 1)
		f.Add(block[:n], uint16(600))
	}
	in, out := bytestest.NewFence(f, maxSize), bytestest.NewFence(f, maxSize)
	f.Fuzz(func(t *testing.T, block []byte, size uint16) {
		agree(t, in, out, block[:min(len(block), maxSize)], int(size), 100)
	})
}

// A match is written in whole vectors, whose overrun must stay inside the destination.
func TestMatchesNearTheEndStayInside(t *testing.T) {
	out := bytestest.NewFence(t, 1<<10)
	noise := make([]byte, 100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	sequence := func(block, literals []byte, distance, length int) []byte {
		block = append(block, byte(min(len(literals), 15)<<4|min(length-minMatch, 15)))
		if len(literals) >= 15 {
			block = lz77.AppendLength(block, len(literals)-15)
		}
		if block = append(block, literals...); distance == 0 {
			return block
		}
		if block = append(block, byte(distance), 0); length-minMatch >= 15 {
			block = lz77.AppendLength(block, length-minMatch-15)
		}
		return block
	}
	for distance := 1; distance <= 33; distance++ {
		for _, length := range []int{4, 17, 23, 29, 32, 33, 45, 65} {
			for _, literals := range []int{0, 14, 15, 33} {
				for tail := 5; tail < 90; tail++ {
					block := sequence(sequence(nil, noise[:40], 40, minMatch), noise[:literals], distance, length)
					block = sequence(block, noise[:tail], 0, minMatch)
					size := 40 + minMatch + literals + length + tail
					// Stray input keeps the fast loop going up to its limit in the output.
					if err := Decode(out.Get(size), append(block, noise...)); !errors.Is(err, errTooLong) {
						t.Fatalf("%d literals, %d bytes from %d back, then %d more: %v", literals, length, distance, tail, err)
					}
				}
			}
		}
	}
}
