package blosc

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

func randomFrame(t testing.TB, rng *rand.Rand, size int) (frame, plain []byte) {
	plain = bytestest.Sample(rng, size)
	frame, err := Append(nil, plain, Options{
		Compressor: Compressor(rng.IntN(6)),
		Level:      rng.IntN(5),
		Shuffle:    Shuffle(rng.IntN(3)),
		TypeSize:   [...]int{1, 2, 3, 4, 4, 8, 12, 16, 17, 255, 256}[rng.IntN(11)],
		BlockSize:  [...]int{0, 0, 1, 1000, 4096}[rng.IntN(5)],
	})
	if err != nil || len(frame) > len(plain)+headerSize {
		t.Fatalf("%d bytes became %d, %v", len(plain), len(frame), err)
	}
	return frame, plain
}

// checkRanges reads ranges that mostly ascend, each of which must change only its buffer.
func checkRanges(t *testing.T, rng *rand.Rand, frame, plain []byte) {
	t.Helper()
	r, err := NewReader(frame)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	offset := 0
	for range 30 {
		offset = (offset + bytestest.Scaled(rng, 16) - 1) % (len(plain) + 1)
		n := min(bytestest.Scaled(rng, 17), len(plain)-offset)
		got := make([]byte, n+64)
		if err := r.ReadRange(got[:n], offset); err != nil || !bytes.Equal(got[:n], plain[offset:][:n]) || [64]byte(got[n:]) != [64]byte{} {
			t.Fatalf("%d bytes at %d of the frame %x are wrong: %v", n, offset, frame[:headerSize], err)
		}
		offset += n
	}
	if r.ReadRange(make([]byte, 1), len(plain)) == nil {
		t.Fatal("a read past the end passes")
	}
}

// decodeAll returns nil for a frame that is refused or large.
func decodeAll(frame []byte) []byte {
	r, err := NewReader(frame)
	if err != nil {
		return nil
	}
	defer r.Close()
	if r.Size() > 1<<20 {
		return nil
	}
	plain := make([]byte, r.Size())
	if r.ReadRange(plain, 0) != nil {
		return nil
	}
	return plain
}

func TestRangesAgreeWithWhole(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 500 {
		size := bytestest.Scaled(rng, 18) + i
		if i%2 == 0 {
			size -= size % (8 * 48) // whole eights of elements, for bit shuffle
		}
		frame, plain := randomFrame(t, rng, size)
		if !bytes.Equal(decodeAll(frame), plain) {
			t.Fatalf("the frame %x decodes wrongly", frame[:headerSize])
		}
		checkRanges(t, rng, frame, plain)
		damaged := bytestest.Damage(rng, frame)
		if plain := decodeAll(damaged); plain != nil {
			checkRanges(t, rng, damaged, plain)
		}
	}
}

func counterFrame(t *testing.T, o Options) (frame, plain []byte) {
	for i := range uint32(1 << 18) {
		plain = le.AppendUint32(plain, i)
	}
	frame, err := Append(nil, plain, o)
	if err != nil {
		t.Fatal(err)
	}
	return frame, plain
}

func TestReadsOnlyBlocksTouched(t *testing.T) {
	frame, _ := counterFrame(t, Options{Compressor: LZ4, Level: 5, Shuffle: ByteShuffle, TypeSize: 4})
	le.PutUint32(frame[headerSize:], 1<<30)
	r, err := NewReader(frame)
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	var p [4]byte
	if r.ReadRange(p[:], 0) == nil {
		t.Error("the damaged block passes")
	}
	if err := r.ReadRange(p[:], 4*200_000); err != nil || le.Uint32(p[:]) != 200_000 {
		t.Errorf("the sound block gives %x, %v", p, err)
	}
}

func TestWarmReaderAllocatesNothing(t *testing.T) {
	if !bytestest.PoolsKeep {
		t.Skip("the race detector empties pools")
	}
	for _, o := range []Options{{LZ4, 5, ByteShuffle, 4, 0}, {Zstd, 1, BitShuffle, 4, 0}, {Zlib, 1, NoShuffle, 4, 0}} {
		frame, plain := counterFrame(t, o)
		if n := testing.AllocsPerRun(10, func() {
			r, _ := NewReader(frame)
			if err := r.ReadRange(plain, 0); err != nil {
				t.Fatal(err)
			}
			r.Close()
		}); n > 0 {
			t.Errorf("%+v: %v allocations", o, n)
		}
	}
}

func FuzzBlosc(f *testing.F) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 40 {
		frame, _ := randomFrame(f, rng, 1536)
		f.Add(frame)
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		if plain := decodeAll(frame); plain != nil {
			checkRanges(t, rand.New(rand.NewPCG(3, 3)), frame, plain)
		}
	})
}
