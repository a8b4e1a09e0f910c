package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/bytestest"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

// streamSet is one input, and what each of several codecs made of it.
type streamSet struct {
	DType   string       `json:"dtype"`
	Plain   []byte       `json:"plain"`
	Streams []streamCase `json:"streams"`
}

type streamCase struct {
	Config json.RawMessage `json:"config"`
	Stream []byte          `json:"stream"`
}

func parseStreamSets(t *testing.T, data []byte) (sets []streamSet) {
	t.Helper()
	if err := json.Unmarshal(data, &sets); err != nil || len(sets) == 0 {
		t.Fatalf("%d sets, %v", len(sets), err)
	}
	return sets
}

func committedStreamSets(t *testing.T) []streamSet {
	data, err := os.ReadFile("testdata/bytes_codecs.json")
	if err != nil {
		t.Fatal(err)
	}
	return parseStreamSets(t, data)
}

func (c streamCase) id() string {
	var config struct{ ID string }
	_ = json.Unmarshal(c.Config, &config)
	return config.ID
}

func (c streamCase) compresses() bool {
	return slices.Contains([]string{"blosc", "zstd", "gzip", "zlib", "lz4", "bz2", "lzma"}, c.id())
}

func (s streamSet) bind(t *testing.T, c streamCase, size int, exact bool) BytesCodec {
	t.Helper()
	elements, err := dtype.Parse(s.DType)
	if err != nil {
		t.Fatal(err)
	}
	return mustBindBytes(t, "numcodecs."+c.id(), string(c.Config), Spec{Type: elements, Serialized: true, MaxBytes: size, Exact: exact, Format: 2})
}

// checkDecoding decodes every stream with its size known and unknown.
func (s streamSet) checkDecoding(t *testing.T) {
	t.Helper()
	for _, c := range s.Streams {
		exact := s.bind(t, c, len(s.Plain), true)
		if got, err := exact.Decode(make([]byte, 0, len(s.Plain)), c.Stream); err != nil || !bytes.Equal(got, s.Plain) {
			t.Errorf("%s, %d bytes: got %d, %v", c.Config, len(s.Plain), len(got), err)
		}
		if most := exact.Encoded(); len(c.Stream) > most.MaxBytes || most.Exact && len(c.Stream) != most.MaxBytes {
			t.Errorf("%s: a stream of %d bytes breaks the bound of %d", c.Config, len(c.Stream), most.MaxBytes)
		}
		open := s.bind(t, c, math.MaxInt, false)
		if got, err := open.Decode(nil, c.Stream); err != nil || !bytes.Equal(got, s.Plain) || open.Encoded().MaxBytes != math.MaxInt {
			t.Errorf("%s, %d bytes of unknown size: got %d, %v", c.Config, len(s.Plain), len(got), err)
		}
	}
}

// encoded returns the set with our streams.
func (s streamSet) encoded(t *testing.T) streamSet {
	t.Helper()
	s.Streams = slices.Clone(s.Streams)
	for i, c := range s.Streams {
		codec := s.bind(t, c, len(s.Plain), true)
		stream, err := codec.Encode(nil, s.Plain)
		if err != nil {
			t.Fatalf("%s: %v", c.Config, err)
		}
		if err := codec.(Validator).Validate(); err != nil && !strings.Contains(err.Error(), "only in format 3") {
			t.Errorf("%s: %v", c.Config, err)
		}
		s.Streams[i].Stream = stream
	}
	return s
}

func TestBytesCodecsMatchNumcodecsVectors(t *testing.T) {
	for _, set := range committedStreamSets(t) {
		set.checkDecoding(t)
		ours := set.encoded(t)
		ours.checkDecoding(t)
		for i, c := range set.Streams {
			if !c.compresses() && !bytes.Equal(ours.Streams[i].Stream, c.Stream) {
				t.Errorf("%s: our encoding of %d bytes differs", c.Config, len(set.Plain))
			}
		}
	}
}

func TestBytesCodecsRefuseDamage(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	set := committedStreamSets(t)[0]
	for _, c := range set.Streams {
		refused := func(what string, size int, stream []byte) {
			got, err := set.bind(t, c, size, true).Decode(make([]byte, 0, size), stream)
			// The pipeline catches output that is too short.
			if len(got) >= size || err != nil && !errors.Is(err, gozarr.ErrCorrupt) || err == nil && c.compresses() {
				t.Errorf("%s, %s: got %d bytes, %v", c.Config, what, len(got), err)
			}
		}
		size := len(set.Plain)
		refused("empty", size, nil)
		refused("half", size, c.Stream[:len(c.Stream)/2])
		for cut := 1; cut < 16; cut++ {
			refused("cut short", size, c.Stream[:len(c.Stream)-cut])
		}
		refused("too long", size-4, c.Stream)
		if c.id() != "blosc" {
			refused("trailing bytes", size, slices.Concat(c.Stream, []byte("junk")))
		}

		summed := !slices.Contains([]string{"blosc", "zstd", "lz4", "lzma", "shuffle", "base64"}, c.id())
		for range 20 {
			got, err := set.bind(t, c, 1<<20, false).Decode(nil, bytestest.Damage(rng, c.Stream))
			if summed && err == nil && !bytes.Equal(got, set.Plain) {
				t.Errorf("%s: damage passes its checksum", c.Config)
			}
		}
	}
}

func TestBytesCodecsExchangeWithNumcodecs(t *testing.T) {
	if os.Getenv("GOZARR_ZARR_PYTHON") == "" {
		t.Skip("set GOZARR_ZARR_PYTHON to a Python interpreter that has numcodecs")
	}
	rng := rand.New(rand.NewPCG(2, 2))
	var field []byte
	for i := range 150_000 {
		value := 280 + 25*math.Sin(float64(i)/900) + rng.NormFloat64()/3
		field = binary.LittleEndian.AppendUint32(field, math.Float32bits(float32(math.Round(value*64)/64)))
	}
	cases := committedStreamSets(t)[0].Streams
	var ours []streamSet
	for _, set := range []streamSet{
		{"<f4", field, cases},
		{"<u2", bytestest.Sample(rng, 300_004), cases},
		{"<c16", bytestest.Sample(rng, 80_000), cases},
		{"<u1", bytestest.Sample(rng, 4), cases},
	} {
		if len(set.Plain) > 100_000 { // LZMA is slow, and one form of it will do.
			set.Streams = cases[:1+slices.IndexFunc(cases, func(c streamCase) bool { return c.id() == "lzma" })]
		}
		ours = append(ours, set.encoded(t))
	}
	data, err := json.Marshal(ours)
	path := filepath.Join(t.TempDir(), "streams.json")
	if err := errors.Join(err, os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}

	theirs := parseStreamSets(t, peertest.Zarr(t, "testdata/bytes_codecs.py", "exchange", path))
	for _, set := range theirs {
		set.checkDecoding(t)
	}
	for i, c := range theirs[0].Streams {
		// The Go libraries for LZMA, bzip2 and zstd's high levels search less than the C ones.
		percent := 110
		if c.id() == "lzma" {
			percent = 135
		} else if c.id() == "bz2" || strings.Contains(string(c.Config), "zstd") {
			percent = 120
		}
		if n := len(ours[0].Streams[i].Stream); n > len(c.Stream)*percent/100 {
			t.Errorf("%s: we write %d bytes, and numcodecs %d", c.Config, n, len(c.Stream))
		}
	}
}
