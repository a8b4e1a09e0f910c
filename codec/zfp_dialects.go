package codec

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/zfp"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	const zarrs = "https://codec.zarrs.dev/array_to_bytes/" // how zarrs once named its codecs
	traits := Traits{Kind: ArrayToBytes, DecodeOnly: true}
	for _, name := range []string{"zfp", "zarrs.zfp", zarrs + "zfp"} {
		register(name, newRegisteredZFP, traits)
	}
	register("numcodecs.zfpy", newZFPY, traits)
	register(zarrs+"zfpy", newZFPY, traits)
	registerImagecodec("zfp", newImagecodecsZFP, ArrayToBytes)
}

// newZFPY reads numcodecs' chunks, whose headers say all that decoding needs.
func newZFPY(_ *settings, in Spec) (Codec, error) {
	c, err := newZFPCodec(in)
	if err != nil {
		return nil, err
	}
	return c.bind()
}

// newImagecodecsZFP reads imagecodecs' chunks. With "header" false they still have a header, but
// it lacks the field, which v2 has in the configuration and v3 takes from the chunk.
func newImagecodecsZFP(s *settings, in Spec) (Codec, error) {
	c, err := newZFPCodec(in)
	if err != nil {
		return nil, err
	}
	if err := checkOrderC(in); err != nil {
		return nil, err
	}
	parse := zfp.Parse
	if !s.boolean("header", true) {
		field, err := c.configuredField(s)
		if err != nil {
			return nil, err
		}
		parse = func(src []byte) (zfp.Stream, error) { return zfp.ParseWithField(src, field) }
	}
	c.open = func(src []byte) (zfp.Stream, error) {
		stream, err := parse(src)
		if err == nil { // After a filter, only the field shows whether the chunk still had its axes.
			field := in
			field.Shape = stream.Shape
			err = checkOrderC(field)
		}
		return stream, err
	}
	if s.problem != nil {
		return nil, s.problem
	}
	return c.bind()
}

// configuredField returns the field of the chunk, unless imagecodecs' settings give another.
func (c *zfpCodec) configuredField(s *settings) (zfp.Field, error) {
	field := zfp.Field{Type: c.stored, Shape: c.in.Shape}
	if raw := s.take("shape"); raw != nil {
		field.Shape = nil
		if json.Unmarshal(raw, &field.Shape) != nil || slices.ContainsFunc(field.Shape, func(n int) bool { return n < 1 }) {
			return field, invalidf("shape is %.80s, want a list of lengths", raw)
		}
	}
	t, err := takeStoredType(s, "dtype", inputType(c.in))
	if err != nil {
		return field, err
	}
	var ok bool
	if field.Type, ok = zfpTypeOf(t.Type); !ok || t.Size() != c.in.Type.Size() || !c.matches(field) {
		return field, invalidf("it is configured for %s of shape %v, but is given %s of shape %v", t.Type, field.Shape, c.in.Type, c.in.Shape)
	}
	var strides []int
	if raw := s.take("strides"); raw != nil && (json.Unmarshal(raw, &strides) != nil || !slices.Equal(strides, shapes.Strides(field.Shape))) {
		return field, fmt.Errorf("%w strides %.80s: they are not those of order C", gozarr.ErrUnsupported, raw)
	}
	field.Shape, err = zfpShape(field.Shape)
	return field, err
}

// zfpShape returns the shape of the field that holds a chunk.
func zfpShape(chunk []int) ([]int, error) {
	switch {
	case len(chunk) == 0:
		return []int{1}, nil
	case len(chunk) > zfp.MaxDims:
		return nil, fmt.Errorf("%w: a chunk of shape %v has more than zfp's %d dimensions, and no codec reshapes it first",
			gozarr.ErrUnsupported, chunk, zfp.MaxDims)
	}
	return chunk, nil
}

// newRegisteredZFP reads the codec of zarr-extensions, whose chunks have no header. Early
// versions of zarrs could be set to write one.
func newRegisteredZFP(s *settings, in Spec) (Codec, error) {
	c, err := newZFPCodec(in)
	if err != nil {
		return nil, err
	}
	if s.boolean("write_header", false) {
		return c.bind()
	}
	field := zfp.Field{Type: c.stored}
	if field.Shape, err = zfpShape(in.Shape); err != nil {
		return nil, err
	}
	mode, asZarrs := zfpModeOf(s, field)
	if s.problem != nil {
		return nil, s.problem
	}
	if err := mode.Check(); err != nil {
		return nil, invalidf("%v", err)
	}
	specified, byZarrs := zfp.Stream{Field: field, Mode: mode}, zfp.Stream{Field: field, Mode: asZarrs}
	c.minBytes = max(specified.MinBytes(), byZarrs.MinBytes())
	c.open = func(src []byte) (zfp.Stream, error) { return chooseReading(specified, byZarrs, src) }
	return c.bind()
}

// chooseReading tells the two meanings of a fixed rate apart by a chunk's length, which writers pad
// to whole words. A few blocks at a very low rate can be sound under both, and must then agree.
func chooseReading(specified, byZarrs zfp.Stream, src []byte) (zfp.Stream, error) {
	specified.Data, byZarrs.Data = src, src
	fits := func(s zfp.Stream) bool { return s.MinBytes() <= len(src) && len(src)-s.MinBytes() < 8 }
	switch {
	case specified.Mode == byZarrs.Mode || !fits(byZarrs):
		return specified, nil
	case !fits(specified):
		return byZarrs, nil
	}
	size := shapes.Count(specified.Shape) * specified.Type.Size()
	values, others := make([]byte, size), make([]byte, size)
	switch {
	case specified.Decode(values) != nil:
		return byZarrs, nil
	case byZarrs.Decode(others) == nil && !bytes.Equal(values, others):
		return specified, fmt.Errorf("%w: the chunk has other values if zarrs wrote it than if its blocks have the stated rate, and is too short to tell which; "+
			"the mode expert can say that minbits and maxbits are %d (zarrs) or %d", gozarr.ErrUnsupported, byZarrs.Mode.MinBits, specified.Mode.MinBits)
	}
	return specified, nil
}

// zfpModeOf returns the mode that a configuration stands for, and the one that zarrs takes it for.
// They differ at a fixed rate, where zarrs sizes every block as if it had three dimensions.
func zfpModeOf(s *settings, field zfp.Field) (mode, asZarrs zfp.Mode) {
	count := func(name string, least int) int {
		s.require(name)
		return s.integer(name, 1, least, math.MaxUint32)
	}
	number := func(name string) float64 {
		s.require(name)
		raw := s.take(name)
		x, err := strconv.ParseFloat(string(raw), 64)
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			s.complain("%s is %.40s, want a number", name, raw)
		}
		return x
	}
	modes := []string{"reversible", "expert", "fixed_accuracy", "fixed_precision", "fixed_rate"}
	s.require("mode")
	switch modes[s.choice("mode", 0, modes)] {
	case "reversible":
		mode = zfp.Reversible()
	case "expert":
		mode = zfp.Mode{MinBits: count("minbits", 0), MaxBits: count("maxbits", 0), MaxPrec: count("maxprec", 0), MinExp: count("minexp", math.MinInt32)}
	case "fixed_accuracy":
		mode = zfp.FixedAccuracy(number("tolerance"))
	case "fixed_precision":
		mode = zfp.FixedPrecision(count("precision", 0))
	case "fixed_rate":
		rate := number("rate")
		return zfp.FixedRate(rate, field.Type, len(field.Shape)), zfp.FixedRate(rate, field.Type, 3)
	}
	return mode, mode
}
