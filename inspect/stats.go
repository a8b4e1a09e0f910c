package inspect

import (
	"context"
	"fmt"
	"math"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/internal/wording"
)

// Stats summarises values as NumPy's nanmin, nanmax, nanmean and nanstd would in
// higher precision.
type Stats struct {
	// Count is the number of selected values, of which NaN are NaN or NaT, Infinite are
	// infinities, and Masked were left out by [WithMask].
	Count, NaN, Infinite, Masked int64
	// Min and Max are exact, in the array's data type. They are the zero Value if every value
	// is NaN or masked. [dtype.As] gives them as Go values.
	Min, Max dtype.Value
	// Mean and Std are NaN if every value is NaN or masked, and for times. Std is the
	// population's standard deviation.
	Mean, Std float64
}

// Summarize reads a selection of an array once, where nil selects all of it. The array must hold
// booleans, real numbers or times. Values are taken as stored: the fill value counts, and no
// attribute scales them. See [SummarizeDecoded].
func Summarize(ctx context.Context, a *array.Array, sel []array.Selector, opts ...Option) (Stats, error) {
	return summarizeWith(ctx, a, sel, applyOptions(opts), newSummary)
}

// summarizeWith adds a selection to the summary that start gives for the array's data type.
func summarizeWith(ctx context.Context, a *array.Array, sel []array.Selector, o options, start func(dtype.Type) (summary, error)) (Stats, error) {
	s, err := selectFrom(a, sel)
	if err != nil {
		return Stats{}, err
	}
	if whole := s.Whole(); whole.Count() == math.MaxInt {
		return Stats{}, fmt.Errorf("%w: shape %s has more values than the limit of %d; select less",
			gozarr.ErrTooLarge, wording.Shape(s.InResult(whole).Shape), math.MaxInt-1)
	}
	summary, err := start(a.Type())
	if err != nil {
		return Stats{}, err
	}
	for _, v := range o.mask {
		if v.Type() != a.Type() {
			return Stats{}, fmt.Errorf("%w: a mask of %s for an array of %s", gozarr.ErrType, v.Type(), a.Type())
		}
	}
	masked, err := addAll(ctx, summary, s, o)
	if err != nil {
		return Stats{}, err
	}
	stats, err := summary.result(a.Type())
	stats.Count, stats.Masked = stats.Count+masked, masked
	return stats, err
}

// A summary gathers the statistics of one kind of number.
type summary interface {
	add(dtype.Buffer) error
	// repeat adds one element n times.
	repeat(one dtype.Buffer, n int) error
	result(dtype.Type) (Stats, error)
}

func newSummary(t dtype.Type) (summary, error) {
	nothing := Stats{Mean: math.NaN(), Std: math.NaN()}
	switch t.Kind() {
	case dtype.KindFloat:
		return &floatSummary{Stats: nothing, low: math.Inf(1), high: math.Inf(-1)}, nil
	case dtype.KindUint:
		return &integerSummary{Stats: nothing, wide: dtype.Uint64, low: math.MaxUint64}, nil
	case dtype.KindBool, dtype.KindInt:
		return &integerSummary{Stats: nothing, wide: dtype.Int64, flip: 1 << 63, low: math.MaxUint64}, nil
	case dtype.KindDateTime, dtype.KindTimeDelta:
		return &integerSummary{Stats: nothing, wide: t, time: true, flip: 1 << 63, low: math.MaxUint64}, nil
	}
	return nil, fmt.Errorf("%w: the array holds %s, and not real numbers or times", gozarr.ErrType, t)
}

// addAll adds a source's values to a summary, and returns how many the mask left out.
func addAll(ctx context.Context, summary summary, s source, o options) (masked int64, _ error) {
	meter := meter{report: o.progress, total: s.bytes(s.Whole())}
	// The absent tiles are added as one, at the end.
	var fill dtype.Buffer
	fills := 0
	for t, err := range scan(ctx, s.wholeChunks(scanBoxBytes), s) {
		if err != nil {
			return 0, err
		}
		if kept := o.mask.remove(t.values[0]); t.absent && kept.Len() > 0 {
			fill, fills = kept, fills+t.Count()
		} else {
			masked += int64(t.Count() - kept.Len())
			if err := summary.add(kept); err != nil {
				return 0, err
			}
		}
		meter.add(s.bytes(t.Box))
	}
	if fills == 0 {
		return masked, nil
	}
	return masked, summary.repeat(fill, fills)
}

// blockLength elements are widened at a time, which fit the processor's first cache.
const blockLength = 2048

// widen converts values a block at a time to a 64-bit type whose Go type is T.
func widen[T float64 | uint64](values dtype.Buffer, wide dtype.Type, block []T, visit func(block []T)) error {
	for from := 0; from < values.Len(); from += len(block) {
		part := block[:min(len(block), values.Len()-from)]
		if err := dtype.Convert(dtype.Buffer{Type: wide, Bytes: unsafecast.Bytes(part)}, values.Slice(from, from+len(part))); err != nil {
			return err
		}
		visit(part)
	}
	return nil
}

// narrow turns a value that was widened back into the array's type.
func narrow[T float64 | uint64](v T, wide, t dtype.Type) (dtype.Value, error) {
	one := dtype.NewBuffer(t, nil)
	err := dtype.Convert(one, dtype.Buffer{Type: wide, Bytes: unsafecast.Bytes([]T{v})})
	return one.At(0), err
}
