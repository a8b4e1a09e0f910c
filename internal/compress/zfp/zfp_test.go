package zfp

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

const script = "testdata/streams.py"

//go:embed testdata/streams.jsonl
var smallStreams []byte

// A sample is a stream that the C library wrote, with the hash of what it decodes that to.
type sample struct {
	Name, Type, Mode, SHA256 string
	Shape                    []int
	Level                    []float64
	Stream                   []byte
	Seconds                  float64
}

func samplesOf(t testing.TB, lines []byte) (samples []sample) {
	for line := range bytes.Lines(lines) {
		var s sample
		if err := json.Unmarshal(line, &s); err != nil {
			t.Fatal(err)
		}
		samples = append(samples, s)
	}
	if len(samples) == 0 {
		t.Fatal("there are no streams")
	}
	return samples
}

func decode(s Stream) ([]byte, error) {
	dst := bytes.Repeat([]byte{0xa5}, shapes.Count(s.Shape)*s.Type.Size())
	return dst, s.Decode(dst)
}

func parseAndDecode(data []byte) ([]byte, error) {
	s, err := Parse(data)
	if err != nil {
		return nil, err
	}
	return decode(s)
}

// withoutHeader returns the blocks of a stream, and the mode that its writer's settings stand for.
func (c sample) withoutHeader(s Stream) Stream {
	data := slices.Clone(s.Data)
	slices.Reverse(data)
	number := new(big.Int).SetBytes(data)
	slices.Reverse(number.Rsh(number, uint(s.start)).FillBytes(data))
	bare := Stream{Field: s.Field, Data: data, Mode: Reversible()}
	switch level := c.Level; c.Mode {
	case "rate":
		bare.Mode = FixedRate(level[0], s.Type, len(s.Shape))
	case "precision":
		bare.Mode = FixedPrecision(int(level[0]))
	case "accuracy":
		bare.Mode = FixedAccuracy(level[0])
	case "expert":
		bare.Mode = Mode{int(level[0]), int(level[1]), int(level[2]), int(int32(uint32(level[3])))}
	}
	return bare
}

func (c sample) check(t testing.TB) Stream {
	s, err := Parse(c.Stream)
	if err != nil || s.Type.String() != c.Type || !slices.Equal(s.Shape, c.Shape) {
		t.Fatalf("%s: the header gives %v, %v; want %s of shape %v", c.Name, s.Field, err, c.Type, c.Shape)
	}
	for label, stream := range map[string]Stream{"with its header": s, "without": c.withoutHeader(s)} {
		if got, err := decode(stream); err != nil || fmt.Sprintf("%x", sha256.Sum256(got)) != c.SHA256 {
			t.Errorf("%s %v %v, %s: the values are not the C library's (error: %v)", c.Name, c.Shape, c.Level, label, err)
		}
	}
	return s
}

func TestStreamsOfTheCLibrary(t *testing.T) {
	for _, c := range samplesOf(t, smallStreams) {
		c.check(t)
	}
}

func TestSweepAgainstTheCLibrary(t *testing.T) {
	for _, c := range samplesOf(t, peertest.Zarr(t, script, "sweep", "7", "4000")) {
		c.check(t)
	}
}

// A library that is built with 8-bit words pads only to a byte, so just the padding may be missing.
func TestOnlyPaddingMayBeCutOrAdded(t *testing.T) {
	for _, c := range samplesOf(t, smallStreams) {
		want, _ := parseAndDecode(c.Stream)
		shortest := len(c.Stream)
		for n := range slices.Backward(c.Stream) {
			if n > 30 && n < len(c.Stream)-30 {
				continue
			}
			got, err := parseAndDecode(c.Stream[:n:n])
			if err == nil && bytes.Equal(got, want) && n == shortest-1 && c.Stream[n] == 0 {
				shortest = n
			} else if !errors.Is(err, errShort) {
				t.Fatalf("%s: %d of %d bytes give the error %v", c.Name, n, len(c.Stream), err)
			}
		}
		if len(c.Stream)-shortest > 7 {
			t.Errorf("%s: %d of %d bytes pass for the whole", c.Name, shortest, len(c.Stream))
		}
		if s, _ := Parse(c.Stream); c.Mode == "rate" && shortest != (s.start+s.Blocks()*s.Mode.MaxBits+7)/8 {
			t.Errorf("%s: it needs %d bytes, which is more or less than its blocks", c.Name, shortest)
		}
		padded := append(slices.Clone(c.Stream), make([]byte, 5000)...)
		if got, err := parseAndDecode(padded); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: zeros after the stream change the values (error: %v)", c.Name, err)
		}
		if _, err := parseAndDecode(append(padded, 1)); err == nil {
			t.Errorf("%s: data after the stream goes unnoticed", c.Name)
		}
	}
}

func TestBadHeaders(t *testing.T) {
	const field = "\x02\x00\x00\x00\x00\x00" // one float32; the next byte has the first 4 bits of the mode
	for data, want := range map[string]string{
		"zfq\x05" + field + "\x00\x88\x00":                         "does not start with a zfp header",
		"zfp\x04" + field + "\x00\x88\x00":                         "version 4",
		"zfp\x05" + field + "\x00\x84\x00":                         "precision of 65",
		"zfp\x05" + field + "\xf0\xff\x09\x00\x00\x00\x00\x00\x00": "at least 10 bits and at most 1",
		"zfp\x05" + field + "\xf0\xff\x00":                         "ends too early",
		"zfp\x05\xfe\xff\xff\xff\xff\xff\x0f\x88\x00":              "ends too early", // 4096⁴ values
	} {
		s, err := Parse([]byte(data))
		if err == nil {
			err = s.CheckLength()
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

// FuzzDecode also checks that the values do not depend on whether blocks are read from the
// stream itself or from the copy of its tail.
func FuzzDecode(f *testing.F) {
	for _, c := range samplesOf(f, smallStreams) {
		f.Add(c.Stream)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse(data)
		if err != nil || s.CheckLength() != nil || shapes.Count(s.Shape) > 1<<16 {
			return
		}
		want, err := decode(s)
		s.Data = append(slices.Clone(data), make([]byte, len(window{}))...)
		if got, again := decode(s); err == nil && (again != nil || !bytes.Equal(got, want)) {
			t.Fatalf("zeros after the stream change the values (error: %v)", again)
		}
	})
}

// BenchmarkDecode gives the speed in decoded bytes. Beside the mean are the speed of the best run,
// and that of the C library's best run on the same stream.
func BenchmarkDecode(b *testing.B) {
	for _, c := range samplesOf(b, peertest.Zarr(b, script, "bench")) {
		b.Run(c.Name, func(b *testing.B) {
			s := c.check(b)
			dst, _ := decode(s)
			b.SetBytes(int64(len(dst)))
			best := time.Hour
			for b.Loop() {
				start := time.Now()
				if err := s.Decode(dst); err != nil {
					b.Fatal(err)
				}
				best = min(best, time.Since(start))
			}
			b.ReportMetric(float64(len(dst))/1e6/best.Seconds(), "best-MB/s")
			b.ReportMetric(float64(len(dst))/1e6/c.Seconds, "C-best-MB/s")
		})
	}
}
