package npy

import (
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

// ExportStream is [Export] for values that are not in an array. The pieces hold them in C order, and
// must all have type t. Strings and bytes of variable length are ranged over twice.
func ExportStream(w io.Writer, t dtype.Type, shape []int, pieces iter.Seq2[dtype.Buffer, error]) error {
	if slices.ContainsFunc(shape, func(length int) bool { return length < 0 }) {
		return fmt.Errorf("%w: shape %s has a negative length", gozarr.ErrInvalid, wording.Shape(shape))
	}
	return writeFile(w, t, shape, func(yield func(dtype.Buffer, error) bool) {
		count := 0
		for piece, err := range pieces {
			if err == nil && piece.Type != t {
				err = fmt.Errorf("%w: a piece of %s for a file of %s", gozarr.ErrType, piece.Type, t)
			}
			if !yield(piece, err) || err != nil {
				return
			}
			count += piece.Len()
		}
		if count != shapes.Count(shape) {
			yield(dtype.Buffer{}, fmt.Errorf("%w: %d values for shape %s", gozarr.ErrBounds, count, wording.Shape(shape)))
		}
	})
}
