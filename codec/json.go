package codec

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	register(codectraits.JSONName, newJSON, Traits{Kind: ArrayToBytes, DecodeOnly: true})
}

// jsonCodec reads numcodecs' JSON: a list of the chunk's rows, then its NumPy type, then its
// shape, as in [[1,2],[3,4],"<i4",[2,2]]. An array of Python objects has the type string here.
type jsonCodec struct {
	in       Spec
	verbatim bool
}

func newJSON(s *settings, in Spec) (Codec, error) {
	kinds := []dtype.Kind{dtype.KindString, dtype.KindFixedString, dtype.KindBool, dtype.KindInt, dtype.KindUint, dtype.KindFloat}
	encoding, _ := jsondoc.Value(s.take("encoding")).Text()
	switch {
	case !slices.Contains(kinds, in.Type.Kind()):
		return nil, fmt.Errorf("%w data type %s", gozarr.ErrUnsupported, in.Type)
	case in.Serialized && in.Type.Variable():
		return nil, errNoElements
	case in.Format == 2 && in.transposed:
		return nil, errOrderF
	case !slices.Contains([]string{"", "utf-8", "utf8", "ascii", "utf-16"}, strings.ToLower(encoding)) && !s.boolean("ensure_ascii", true):
		return nil, fmt.Errorf("%w encoding %q", gozarr.ErrUnsupported, encoding)
	}
	c := jsonCodec{in, s.boolean(codectraits.JSONVerbatim, false)}
	maxBytes := in.MaxBytes
	if !in.Type.Variable() { // An indented text spends far more on white space than on digits.
		maxBytes = shapes.Add(shapes.Mul(in.decodedBytes(), 256), 1<<20)
	}
	return decoder{decode: c.decode, maxBytes: maxBytes}.bind(in)
}

func (c *jsonCodec) decode(dst dtype.Buffer, src []byte) error {
	if len(src) > jsondoc.MaxBytes {
		return fmt.Errorf("%w: a chunk of %d bytes of JSON, and the limit is %d", gozarr.ErrTooLarge, len(src), jsondoc.MaxBytes)
	}
	elements, err := c.elements(src)
	if err != nil {
		return err
	}
	size := dst.Type.Size()
	for i, v := range elements {
		if dst.Type.Variable() {
			if dst.Items[i], err = c.text(v); err != nil {
				return fmt.Errorf("element %d: %w", i, err)
			}
			continue
		}
		// A fill value is spelled in the same way, but may be more things.
		value, err := dst.Type.ParseFill(v.Raw(), 2, dtype.LittleEndian)
		if _, quoted := v.Text(); err != nil || v.IsNull() || v[0] == '[' || quoted == dst.Type.Numeric() {
			return corruptf("element %d is %s, which is no %s", i, v, dst.Type)
		}
		copy(dst.Bytes[i*size:], value.Bytes())
	}
	// A serializer comes next, and expects its own byte order.
	if normalize := c.in.Type.Normalizer(c.in.Order); c.in.Serialized && normalize != nil {
		normalize(dst.Bytes)
	}
	return nil
}

// elements returns a chunk's elements in C order.
func (c *jsonCodec) elements(src []byte) ([]jsondoc.Value, error) {
	document, err := jsondoc.Parse(src)
	if err != nil {
		return nil, corruptf("%v", err)
	}
	items, _ := document.List()
	var shape []int
	if len(items) < 2 || items[len(items)-1].Unmarshal(&shape) != nil {
		return nil, corruptf("want a JSON list that ends in a data type and a shape")
	}
	items, stored := items[:len(items)-2], items[len(items)-2]
	if t, _, _ := dtype.ParseNumPy(stored.Raw()); t != c.in.Type && !c.in.Type.Variable() {
		return nil, corruptf("the chunk has the data type %s, want %s", stored, c.in.Type)
	}
	// A filter before this one may have flattened the chunk, and a scalar is stored in a list.
	count := shapes.Count(c.in.Shape)
	if len(shape) == 0 {
		shape = []int{1}
	}
	if !slices.Equal(shape, c.in.Shape) && !slices.Equal(shape, []int{count}) || len(items) != shape[0] {
		return nil, corruptf("the chunk has %d rows and the shape %v, want the shape %v", len(items), shape, c.in.Shape)
	}
	for _, length := range shape[1:] {
		var inner []jsondoc.Value
		for _, item := range items {
			row, _ := item.List()
			if len(row) != length {
				return nil, corruptf("%s is no row of %d elements", item, length)
			}
			inner = append(inner, row...)
		}
		items = inner
	}
	return items, nil
}

// text returns a string's content, nothing for Python's None, and the JSON of any other object.
func (c *jsonCodec) text(v jsondoc.Value) (string, error) {
	text, isString := v.Text()
	switch {
	case !utf8.Valid(v):
		return "", corruptf("it is not valid UTF-8")
	case c.verbatim || !isString && !v.IsNull():
		return string(v), nil
	case strings.Count(text, "\ufffd") > strings.Count(string(v), "\ufffd")+strings.Count(strings.ToLower(string(v)), `\ufffd`):
		return "", corruptf("%s has half of a surrogate pair, which UTF-8 cannot hold", v)
	}
	return text, nil
}
