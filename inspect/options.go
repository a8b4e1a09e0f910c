package inspect

import (
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// An Option changes how a function of this package works. One that does not concern the
// function it is given to has no effect. The callbacks of one call never run at the same time.
type Option func(*options)

type options struct {
	arrayOptions []array.Option
	progress     func(done, total int64) // nil if nobody is watching
	strict       bool
	maxMissing   int
	onFinding    func(Finding)
	attributes   bool
	onDifference func(Difference)
	mask         mask
}

const defaultMaxMissing = 20

func applyOptions(opts []Option) options {
	o := options{maxMissing: defaultMaxMissing}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// WithArrayOptions applies options to every array that [Verify] or [Diff] opens. Verify uses no cache.
func WithArrayOptions(opts ...array.Option) Option {
	return func(o *options) { o.arrayOptions = slices.Concat(o.arrayOptions, opts) }
}

// WithProgress calls report as the work goes on. [Diff] and [Summarize] count bytes of values
// before compression. [Verify] counts stored objects, and lists the store once more to learn
// their total.
func WithProgress(report func(done, total int64)) Option {
	return func(o *options) { o.progress = report }
}

// WithStrict makes missing chunks, stray objects and what xarray refuses fatal to [Verify].
func WithStrict() Option { return func(o *options) { o.strict = true } }

// WithMaxMissing sets how many missing chunks of each array [Verify] names. One more finding
// stands for the rest. The default is 20.
func WithMaxMissing(n int) Option { return func(o *options) { o.maxMissing = max(n, 0) } }

// WithFindings makes [Verify] pass each finding to report at once, in no particular order, and
// keep none in the [Report].
func WithFindings(report func(Finding)) Option { return func(o *options) { o.onFinding = report } }

// WithAttributes makes [Diff] compare attributes and dimension names too, and every file in a
// group that is not hidden, such as a README.
func WithAttributes() Option { return func(o *options) { o.attributes = true } }

// WithDifferences makes [Diff] pass each difference to report at once, and keep none in the
// [Comparison].
func WithDifferences(report func(Difference)) Option {
	return func(o *options) { o.onDifference = report }
}

// WithMask makes [Summarize] leave out some values, such as those of [NoDataValues]. They must
// have the array's data type, and are matched bit for bit.
func WithMask(values ...dtype.Value) Option {
	return func(o *options) { o.mask = slices.Concat(o.mask, values) }
}

// A meter adds up the work that is done, for the callback of [WithProgress].
type meter struct {
	report      func(done, total int64)
	done, total int
}

func (m *meter) add(n int) {
	m.done = shapes.Add(m.done, n)
	if m.report != nil {
		m.report(int64(m.done), int64(m.total))
	}
}
