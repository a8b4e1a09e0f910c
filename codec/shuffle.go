package codec

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/shuffle"
)

func init() {
	register("numcodecs.shuffle", newShuffle, Traits{Kind: BytesToBytes, Lossless: true})
}

// shuffleCodec groups the bytes of elements by rank. Bytes after the last whole
// element stay in place, as in HDF5; numcodecs refuses them, so none are written.
type shuffleCodec struct {
	base
	size int
}

func newShuffle(s *settings, in Spec) (Codec, error) {
	size := 4 // numcodecs' default; in v3, zarr-python puts the data type's size in its place
	if in.Format == 3 && !in.Type.Variable() {
		size = in.Type.Size()
	}
	size, err := s.needed("elementsize", size, math.MinInt32, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	if size == 0 && in.Format == 2 && in.Type.Size() > 1 {
		return nil, fmt.Errorf("%w: elementsize 0 has two meanings; set it to %d if netCDF wrote the array, or to 1 if numcodecs did; "+
			"if the store is read-only, do that in a plain copy, which decodes nothing",
			gozarr.ErrUnsupported, in.Type.Size())
	}
	size = max(size, 1)
	if in.Exact && in.MaxBytes%size != 0 {
		s.complain("elementsize %d does not divide a chunk's %d bytes", size, in.MaxBytes)
	}
	out := in
	if in.Format == 2 && in.Exact { // A compressor that follows must not take the planes for elements.
		out.Shape, out.Type, out.Fill = []int{in.MaxBytes}, dtype.Uint8, dtype.Uint8.Zero()
	}
	return &shuffleCodec{base{in, out, s.finish()}, size}, nil
}

func (c *shuffleCodec) Encode(dst, src []byte) ([]byte, error) {
	if len(src)%c.size != 0 {
		return nil, invalidf("elementsize %d does not divide %d bytes", c.size, len(src))
	}
	dst = slices.Grow(dst, len(src))[:len(src)]
	shuffle.Bytes(dst, src, c.size)
	return dst, nil
}

func (c *shuffleCodec) Decode(dst, src []byte) ([]byte, error) {
	if len(src) > c.in.MaxBytes {
		return nil, tooManyBytes(c.in)
	}
	dst = slices.Grow(dst, len(src))[:len(src)]
	shuffle.UndoBytes(dst, src, c.size)
	return dst, nil
}
