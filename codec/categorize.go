package codec

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func init() {
	register("numcodecs.categorize", newCategorize, Traits{Kind: ArrayToArray})
}

// categories numbers labels from 1, and has 0 for the empty string. A label is held
// as the bytes of its element, without padding.
type categories struct {
	labels []string
	codes  map[string]int64
}

func newCategorize(s *settings, in Spec) (Codec, error) {
	f := filter{decoded: inputType(in)}
	var err error
	if in.Type == dtype.String && !in.Serialized {
		s.take("dtype") // "|O"
	} else if f.decoded, err = takeStoredType(s, "dtype", f.decoded); err != nil {
		return nil, err
	}
	if f.encoded, err = takeStoredType(s, "astype", storedType{Type: dtype.Uint8}); err != nil {
		return nil, err
	}
	text := []dtype.Kind{dtype.KindString, dtype.KindFixedString, dtype.KindFixedBytes}
	if !slices.Contains(text, f.decoded.Kind()) || !f.encoded.Numeric() {
		return nil, f.unsupportedTypes()
	}
	var labels []string
	if json.Unmarshal(s.take("labels"), &labels) != nil {
		return nil, invalidf("labels must be a list of strings")
	}
	if numeric.IsInteger(f.encoded.Type) && !numeric.RangeOf(f.encoded.Type).Holds(numeric.Integer{Abs: uint64(len(labels))}) {
		s.complain("%d labels do not fit in %s", len(labels), f.encoded)
	}
	c := newCategories(labels, f.decoded.Type)
	f.encode, f.decode = c.encode, c.decode
	if f.decoded.Type != dtype.String || in.Format != 2 {
		return f.bind(s, in)
	}
	out := in
	out.Type, out.Fill, out.Order = f.encoded.Type, f.encoded.Zero(), f.encoded.order
	out.Serialized, out.Exact, out.MaxBytes = true, true, shapes.Mul(shapes.Count(in.Shape), f.encoded.Size())
	f.base = base{in, out, s.finish()}
	return &categorySerializer{f, f.encoded.Normalizer(f.encoded.order)}, nil
}

func newCategories(labels []string, t dtype.Type) *categories {
	c := &categories{labels: []string{""}, codes: map[string]int64{"": 0}}
	for _, label := range labels {
		if t.Kind() == dtype.KindFixedString {
			label = string(bytes.TrimRight(unsafecast.Bytes([]rune(label)), "\x00"))
		}
		c.codes[label] = int64(len(c.labels))
		c.labels = append(c.labels, label)
	}
	return c
}

func (c *categories) encode(dst, src dtype.Buffer) error {
	wide := dtype.Buffer{Type: dtype.Int64, Bytes: pool.Get(8 * src.Len())}
	defer pool.Put(wide.Bytes)
	codes, size := unsafecast.Slice[int64](wide.Bytes), src.Type.Size()
	for i := range codes {
		var known bool
		if size == 0 {
			codes[i], known = c.codes[src.Items[i]]
		} else {
			codes[i], known = c.codes[string(bytes.TrimRight(src.Bytes[i*size:][:size], "\x00"))]
		}
		if !known {
			return unstorablef("%.80q is not one of the labels", src.At(i))
		}
	}
	return dtype.Convert(dst, wide)
}

func (c *categories) decode(dst, src dtype.Buffer) error {
	wide := dtype.Buffer{Type: dtype.Int64, Bytes: pool.Get(8 * src.Len())}
	defer pool.Put(wide.Bytes)
	if err := dtype.Convert(wide, src); err != nil {
		return err
	}
	clear(dst.Bytes)
	size := dst.Type.Size()
	for i, code := range unsafecast.Slice[int64](wide.Bytes) {
		switch {
		case code < 0 || code >= int64(len(c.labels)):
			return unstorablef("element %d has the code %d, but there are %d labels", i, code, len(c.labels)-1)
		case size == 0:
			dst.Items[i] = c.labels[code]
		default:
			copy(dst.Bytes[i*size:][:size], c.labels[code])
		}
	}
	return nil
}

// categorySerializer is categorize as the object codec of a v2 array of strings.
type categorySerializer struct {
	filter
	normalize chunkio.Normalizer
}

func (c *categorySerializer) Serialize(dst []byte, src dtype.Buffer) ([]byte, error) {
	codes := dtype.NewBuffer(c.encoded.Type, c.in.Shape)
	err := c.encode(codes, src)
	c.normalize.Apply(codes.Bytes)
	return append(dst, codes.Bytes...), err
}

func (c *categorySerializer) Deserialize(dst dtype.Buffer, src []byte) error {
	if err := chunkio.CheckLength(len(src), c.out.MaxBytes); err != nil {
		return err
	}
	src = slices.Clone(src)
	c.normalize.Apply(src)
	return asCorrupt(c.decode(dst, dtype.Buffer{Type: c.encoded.Type, Bytes: src}))
}
