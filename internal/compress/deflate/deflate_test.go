package deflate

import (
	"bytes"
	stdflate "compress/flate"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/flate"

	"github.com/gozarr/gozarr/internal/compress/lz77"
	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

const maxSize = 1 << 18

// agree checks each of our loops against klauspost's reader, and returns its output.
func agree(t *testing.T, in, out *bytestest.Fence, stream []byte, room int) []byte {
	t.Helper()
	want, reader := make([]byte, room), bytes.NewReader(stream)
	n, wantErr := lz77.ReadAll(want, flate.NewReader(reader))
	for name, run := range map[string]func(*inflater){"fast": (*inflater).run, "portable": (*inflater).runPortable, "plain": func(*inflater) {}} {
		dst := out.Get(room)
		clear(dst)
		m, rest, err := inflateWith(run, dst, in.Copy(stream))
		if (err == nil) != (wantErr == nil) || err == nil && (!bytes.Equal(dst[:m], want[:n]) || len(rest) != reader.Len()) {
			t.Fatalf("%s loop gives %d bytes, %d left and error %v; want %d, %d and %v", name, m, len(rest), err, n, reader.Len(), wantErr)
		}
	}
	return want[:n]
}

// compress flushes now and then, which gives empty, stored and fixed blocks too.
func compress(rng *rand.Rand, plain []byte) []byte {
	var b bytes.Buffer
	w, _ := stdflate.NewWriter(&b, [...]int{stdflate.HuffmanOnly, 0, 1, 4, 6, 6}[rng.IntN(6)])
	for part := range slices.Chunk(plain, 1+len(plain)/(1+rng.IntN(3))) {
		_, _ = w.Write(part)
		_ = w.Flush()
	}
	_ = w.Close()
	return b.Bytes()
}

func TestInflateAgreesWithLibrary(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	in, out := bytestest.NewFence(t, 2*maxSize), bytestest.NewFence(t, 2*maxSize)
	for i := range 250 {
		plain := bytestest.Sample(rng, bytestest.Scaled(rng, 18))
		stream := compress(rng, plain)
		if i%3 == 0 {
			stream, _ = appendRaw(nil, plain, 1+i%MaxLevel)
		}
		if !bytes.Equal(agree(t, in, out, append(stream, make([]byte, i%20)...), len(plain)+i%2*i), plain) {
			t.Fatalf("case %d decodes wrongly", i)
		}
		if _, _, err := inflate(out.Get(rng.IntN(len(plain))), stream); !errors.Is(err, io.ErrShortBuffer) {
			t.Fatalf("case %d: a short buffer gives %v", i, err)
		}
		for range 4 {
			agree(t, in, out, bytestest.Damage(rng, stream), len(plain)+i)
		}
	}
}

func TestGzipHeaderFields(t *testing.T) {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	w.Name, w.Comment, w.Extra = "name", "comment", make([]byte, 60000)
	_, _ = w.Write([]byte("text"))
	_ = w.Close()
	dst := make([]byte, 8)
	if n, err := Decode(dst, slices.Concat(b.Bytes(), b.Bytes())); err != nil || string(dst[:n]) != "texttext" {
		t.Errorf("got %q, %v", dst[:n], err)
	}

	// An empty member whose header has a CRC, from zlib.crc32 in Python.
	member := []byte("\x1f\x8b\x08\x02\x00\x00\x00\x00\x00\xff\x90\xc9\x03\x00\x00\x00\x00\x00\x00\x00\x00\x00")
	if _, err := Decode(dst, member); err != nil {
		t.Error(err)
	}
	member[4]++
	if _, err := Decode(dst, member); !errors.Is(err, errChecksum) {
		t.Errorf("a changed header gives %v", err)
	}
}

func TestStandardLibraryReadsOurs(t *testing.T) {
	plain := bytestest.Sample(rand.New(rand.NewPCG(2, 2)), 100_000)
	check := func(r io.Reader, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(r); err != nil || !bytes.Equal(got, plain) {
			t.Errorf("got %d bytes, %v", len(got), err)
		}
	}
	for level := range MaxLevel + 1 {
		b, _ := AppendGzip(nil, plain, level)
		check(gzip.NewReader(bytes.NewReader(b)))
		b, _ = AppendZlib(nil, plain, level)
		check(zlib.NewReader(bytes.NewReader(b)))
	}
}

func FuzzInflate(f *testing.F) {
	rng := rand.New(rand.NewPCG(3, 3))
	for range 12 {
		f.Add(compress(rng, bytestest.Sample(rng, 900)), uint16(900))
	}
	in, out := bytestest.NewFence(f, maxSize), bytestest.NewFence(f, maxSize)
	f.Fuzz(func(t *testing.T, stream []byte, room uint16) {
		stream = stream[:min(len(stream), maxSize)]
		agree(t, in, out, stream, int(room))
		if n, err := Decode(out.Get(int(room)), stream); err == nil && n > int(room) {
			t.Fatalf("%d bytes fit in %d", n, room)
		}
	})
}

// A match is written in whole vectors, whose overrun must stay inside the destination.
func TestMatchesNearTheEndStayInside(t *testing.T) {
	const guard = 0xEE
	noise := noise(0, 100)
	for distance := 1; distance <= 33; distance++ {
		for _, length := range []int{3, 16, 17, 23, 26, 29, 30, 31, 33, 65, maxMatch} {
			for tail := 0; tail <= 40; tail += 4 {
				plain := slices.Concat(noise[:40], make([]byte, length), noise[40:40+tail])
				lz77.Repeat(plain, 40, distance, length)
				stream := append(encode(plain, MaxLevel), make([]byte, 16)...)
				space := bytes.Repeat([]byte{guard}, len(plain)+64)
				n, _, err := inflate(space[:len(plain)], stream)
				if err != nil || !bytes.Equal(space[:n], plain) || bytes.Count(space[n:], []byte{guard}) != 64 {
					t.Fatalf("%d bytes from %d back, then %d more: %v, and after the end % x", length, distance, tail, err, space[len(plain):])
				}
			}
		}
	}
}
