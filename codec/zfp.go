package codec

import (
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
	in     Spec
	stored zfp.Type // what the elements were promoted to
	// open finds the field and the mode of a stored chunk.
	open func(src []byte) (zfp.Stream, error)
	// minBytes is the length of a chunk if the configuration pads its blocks.
	minBytes int
}

// newZFPCodec returns a codec that reads a full header.
func newZFPCodec(in Spec) (*zfpCodec, error) {
	stored, ok := zfpTypeOf(in.Type)
	switch {
	case !ok:
		return nil, fmt.Errorf("%w data type %s", gozarr.ErrUnsupported, in.Type)
	case in.Serialized && in.Order == dtype.BigEndian && in.Type.HasByteOrder():
		return nil, fmt.Errorf("%w: zfp has no big-endian %s", gozarr.ErrUnsupported, in.Type)
	}
	return &zfpCodec{in: in, stored: stored, open: zfp.Parse}, nil
}

func (c *zfpCodec) bind() (Codec, error) {
	in := c.in
	// A block is stored whole even if most of it lies outside the chunk. No mode needs more than
	// 9 bytes a value, but a fixed rate may be set to waste some.
	blockBytes := 16 << (2 * min(len(in.Shape), zfp.MaxDims))
	maxBytes := shapes.Mul(zfp.Field{Shape: in.Shape}.Blocks(), blockBytes)
	if in.Serialized && len(in.Shape) == 1 {
		// A v2 filter hides the chunk's shape, so each four values may be a block of 256. That is
		// allowed for only up to a point, since a compressor around this codec may fill the bound.
		maxBytes = max(maxBytes, min(shapes.Mul(maxBytes, 64), 64<<20))
	}
	d := decoder{decode: c.decode, maxBytes: shapes.Add(max(maxBytes, c.minBytes), 1<<20)}
	if in.Type.Size() < c.stored.Size() {
		d.workspace = shapes.Mul(shapes.Count(in.Shape), c.stored.Size())
	}
	return d.bind(in)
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
