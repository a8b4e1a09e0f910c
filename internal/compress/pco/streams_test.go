package pco

import (
	"bytes"
	"flag"
	"fmt"
	"hash/fnv"
	"os"
	"testing"
)

var otherStreams = flag.String("streams", "", "a file from testdata/streams.rs, to use in place of those in testdata")

// A stream is a file that the Rust library wrote, with the hash of the numbers that it was given.
type stream struct {
	name  string
	typ   Type
	count int
	hash  uint64
	data  []byte
}

func (s stream) room() []byte {
	return bytes.Repeat([]byte{0xa5}, s.count*int(layouts[s.typ].bits/8))
}

func loadStreams(t testing.TB, paths ...string) (streams []stream) {
	t.Helper()
	if *otherStreams != "" {
		paths = []string{*otherStreams}
	}
	for _, path := range paths {
		rest, err := os.ReadFile(path)
		if err != nil || len(rest) == 0 {
			t.Fatalf("%s has no streams: %v", path, err)
		}
		for len(rest) > 0 {
			line, after, _ := bytes.Cut(rest, []byte("\n"))
			var s stream
			var typ string
			var length int
			if _, err := fmt.Sscan(string(line), &s.name, &typ, &s.count, &s.hash, &length); err != nil {
				t.Fatal(err)
			}
			s.typ, _ = TypeNamed(typ)
			s.name, s.data, rest = typ+"-"+s.name, after[:length:length], after[length:]
			streams = append(streams, s)
		}
	}
	return streams
}

func TestStreamsOfTheRustLibrary(t *testing.T) {
	streams := loadStreams(t, "testdata/made.bin", "testdata/measured.bin")
	for _, s := range streams {
		dst, hash := s.room(), fnv.New64a()
		err := Decode(dst, s.data, s.typ)
		if hash.Write(dst); err != nil || hash.Sum64() != s.hash {
			t.Errorf("%s: other numbers than were compressed, and the error %v", s.name, err)
		}
	}
	t.Logf("%d streams", len(streams))
}

// BenchmarkDecode gives the speed of one core, in decoded bytes. For larger streams and the speed
// of the Rust library, see testdata/streams.rs and the flag -streams.
func BenchmarkDecode(b *testing.B) {
	for _, s := range loadStreams(b, "testdata/measured.bin") {
		b.Run(s.name, func(b *testing.B) {
			dst := s.room()
			b.SetBytes(int64(len(dst)))
			b.ReportAllocs()
			for b.Loop() {
				if err := Decode(dst, s.data, s.typ); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
