package codec

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A filter is a numcodecs codec that maps each element to one other. Zarr v2 runs it
// on serialized bytes and v3 on elements; bind adapts it to either.
type filter struct {
	base
	decoded, encoded storedType
	encode, decode   func(dst, src dtype.Buffer) error
	keeps            fidelity
	fillHint         string
}

// fidelity is what must be true of a chunk after it is encoded and decoded again.
type fidelity int

const (
	keepsUnchecked fidelity = iota // encode loses nothing, or does its own checking
	keepsDecodable                 // any values will do
	keepsRange                     // floats may round, but finite ones stay finite
	keepsBits
)

// A storedType is a NumPy dtype in a configuration.
type storedType struct {
	dtype.Type
	order dtype.ByteOrder
}

func inputType(in Spec) storedType { return storedType{in.Type, in.Order} }

// numPyAliases are further names that reach a v3 configuration, which zarr-python
// stores as the user typed it.
var numPyAliases = map[string]dtype.Type{
	`"int"`: dtype.Int64, `"uint"`: dtype.Uint64, `"short"`: dtype.Int16, `"half"`: dtype.Float16,
	`"single"`: dtype.Float32, `"float"`: dtype.Float64, `"double"`: dtype.Float64, `"complex"`: dtype.Complex128,
	`"b"`: dtype.Int8, `"B"`: dtype.Uint8, `"h"`: dtype.Int16, `"H"`: dtype.Uint16, `"i"`: dtype.Int32, `"I"`: dtype.Uint32,
	`"q"`: dtype.Int64, `"Q"`: dtype.Uint64, `"e"`: dtype.Float16, `"f"`: dtype.Float32, `"d"`: dtype.Float64,
}

// takeStoredType reads a member that names a type of fixed size.
func takeStoredType(s *settings, name string, fallback storedType) (storedType, error) {
	raw := s.take(name)
	if raw == nil {
		if fallback.Size() == 0 {
			return storedType{}, invalidf("%s is missing", name)
		}
		return fallback, nil
	}
	if t, ok := numPyAliases[string(raw)]; ok {
		return storedType{Type: t}, nil
	}
	t, order, err := dtype.ParseNumPy(raw)
	switch {
	case err != nil:
		return storedType{}, fmt.Errorf("%s: %w", name, err)
	case t.Size() == 0:
		return storedType{}, fmt.Errorf("%w data type %s as %s", gozarr.ErrUnsupported, t, name)
	}
	return storedType{t, order}, nil
}

// parseFilter reads the two types of a filter. Each defaults to the one before it.
func parseFilter(s *settings, in Spec, decodedName, encodedName string) (f filter, err error) {
	if in.Format == 2 {
		s.require(decodedName)
	}
	if f.decoded, err = takeStoredType(s, decodedName, inputType(in)); err != nil {
		return f, err
	}
	f.encoded, err = takeStoredType(s, encodedName, f.decoded)
	return f, err
}

func (f filter) unsupportedTypes() error {
	return fmt.Errorf("%w: from data type %s to %s", gozarr.ErrUnsupported, f.decoded, f.encoded)
}

// bind makes the codec, once all settings have been read.
func (f filter) bind(s *settings, in Spec) (Codec, error) {
	if in.Type == f.decoded.Type && in.Type.Numeric() && in.Fill.Type() == in.Type {
		if _, err := mapValue(in.Fill, f.encoded.Type, f.encodeChecked); err != nil {
			f.fillHint = fmt.Sprintf("; nor can it store the fill value %s, which pads a partly written chunk", in.Fill)
		}
	}
	out := in
	out.Type, out.Fill = f.encoded.Type, f.encoded.Zero()
	if in.Serialized {
		if in.Exact && in.MaxBytes%f.decoded.Size() != 0 {
			return nil, invalidf("a chunk's %d bytes are not a whole number of %s elements", in.MaxBytes, f.decoded)
		}
		n := in.MaxBytes / f.decoded.Size()
		out.Shape, out.Order, out.MaxBytes = []int{n}, f.encoded.order, shapes.Mul(n, f.encoded.Size())
		f.base = base{in, out, s.finish()}
		return &bytesFilter{f, f.decoded.Normalizer(f.decoded.order), f.encoded.Normalizer(f.encoded.order)}, nil
	}
	if in.Type.Size() != f.decoded.Size() {
		return nil, invalidf("it is configured for data type %s, but is given %s", f.decoded, in.Type)
	}
	// As in zarr-python, the fill value changes its type but is not filtered.
	if out.Type == in.Type {
		out.Fill = in.Fill
	} else if in.Fill.Type().Numeric() && out.Type.Numeric() {
		if fill, err := mapValue(in.Fill, out.Type, numeric.Cast); err == nil {
			out.Fill = fill
		}
	}
	f.base = base{in, out, s.finish()}
	return &arrayFilter{f}, nil
}

