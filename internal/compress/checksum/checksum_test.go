package checksum

import (
	"bytes"
	"hash/adler32"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

func inputs() [][]byte {
	rng := rand.New(rand.NewPCG(1, 1))
	all := [][]byte{nil, bytes.Repeat([]byte{255}, 3<<20), make([]byte, 5000)}
	for range 200 {
		all = append(all, bytestest.Sample(rng, bytestest.Scaled(rng, 14)))
	}
	return all
}

func TestAdler32AgreesWithStandardLibrary(t *testing.T) {
	fence := bytestest.NewFence(t, 3<<20)
	for _, b := range inputs() {
		if got, want := Adler32(fence.Copy(b)), adler32.Checksum(b); got != want {
			t.Fatalf("%d bytes: got %08x, want %08x", len(b), got, want)
		}
		if got, want := adler(b, adlerSumsPortable), adler32.Checksum(b); got != want {
			t.Fatalf("%d bytes in plain Go: got %08x, want %08x", len(b), got, want)
		}
	}
}

func TestFletcher32AgreesWithModel(t *testing.T) {
	add := func(a, b uint32) uint32 { return (a+b)&0xFFFF + (a+b)>>16 }
	for _, b := range inputs() {
		var low, high uint32
		for padded := append(bytes.Clone(b), 0); len(padded) >= 2; padded = padded[2:] {
			low = add(low, uint32(padded[0])<<8|uint32(padded[1]))
			high = add(high, low)
		}
		if got, want := Fletcher32(b), high<<16|low; got != want {
			t.Fatalf("%d bytes: got %08x, want %08x", len(b), got, want)
		}
	}
}

// The values are those that the self-test of lookup3.c prints.
func TestLookup3(t *testing.T) {
	const text = "Four score and seven years ago"
	for _, c := range []struct {
		data       string
		seed, want uint32
	}{{"", 0, 0xDEADBEEF}, {"", 0xDEADBEEF, 0xBD5B7DDE}, {text, 0, 0x17770551}, {text, 1, 0xCD628161}} {
		if got := Lookup3([]byte(c.data), c.seed); got != c.want {
			t.Errorf("%q from %x: got %08x, want %08x", c.data, c.seed, got, c.want)
		}
	}
}
