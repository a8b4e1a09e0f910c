package blosclz

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

func TestDecode(t *testing.T) {
	far := "\x03abcd\xe0" + strings.Repeat("\xff", 32) + "\x14\x00" // then 8189 more of d
	for _, c := range []struct{ name, stream, want string }{
		{"the first three bits are ignored", "\x22abc", "abc"},
		{"overlapping match", "\x01ab\x60\x01\x00c", "abababac"},
		{"long match", "\x00a\xe0\xff\x01\x00\x00b", strings.Repeat("a", 1+9+255+1) + "b"},
		{"far match", far + "\x3f\xff\x00\x01\x00e", "abc" + strings.Repeat("d", 8190) + "abce"},
	} {
		got := make([]byte, len(c.want)+1)
		if err := Decode(got[:len(c.want)], []byte(c.stream)); err != nil || string(got[:len(c.want)]) != c.want {
			t.Errorf("%s: got %q, %v", c.name, got, err)
		}
		if Decode(got, []byte(c.stream)) == nil || Decode(got[2:], []byte(c.stream)) == nil {
			t.Errorf("%s: the wrong size passes", c.name)
		}
		for n := range len(c.stream) {
			if Decode(got[1:], []byte(c.stream[:n])) == nil {
				t.Errorf("%s: its first %d bytes pass", c.name, n)
			}
		}
	}
	if err := Decode(make([]byte, 5), []byte("\x00a\x20\x01\x00b")); err != errDistance {
		t.Errorf("a match before the start gives %v", err)
	}
}

// modelDecode follows the package's description a byte at a time. It returns nil for a bad stream.
func modelDecode(src []byte) (out []byte) {
	in := 0
	next := func() int {
		if in++; in > len(src) {
			return 0
		}
		return int(src[in-1])
	}
	for in < len(src) {
		lead := next()
		if in == 1 || lead < 32 {
			for range lead%32 + 1 {
				out = append(out, byte(next()))
			}
			continue
		}
		length := lead>>5 + 2
		for more := length == 9; more; {
			n := next()
			length, more = length+n, n == 255
		}
		distance := lead%32*256 + next() + 1
		if distance == 8192 {
			distance += next()*256 + next()
		}
		if distance > len(out) {
			return nil
		}
		for range length {
			out = append(out, out[len(out)-distance])
		}
	}
	if in > len(src) {
		return nil
	}
	return out
}

// The streams have matches of every small distance and length, and half are damaged.
func TestDecodeAgreesWithModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	noise := make([]byte, 300)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for i := range 300 {
		stream, size := appendLiterals(nil, noise[:1]), 1
		for range bytestest.Scaled(rng, 10) {
			literals, length := noise[rng.IntN(200):][:bytestest.Scaled(rng, 6)-1], 2+bytestest.Scaled(rng, 9)
			size += len(literals)
			stream = appendMatch(appendLiterals(stream, literals), min(bytestest.Scaled(rng, 16), size), length)
			size += length
		}
		if i%2 == 1 {
			stream = bytestest.Damage(rng, stream)
		}
		want := modelDecode(stream)
		if want != nil {
			size = len(want)
		}
		buffer := bytes.Repeat([]byte{0xA5}, size+64)
		err := Decode(buffer[:size], stream)
		if (err == nil) != (want != nil) || err == nil && !bytes.Equal(buffer[:size], want) {
			t.Fatalf("stream %d disagrees with the model: %v", i, err)
		}
		if bytes.Count(buffer[size:], []byte{0xA5}) != 64 {
			t.Fatalf("stream %d is written past the destination", i)
		}
	}
}

func roundTrip(t *testing.T, plain []byte, level int) {
	t.Helper()
	stream, got := Append(nil, plain, level), make([]byte, len(plain))
	if err := Decode(got, stream); err != nil || !bytes.Equal(got, plain) || len(stream) > Bound(len(plain)) {
		t.Fatalf("%d bytes became %d, and decode wrongly: %v", len(plain), len(stream), err)
	}
}

func TestRoundTrip(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for i := range 300 {
		roundTrip(t, bytestest.Sample(rng, bytestest.Scaled(rng, 18)), 1+i%9)
	}
}

func FuzzBloscLZ(f *testing.F) {
	rng := rand.New(rand.NewPCG(2, 2))
	for range 8 {
		f.Add(Append(nil, bytestest.Sample(rng, 500), 5), uint16(500))
	}
	f.Fuzz(func(t *testing.T, data []byte, size uint16) {
		roundTrip(t, data, 5)
		// What is accepted must not depend on what the destination held.
		a, b := make([]byte, size), bytes.Repeat([]byte{255}, int(size))
		if Decode(a, data) == nil && (Decode(b, data) != nil || !bytes.Equal(a, b)) {
			t.Fatal("part of the output was never written")
		}
	})
}
