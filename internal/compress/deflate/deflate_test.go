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

func TestOwnEncoder(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for i := range 150 {
		plain := bytestest.Sample(rng, bytestest.Scaled(rng, 18)-1)
		got, err := io.ReadAll(stdflate.NewReader(bytes.NewReader(appendOwn(nil, plain, 0, 1+i%MaxLevel))))
		if err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("case %d: %d bytes decode to %d, %v", i, len(plain), len(got), err)
		}
	}
}

func TestCodesKeepToTheirLimit(t *testing.T) {
	fibonacci := []int{1, 1}
	for i := 2; i < 19; i++ {
		fibonacci = append(fibonacci, fibonacci[i-1]+fibonacci[i-2])
	}
	for _, limit := range []uint8{7, maxCodeLength} {
		var h huffmanWriter
		h.build(fibonacci, limit)
		if slices.Max(h.lengths[:]) > limit || !new(code).init(h.lengths[:]) {
			t.Errorf("limit %d: lengths %v", limit, h.lengths[:len(fibonacci)])
		}
	}
}

func TestCountersCompressAsWithZlib(t *testing.T) {
	var plain []byte
	for i := range uint32(100_000) {
		plain = le.AppendUint32(plain, i)
	}
	const zlibSize = 138363 // Python's zlib.compress at level 5
	for level := 1; level <= MaxLevel; level++ {
		if b, err := AppendZlib(nil, plain, level); err != nil || len(b) > zlibSize*11/10 {
			t.Errorf("level %d: %d bytes, %v", level, len(b), err)
		}
	}
}

func TestLabelsCompressAsWithZlib(t *testing.T) {
	for _, c := range []struct {
		size, side int
		zlibSizes  [4]int // of Python's zlib.compress
	}{
		{1, 32, [...]int{4531, 1753, 1588, 1586}},
		{1, 50, [...]int{4825, 8533, 1175, 1179}},
		{2, 8, [...]int{8724, 4283, 4286, 4288}},
		{2, 37, [...]int{3781, 6723, 1418, 1404}},
		{4, 8, [...]int{9208, 4310, 3082, 3062}},
		{4, 50, [...]int{2443, 2335, 1664, 1225}},
		{8, 16, [...]int{7027, 5323, 2269, 2092}},
	} {
		plain := bytestest.Labels(c.size, c.side, 1000, 200_000)
		for i, level := range []int{1, 5, 6, 9} {
			if b, err := AppendZlib(nil, plain, level); err != nil || len(b) > c.zlibSizes[i]*11/10 {
				t.Errorf("%v, level %d: %d bytes, %v", c, level, len(b), err)
			}
		}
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
	noise := make([]byte, 100)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for distance := 1; distance <= 33; distance++ {
		for _, length := range []int{3, 16, 17, 23, 26, 29, 30, 31, 33, 65, maxMatch} {
			for tail := 0; tail <= 40; tail += 4 {
				plain := slices.Concat(noise[:40], make([]byte, length), noise[40:40+tail])
				lz77.Repeat(plain, 40, distance, length)
				stream := append(appendOwn(nil, plain, 0, MaxLevel), make([]byte, 16)...)
				space := bytes.Repeat([]byte{guard}, len(plain)+64)
				n, _, err := inflate(space[:len(plain)], stream)
				if err != nil || !bytes.Equal(space[:n], plain) || bytes.Count(space[n:], []byte{guard}) != 64 {
					t.Fatalf("%d bytes from %d back, then %d more: %v, and after the end % x", length, distance, tail, err, space[len(plain):])
				}
			}
		}
	}
}
