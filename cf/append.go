package cf

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf/internal/grow"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
)

// Appended says what an append did. A step is one index along the dimension.
type Appended struct {
	// Added counts the steps that were added, and Present those of the source that were there already.
	Added   int `json:"added"`
	Present int `json:"present"`
	// Len is the dimension's length afterwards.
	Len int `json:"length"`
	// Consolidated is the address of a group that had no consolidated metadata and has now, or "".
	// Whoever changes that group from now on must keep it up to date, as xarray does by default.
	Consolidated string `json:"consolidated,omitempty"`
}

// AppendProgress says how many bytes of values an append has checked or, after that, written.
type AppendProgress struct {
	Writing     bool
	Done, Total int
}

// An AppendOption changes how an append runs.
type AppendOption func(*appending)

// WithMaxMemory bounds the memory for values, though not below what one chunk or shard of the
// destination needs. Zero means 256 MiB.
func WithMaxMemory(bytes int) AppendOption { return func(a *appending) { a.maxMemory = bytes } }

// WithProgress calls report as the work goes on. Calls do not overlap.
func WithProgress(report func(AppendProgress)) AppendOption {
	return func(a *appending) { a.onProgress = report }
}

// WithWarnings calls report with each warning of an append that succeeds. Calls do not overlap.
func WithWarnings(report func(gozarr.Warning)) AppendOption {
	return func(a *appending) { a.onWarning = report }
}

// Append adds a dataset, or a [Dataset.Subset], to the end of the one at a path, along a dimension.
// Values are converted to the destination's packing and time units. Attributes stay as they are.
//
// The source must have every variable that has the dimension. Its other variables must equal the
// destination's. Its dates must follow the destination's; steps that are there already, with the same
// values, are passed over. All this is checked before anything is written. Coordinates that differ,
// and an overlap with other values, give [gozarr.ErrInvalid], and a value that does not fit [gozarr.ErrType].
//
// Readers of consolidated metadata see the old dataset or the new, whenever the process is killed.
// The same call finishes an interrupted append, and changes nothing after a finished one. While one
// is unfinished, a different one gives [gozarr.ErrConflict]: see [AbandonAppend].
func Append(ctx context.Context, st *blobstore.Store, path, dimension string, src *Dataset, opts ...AppendOption) (Appended, error) {
	return appendFrom(ctx, st, path, dimension, opts, func(*Dataset) (*Dataset, error) { return src, nil })
}

// AppendData is [Append] for values in memory, by variable name. Each has the variable's dimensions,
// and so many steps as its length implies. They are encoded as by [Write].
func AppendData(ctx context.Context, st *blobstore.Store, path, dimension string, data map[string]Data, opts ...AppendOption) (Appended, error) {
	return appendFrom(ctx, st, path, dimension, opts, func(dst *Dataset) (*Dataset, error) {
		scratch := blobstore.NewMemory()
		var sources []*source
		for _, name := range slices.Sorted(maps.Keys(data)) {
			v, err := dst.Variable(name)
			if err != nil {
				return nil, err
			}
			s, err := v.storeLike(ctx, scratch, dimension, data[name])
			if err != nil {
				return nil, v.fail(err)
			}
			sources = append(sources, s)
		}
		return &Dataset{sources: sources}, nil
	})
}

// AbandonAppend gives up the unfinished append at a path, so that a different one can run, and
// reports whether there was one. It is safe while that append is still running, which then fails.
// One that has written all its values is finished instead, and does not count.
func AbandonAppend(ctx context.Context, st *blobstore.Store, path string) (bool, error) {
	clean, err := node.Clean(path)
	var in intent.Intent
	if err == nil {
		_, err = node.Load(ctx, st, clean)
	}
	if err == nil {
		in, err = grow.Settle(ctx, st, clean, true)
	}
	if err != nil {
		return false, failure("abandon the append to", st, clean, err)
	}
	return in.State == intent.Abandoned, nil
}

// appending is one call of Append.
type appending struct {
	st        *blobstore.Store
	path      string
	dimension string
	sourceFor func(dst *Dataset) (*Dataset, error)

	maxMemory  int
	budget     array.Option
	onProgress func(AppendProgress)
	onWarning  func(gozarr.Warning)

	// begun is the plan of which this call has written some, if any.
	begun        *appendPlan
	consolidated string
}

func appendFrom(ctx context.Context, st *blobstore.Store, path, dimension string, opts []AppendOption, sourceFor func(*Dataset) (*Dataset, error)) (result Appended, err error) {
	a := &appending{st: st, dimension: dimension, sourceFor: sourceFor}
	for _, opt := range opts {
		opt(a)
	}
	if a.maxMemory <= 0 {
		a.maxMemory = 256 << 20
	}
	a.budget = array.WithBudget(array.NewBudget(array.Limits{Bytes: a.maxMemory / 2}))
	if a.path, err = node.Clean(path); err != nil {
		return result, err
	}
	// Each further attempt follows a step that another appender has taken.
	const attempts = 4
	for range attempts {
		result, err = a.attempt(ctx)
		if !errors.Is(err, intent.ErrMoved) && !errors.As(err, new(grow.Inconsistent)) {
			break
		}
	}
	if err != nil {
		return Appended{}, failure("append to", st, a.path, err)
	}
	return result, nil
}

func (a *appending) attempt(ctx context.Context) (Appended, error) {
	if _, err := grow.Settle(ctx, a.st, a.path, false); err != nil {
		return Appended{}, err
	}
	target, err := grow.Open(ctx, a.st, a.path)
	if err != nil {
		return Appended{}, err
	}
	defer target.Close()
	p, err := a.plan(ctx, target)
	switch {
	case err != nil:
	case p.added == 0:
		// The steps may be those of a twin that has yet to publish them.
		_, err = grow.Settle(ctx, a.st, a.path, false)
	case a.begun != nil:
		err = fmt.Errorf("%w: another process abandoned it", gozarr.ErrConflict)
	default:
		err = a.carryOut(ctx, target, p)
	}
	if err != nil {
		return Appended{}, err
	}
	for _, w := range p.warnings {
		if a.onWarning != nil {
			a.onWarning(w)
		}
	}
	result := Appended{Added: p.added, Present: p.present, Len: p.length + p.added, Consolidated: a.consolidated}
	if a.begun != nil {
		result.Added, result.Present = a.begun.added, a.begun.present
	}
	return result, nil
}

func (a *appending) carryOut(ctx context.Context, target *grow.Target, p *appendPlan) error {
	in, err := target.Claim(ctx, p.intent(), p.arrays)
	if err != nil {
		return err
	}
	a.begun = p
	if a.consolidated, err = target.Prepare(ctx, in); err != nil {
		return err
	}
	err = p.write(ctx, target.Guard(in))
	if errors.Is(err, gozarr.ErrType) || errors.Is(err, errSourceChanged) {
		// A codec refuses a value, or the values are gone. Left standing, the append could never be
		// finished, and would keep all others out.
		return errors.Join(err, target.Abandon(ctx, in))
	}
	if err != nil {
		return err
	}
	return target.Commit(ctx, in)
}
