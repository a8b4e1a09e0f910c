package codec

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/zfp"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
)

// zfpCodec is what the zfp codecs share. They differ in how much of zfp's header they store.
type zfpCodec struct {
	base
	stored zfp.Type // what the elements were promoted to
	// open finds the field and the mode of a stored chunk.
	open func(src []byte) (zfp.Stream, error)
}

// zfpFilter is the codec in a v2 array, where it gives the elements' bytes.
type zfpFilter struct{ *zfpCodec }

// newZFPCodec returns a codec that reads a full header.
func newZFPCodec(in Spec) (*zfpCodec, error) {
	stored, ok := zfpTypeOf(in.Type)
	switch {
	case !ok:
		return nil, fmt.Errorf("%w data type %s", gozarr.ErrUnsupported, in.Type)
	case in.Serialized && !in.Exact:
		return nil, fmt.Errorf("%w: it follows a codec that does not give elements", gozarr.ErrUnsupported)
	case in.Serialized && in.Order == dtype.BigEndian && in.Type.HasByteOrder():
		return nil, fmt.Errorf("%w: zfp has no big-endian %s", gozarr.ErrUnsupported, in.Type)
	}
	c := &zfpCodec{base: base{in: in, out: in}, stored: stored, open: zfp.Parse}
	// A block is stored whole even if most of it lies outside the chunk. A v2 filter hides the
	// chunk's shape, so there each four values may be a block of 256.
	padded := shapes.Mul(zfp.Field{Shape: in.Shape}.Blocks(), 1<<(2*min(len(in.Shape), zfp.MaxDims)))
	if in.Serialized && len(in.Shape) == 1 {
		padded = shapes.Mul(padded, 64)
	}
	// No mode needs more than 9 bytes a value, but a fixed rate may be set to waste some.
	c.out.Serialized, c.out.Exact, c.out.MaxBytes = true, false, shapes.Add(shapes.Mul(padded, 16), 1<<20)
	return c, nil
}

// bound returns the codec in the form that its place in the chain needs.
func (c *zfpCodec) bound() Codec {
	if c.in.Serialized {
		return zfpFilter{c}
	}
	return c
}

func (c *zfpCodec) Serialize([]byte, dtype.Buffer) ([]byte, error) { return nil, errOnlyDecodes }
func (c zfpFilter) Encode(_, _ []byte) ([]byte, error)             { return nil, errOnlyDecodes }

func (c zfpFilter) Decode(dst, src []byte) ([]byte, error) {
	if c.in.MaxBytes != c.in.decodedBytes() {
		return nil, corruptf("the chunk's elements take %d bytes, want %d", c.in.decodedBytes(), c.in.MaxBytes)
	}
	dst = slices.Grow(dst, c.in.MaxBytes)[:c.in.MaxBytes]
	return dst, c.Deserialize(dtype.Buffer{Type: c.in.Type, Bytes: dst}, src)
}

func (c *zfpCodec) Deserialize(dst dtype.Buffer, src []byte) error {
	switch err := c.decode(dst, src); {
	case err == nil, errors.Is(err, gozarr.ErrUnsupported):
		return err
	case errors.Is(err, errors.ErrUnsupported):
		return fmt.Errorf("%w: %v", gozarr.ErrUnsupported, err)
	default:
		return corruptf("%v", err)
	}
}

func (c *zfpCodec) decode(dst dtype.Buffer, src []byte) error {
	stream, err := c.open(src)
	if err != nil {
		return err
	}
	if !c.matches(stream.Field) {
		return fmt.Errorf("the header declares %s of shape %v, but the chunk is %s of shape %v", stream.Type, stream.Shape, c.in.Type, c.in.Shape)
	}
	if err := stream.CheckLength(); err != nil {
		return err
	}
	promoted := dst.Bytes
	if c.in.Type.Size() < c.stored.Size() {
		promoted = pool.Get(dst.Len() * c.stored.Size())
		defer pool.Put(promoted)
	}
	if err := stream.Decode(promoted); err != nil {
		return err
	}
	demote(dst, promoted, stream.Mode)
	return nil
}

// matches reports whether a field can be the chunk. Writers may flatten a chunk, or add or drop axes of length 1.
func (c *zfpCodec) matches(field zfp.Field) bool {
	// numcodecs' bitround hands on the bits of its floats as integers.
	viewed := c.in.bitRounded && field.Type.Size() == c.in.Type.Size() && (field.Type == zfp.Int32 || field.Type == zfp.Int64)
	sameElements := slices.Equal(c.in.Shape, field.Shape) || mergesInto(c.in.Shape, field.Shape) || mergesInto(field.Shape, c.in.Shape)
	return sameElements && (field.Type == c.stored || viewed)
}

// mergesInto reports whether merging neighbouring axes of one shape can give the other.
func mergesInto(fine, coarse []int) bool {
	for _, want := range coarse {
		length := 1
		for ; length < want && len(fine) > 0; fine = fine[1:] {
			length = shapes.Mul(length, fine[0])
		}
		if length != want {
			return false
		}
	}
	return shapes.Count(fine) == 1
}

// zfpTypeOf returns the type that zfp stores elements as.
func zfpTypeOf(t dtype.Type) (_ zfp.Type, ok bool) {
	switch {
	case t == dtype.Float64:
		return zfp.Float64, true
	case numeric.Format(t) != nil:
		return zfp.Float32, true
	case t.Size() == 8:
		return zfp.Int64, numeric.IsInteger(t) || numeric.IsTime(t)
	}
	return zfp.Int32, numeric.IsInteger(t)
}

// demote undoes the promotion of elements to one of zfp's types, by the rules of the registered
// codec. If the types have the same size, promoted is the memory of dst.
func demote(dst dtype.Buffer, promoted []byte, mode zfp.Mode) {
	size, format := dst.Type.Size(), numeric.Format(dst.Type)
	switch {
	case size < 4 && format != nil:
		for i := range dst.Len() {
			nearest, _ := format.Encode(float64(math.Float32frombits(uint32(numeric.Load(promoted, 4, i)))))
			numeric.Store(dst.Bytes, size, i, nearest)
		}
	case size < 4: // An integer is centred on zero, and shifted to just below the sign bit.
		values := numeric.RangeOf(dst.Type)
		half, offset := int32(1)<<(values.Bits-1), int32(0)
		if !values.Signed {
			offset = half
		}
		for i := range dst.Len() {
			centred := int32(numeric.Load(promoted, 4, i)) >> (31 - values.Bits)
			numeric.Store(dst.Bytes, size, i, uint64(min(max(centred, -half), half-1)+offset))
		}
	case dst.Type.Kind() == dtype.KindUint && !mode.IsReversible():
		// The specification has no rule for these. zarrs stores them as signed, clamped at the top, so a
		// negative one is zero with an error. In the reversible mode it can only be a large one's own bits.
		for i := range dst.Len() {
			if numeric.Load(dst.Bytes, size, i)>>(8*size-1) != 0 {
				numeric.Store(dst.Bytes, size, i, 0)
			}
		}
	}
}