// mapValue runs a codec on a single element of fixed size.
func mapValue(v dtype.Value, to dtype.Type, run func(dst, src dtype.Buffer) error) (dtype.Value, error) {
	result := dtype.NewBuffer(to, nil)
	err := run(result, dtype.Buffer{Type: v.Type(), Bytes: v.Bytes()})
	return result.At(0), err
}

// encodeChecked fails rather than store elements that would read back as others.
func (f filter) encodeChecked(dst, src dtype.Buffer) error {
	err := f.encode(dst, src)
	if err == nil && f.keeps != keepsUnchecked {
		back := dtype.Buffer{Type: src.Type, Bytes: pool.Get(len(src.Bytes))}
		defer pool.Put(back.Bytes)
		if err = f.decode(back, dst); err == nil {
			err = checkKept(src, back, f.keeps)
		}
	}
	if err != nil {
		return fmt.Errorf("%w%s", err, f.fillHint)
	}
	return nil
}

func checkKept(src, back dtype.Buffer, keeps fidelity) error {
	if keeps == keepsDecodable || bytes.Equal(src.Bytes, back.Bytes) {
		return nil
	}
	lost := -1
	if keeps == keepsBits {
		for lost = 0; src.Bytes[lost] == back.Bytes[lost]; lost++ {
		}
		lost /= src.Type.Size()
	} else if numeric.Parts(src).Type.Kind() == dtype.KindFloat {
		lost = numeric.FirstLost(src, back)
	}
	if lost < 0 {
		return nil
	}
	return unstorablef("%s would be read back as %s", src.At(lost), back.At(lost))
}

// unstorablef reports a value that a lossy codec cannot represent.
func unstorablef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrType, fmt.Sprintf(format, args...))
}

// asCorrupt blames the stored bytes for a decoder's error, if there is one.
func asCorrupt(err error) error {
	if err != nil {
		return corruptf("%v", err)
	}
	return nil
}

// arrayFilter runs a filter before the serializer, which decides the byte order.
type arrayFilter struct{ filter }

func (c *arrayFilter) EncodeArray(dst, src dtype.Buffer) error {
	src.Type = c.decoded.Type
	return c.encodeChecked(dst, src)
}

func (c *arrayFilter) DecodeArray(dst, src dtype.Buffer) error {
	dst.Type = c.decoded.Type
	return asCorrupt(c.decode(dst, src))
}

// bytesFilter runs a filter on bytes, which it views as its configured types.
type bytesFilter struct {
	filter
	normalizeDecoded, normalizeEncoded chunkio.Normalizer
}

func (c *bytesFilter) Encode(dst, src []byte) ([]byte, error) {
	if len(src)%c.decoded.Size() != 0 {
		return nil, invalidf("%d bytes are not a whole number of %s elements", len(src), c.decoded)
	}
	return filterBytes(dst, src, c.encoded.Type, c.decoded.Type, c.normalizeEncoded, c.normalizeDecoded, c.encodeChecked)
}

func (c *bytesFilter) Decode(dst, src []byte) ([]byte, error) {
	switch {
	case len(src) > c.out.MaxBytes:
		return nil, corruptf("the chunk has %d bytes, want at most %d", len(src), c.out.MaxBytes)
	case len(src)%c.encoded.Size() != 0:
		return nil, corruptf("%d bytes are not a whole number of %s elements", len(src), c.encoded)
	}
	dst, err := filterBytes(dst, src, c.decoded.Type, c.encoded.Type, c.normalizeDecoded, c.normalizeEncoded, c.decode)
	return dst, asCorrupt(err)
}

func filterBytes(dst, src []byte, to, from dtype.Type, normalizeTo, normalizeFrom chunkio.Normalizer, run func(dst, src dtype.Buffer) error) ([]byte, error) {
	if normalizeFrom != nil {
		src = append(pool.Get(len(src))[:0], src...)
		defer pool.Put(src)
		normalizeFrom(src)
	}
	size := len(src) / from.Size() * to.Size()
	dst = slices.Grow(dst, size)[:size]
	if err := run(dtype.Buffer{Type: to, Bytes: dst}, dtype.Buffer{Type: from, Bytes: src}); err != nil {
		return nil, err
	}
	normalizeTo.Apply(dst)
	return dst, nil
}
