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
