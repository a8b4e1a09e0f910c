package zstd

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

// windowedFrame has a library compress plain with a window that is a small part of it.
func windowedFrame(t testing.TB, plain []byte, window int, checksum bool) []byte {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(window), zstd.WithSingleSegment(false), zstd.WithEncoderCRC(checksum))
	if err != nil {
		t.Fatal(err)
	}
	return w.EncodeAll(plain, nil)
}

// echoing returns noise that repeats itself at the longest distance that a window allows.
func echoing(rng *rand.Rand, window, n int) []byte {
	plain := make([]byte, n)
	for i := range plain {
		if plain[i] = byte(rng.Uint32()); i >= window && rng.IntN(500) > 0 {
			plain[i] = plain[i-window+1]
		}
	}
	return plain
}

func TestReaderLendsTheContent(t *testing.T) {
	needOwnDecoder(t)
	rng := rand.New(rand.NewPCG(8, 8))
	for i := range 24 {
		window := 1 << []int{10, 14, 18, 19}[i%4]
		size := max(leastBuffer, bufferParts*window) + bytestest.Scaled(rng, 21)
		plain := bytestest.Sample(rng, size)
		if i%3 == 0 {
			plain = echoing(rng, window, size)
		}
		r := NewReader(windowedFrame(t, plain, window, false), size)
		borrow := func(offset, length int) {
			if got, err := r.Lend(offset, length); err != nil || !bytes.Equal(got, plain[offset:][:length]) {
				t.Fatalf("case %d: %d bytes at %d of %d differ: %v", i, length, offset, size, err)
			}
		}
		for offset := 0; offset < size-MaxLoan; offset += bytestest.Scaled(rng, 19) {
			borrow(offset, min(bytestest.Scaled(rng, 18), MaxLoan))
		}
		borrow(size-MaxLoan, MaxLoan)
		if r.whole != nil {
			t.Fatalf("case %d: ascending ranges had the frame decoded whole", i)
		}
		borrow(0, 100)
		borrow(size-1, 1)
		for _, span := range [][2]int{{-1, 1}, {0, -1}, {size, 1}, {0, MaxLoan + 1}} {
			if _, err := r.Lend(span[0], span[1]); err == nil {
				t.Fatalf("the range %v was lent", span)
			}
		}
		r.Close()
	}
}

func TestReaderLeavesOtherFramesToBeDecodedWhole(t *testing.T) {
	plain := make([]byte, 1<<20)
	frame := windowedFrame(t, plain, 1<<16, false)
	for name, r := range map[string]*Reader{
		"a checksum":    NewReader(windowedFrame(t, plain, 1<<16, true), len(plain)),
		"a long window": NewReader(windowedFrame(t, plain, 1<<19, false), len(plain)),
		"another size":  NewReader(frame, len(plain)-1),
		"a stray byte":  NewReader(append(bytes.Clone(frame), 0), len(plain)),
		"a cut":         NewReader(frame[:len(frame)-1], len(plain)),
	} {
		if r != nil {
			t.Errorf("a frame with %s got a reader", name)
		}
	}
}

// checkReader fails unless lending all of a frame has the outcome of the library's decoding.
func checkReader(t *testing.T, frame []byte, size int) (outcome string) {
	r := NewReader(frame, size)
	if r == nil {
		return "no reader"
	}
	defer r.Close()
	want := make([]byte, size)
	n, wantErr := decodeLibrary(want, frame)
	sound := wantErr == nil && n == size
	for offset := 0; offset < size; offset += MaxLoan {
		got, err := r.Lend(offset, min(MaxLoan, size-offset))
		switch {
		case err != nil && !sound:
			return "refused"
		case err != nil, sound && !bytes.Equal(got, want[offset:][:len(got)]):
			t.Fatalf("the bytes at %d differ from the library's: %v", offset, err)
		}
	}
	if !sound {
		t.Fatalf("the library gives %d of %d bytes and %v", n, size, wantErr)
	}
	return "read"
}

// longFrame is small, and decodes to enough for a reader's buffer to fill twice.
func longFrame(t testing.TB, rng *rand.Rand) (frame []byte, size int) {
	plain := bytes.Repeat(bytestest.Sample(rng, 3000), 500)
	for range 200 {
		plain[rng.IntN(len(plain))]++
	}
	return windowedFrame(t, plain, 1<<17, false), len(plain)
}

func TestReaderJudgesDamageAsTheLibraryDoes(t *testing.T) {
	needOwnDecoder(t)
	rng := rand.New(rand.NewPCG(9, 9))
	frame, size := longFrame(t, rng)
	outcomes := map[string]int{}
	for range 600 {
		outcomes[checkReader(t, bytestest.Damage(rng, frame), size)]++
	}
	if len(outcomes) != 3 {
		t.Errorf("outcomes: %v", outcomes)
	}
	end, _ := headerSize(frame[descriptorAt])
	for _, declared := range []int{size - 1, size + 1, size - 3*maxBlockSize} {
		le.PutUint32(frame[end-4:], uint32(declared))
		if outcome := checkReader(t, frame, declared); outcome != "refused" {
			t.Errorf("%d bytes declared as %d: %s", size, declared, outcome)
		}
	}
}

func FuzzReader(f *testing.F) {
	needOwnDecoder(f)
	rng := rand.New(rand.NewPCG(10, 10))
	for range 4 {
		frame, _ := longFrame(f, rng)
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		if size, err := Bound(frame); err == nil && size <= 4<<20 {
			checkReader(t, frame, size)
		}
	})
}
