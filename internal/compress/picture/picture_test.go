package picture

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"runtime/metrics"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/internal/shapes"
)

// addSeeds adds the arrays of one file from package conformance, whose tests check the values.
func addSeeds(f *testing.F) {
	packed, err := os.ReadFile("../../../conformance/testdata/pictures.json.gz")
	if err != nil {
		f.Fatal(err)
	}
	var cases []struct {
		Name     string
		Objects  map[string][]byte
		Shape    []int
		Expected []byte
	}
	text, err := gzip.NewReader(bytes.NewReader(packed))
	if err == nil {
		err = json.NewDecoder(text).Decode(&cases)
	}
	if err != nil {
		f.Fatal(err)
	}
	seeds := map[string]int{}
	for _, c := range cases {
		format, _, _ := strings.Cut(c.Name, " ")
		file := c.Objects["0"+strings.Repeat(".0", len(c.Shape)-1)]
		if format != "png" && format != "jpeg" && format != "webp" || file == nil {
			continue
		}
		shape, wide := append(c.Shape, 1), len(c.Expected) > shapes.Count(c.Shape)
		f.Add(file, []byte{}, uint8(shape[0]), uint8(shape[1]), uint8(shape[2]), wide, uint8(0))
		if scan := bytes.Index(file, []byte{0xff, markerScan}); format == "jpeg" && scan > 0 {
			frame := max(bytes.Index(file, []byte{0xff, markerBaseline}), 2)
			tables, rest := string(file[:frame])+jpegEnd, jpegStart+string(file[frame:])
			f.Add([]byte(rest), []byte(tables), uint8(shape[0]), uint8(shape[1]), uint8(shape[2]), wide, uint8(0))
		}
		seeds[format]++
	}
	if len(seeds) < 3 {
		f.Fatalf("the seeds are %v, want some of each format", seeds)
	}
}

func allocatedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

// FuzzDecode checks that a picture that is accepted fills its whole chunk, and that none takes much memory.
func FuzzDecode(f *testing.F) {
	addSeeds(f)
	spaces := []ColorSpace{"", Gray, RGB, RGBA, YCbCr, CMYK, YCCK, ""}
	f.Fuzz(func(t *testing.T, file, tables []byte, height, width, channels uint8, wide bool, options uint8) {
		chunk := Chunk{Shape: []int{max(int(height), 1), max(int(width), 1), max(int(channels%5), 1)}, SampleBytes: 1}
		if wide {
			chunk.SampleBytes = 2
		}
		decode := JPEG{Tables: tables, Stored: spaces[options%8], Wanted: spaces[options/8%8]}.Decode
		switch {
		case bytes.HasPrefix(file, []byte("RIFF")):
			decode = func(dst Chunk, src []byte) error { return DecodeWebP(dst, src, options%2 == 1) }
		case bytes.HasPrefix(file, []byte("\x89")):
			decode = DecodePNG
		}
		over := func(old byte) ([]byte, error) {
			chunk.Bytes = bytes.Repeat([]byte{old}, shapes.Count(chunk.Shape)*chunk.SampleBytes)
			return chunk.Bytes, decode(chunk, file)
		}
		before := allocatedBytes()
		got, err := over(0)
		if used := allocatedBytes() - before; used > 64<<20 {
			t.Errorf("decoding allocates %d bytes", used)
		}
		if err != nil {
			return
		}
		if again, err := over(255); err != nil || !bytes.Equal(got, again) {
			t.Errorf("the samples depend on what the chunk held (error: %v)", err)
		}
	})
}
