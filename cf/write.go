package cf

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
)

// Write stores physical values, in C order, in a variable or the part that the selectors pick. It
// packs them, rounding half to even, stores missing ones as the fill value, and counts times in the
// variable's units.
//
// A value that does not fit, or that would read as missing, gives [gozarr.ErrType], and then nothing
// is written. So does a fraction for integers that are not packed, and a time that would move by more
// than a millisecond. Otherwise the guarantees are those of [array.Write].
func Write[T Element](ctx context.Context, v *Variable, values []T, sel ...Selector) error {
	v, err := v.Select(ctx, sel...)
	if err != nil {
		return err
	}
	if len(values) != v.Len() {
		return v.fail(fmt.Errorf("%w: %d values for a selection of %d, of shape %v", gozarr.ErrBounds, len(values), v.Len(), v.Shape()))
	}
	stored, err := v.encode(ctx, DataOf(values))
	if err != nil {
		return v.fail(err)
	}
	defer v.forget()
	return v.array.WriteBuffer(ctx, stored, v.Indices()...)
}

// forget drops what has been kept of the values.
func (s *source) forget() {
	s.stored.attempt.Store(nil)
	s.dates.attempt.Store(nil)
	s.index.attempt.Store(nil)
}
