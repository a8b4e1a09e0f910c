package codec

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

var (
	errOnlyDecodes = fmt.Errorf("%w: it can only decode", gozarr.ErrUnsupported)
	errNoElements  = fmt.Errorf("%w: it follows a codec that does not give elements", gozarr.ErrUnsupported)
	errOrderF      = fmt.Errorf("%w: in order F, zarr-python reads the elements in other places than it wrote them", gozarr.ErrUnsupported)
)

// A decoder describes an array-to-bytes codec that cannot encode. Its builder fills one in and calls bind.
type decoder struct {
	// decode writes every element of dst. An error that wraps no sentinel reports damage.
	decode func(dst dtype.Buffer, src []byte) error
	// maxBytes bounds a stored chunk. If exact is set, each has that length.
	maxBytes int
	exact    bool
	// workspace is the memory that decode takes besides dst and src, if that grows with the chunk.
	workspace int
}

// bind returns the codec in the form that its place in the chain needs: a [Serializer], or a
// [BytesCodec] if the elements are bytes already, as they always are in v2.
func (d decoder) bind(in Spec) (Codec, error) {
	out := in
	out.Serialized, out.Exact, out.MaxBytes = true, d.exact, d.maxBytes
	out.workspace = shapes.Add(in.workspace, d.workspace)
	switch {
	case !in.Serialized:
		return &decodingSerializer{base{in: in, out: out}, d}, nil
	case !in.Exact:
		return nil, errNoElements
	}
	return &decodingFilter{base{in: in, out: out}, d}, nil
}

// run calls decode, and gives its error a sentinel.
func (d decoder) run(dst dtype.Buffer, src []byte) error {
	switch err := d.decode(dst, src); {
	case errors.Is(err, gozarr.ErrCorrupt), errors.Is(err, gozarr.ErrUnsupported), errors.Is(err, gozarr.ErrTooLarge):
		return err
	case errors.Is(err, errors.ErrUnsupported):
		return fmt.Errorf("%w: %v", gozarr.ErrUnsupported, err)
	default:
		return asCorrupt(err)
	}
}

type decodingSerializer struct {
	base
	decoder
}

func (c *decodingSerializer) Serialize([]byte, dtype.Buffer) ([]byte, error) {
	return nil, errOnlyDecodes
}

func (c *decodingSerializer) Deserialize(dst dtype.Buffer, src []byte) error { return c.run(dst, src) }

type decodingFilter struct {
	base
	decoder
}

func (c *decodingFilter) Encode(_, _ []byte) ([]byte, error) { return nil, errOnlyDecodes }

func (c *decodingFilter) Decode(dst, src []byte) ([]byte, error) {
	if c.in.MaxBytes != c.in.decodedBytes() {
		return nil, corruptf("the chunk's elements take %d bytes, want %d", c.in.decodedBytes(), c.in.MaxBytes)
	}
	dst = slices.Grow(dst, c.in.MaxBytes)[:c.in.MaxBytes]
	return dst, c.run(dtype.Buffer{Type: c.in.Type, Bytes: dst}, src)
}

// checkOrderC refuses v2's order F for a codec that sees a chunk's axes. With one long axis it is order C.
func checkOrderC(in Spec) error {
	if in.Format == 2 && in.transposed && !slices.Contains(in.Shape, shapes.Count(in.Shape)) {
		return errOrderF
	}
	return nil
}
