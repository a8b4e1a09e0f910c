package npy

import (
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
)

// An Option changes how values are moved. One that does not concern the function it is given
// to has no effect.
type Option func(*options)

type options struct {
	overwrite    bool
	maxMemory    int
	arrayOptions []array.Option
	progress     func(done, total int64)
	warn         func(gozarr.Warning) // nil if nobody is listening
}

func applyOptions(opts []Option) options {
	var o options
	for _, opt := range opts {
		opt(&o)
	}
	if o.progress == nil {
		o.progress = func(_, _ int64) {}
	}
	return o
}

// WithOverwrite makes [Import] first delete the array, the group or the unfinished import at
// the destination. A folder that holds anything else, or the file itself, is still refused.
func WithOverwrite() Option { return func(o *options) { o.overwrite = true } }

// WithArrayOptions applies options to the array that [Import] creates.
func WithArrayOptions(opts ...array.Option) Option {
	return func(o *options) { o.arrayOptions = slices.Concat(o.arrayOptions, opts) }
}

// WithMaxMemory bounds the values that are on their way between the file and the array, in
// bytes. Half is read while the other half is written. For [Import], [Append] and [Write] the
// default is 64 MiB, and each half holds at least one chunk or shard. [Export] by default takes
// what the chunks need, up to 128 MiB. The array's [array.Budget] bounds the chunks that are
// being encoded or decoded.
func WithMaxMemory(bytes int) Option { return func(o *options) { o.maxMemory = max(bytes, 0) } }

// WithProgress calls report as values are moved, with their bytes before compression. Calls do
// not overlap.
func WithProgress(report func(done, total int64)) Option {
	return func(o *options) { o.progress = report }
}

// WithWarnings makes [Import] and [Append] call report with each warning about the groups above
// the array, such as one that needs consolidating again.
func WithWarnings(report func(gozarr.Warning)) Option { return func(o *options) { o.warn = report } }
