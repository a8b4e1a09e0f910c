package dataset

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"reflect"
	"runtime"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dataset/internal/order"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// Shuffle is the order in which a [Loader] takes rows.
type Shuffle string

// The orders that a loader knows.
const (
	// NoShuffle keeps the view's order.
	NoShuffle Shuffle = ""
	// FullShuffle permutes all the rows, in constant memory.
	FullShuffle Shuffle = "full"
	// BlockShuffle permutes blocks of neighbouring rows, and then the rows within windows of a
	// few blocks. A window is read at once, and each rank has windows of its own, so a chunk
	// that lies within one block is read once in an epoch. It suits remote stores.
	BlockShuffle Shuffle = "block"
)

const (
	maxRanks     = 1 << 20
	maxBatchSize = 1 << 30
	// maxWindowRows bounds a window's list of indices at 1 GiB.
	maxWindowRows = 1 << 27

	windowBytes     = 64 << 20
	maxWindowBlocks = 16
)

// LoaderSpec configures a [Loader]. Every rank must use the same one, but for Rank and Workers.
type LoaderSpec struct {
	BatchSize int // rows for one rank; required
	Shuffle   Shuffle
	Seed      uint64
	Epoch     int // the first

	Rank  int // from 0
	Ranks int // the default is 1

	// DropRemainder leaves out an epoch's last rows unless they give every rank a full batch.
	// Without it the last two batches may be smaller.
	DropRemainder bool

	// Workers is how many batches are prepared ahead, at once. It has no effect on their
	// contents. The default is the number of cores, from 2 to 8.
	Workers int

	// BlockRows and WindowBlocks shape a [BlockShuffle], which holds two or three windows in
	// memory. By default a block is what the dataset recommends, a few megabytes at most
	// unless chunks are larger, and a window is 2 to 16 blocks, of about 64 MiB at most.
	BlockRows, WindowBlocks int
}

// Loader delivers one rank's share of a view as batches of type B, a struct or [Batch].
//
// The order depends only on the selected rows, the shuffle, the seed and the epoch. In each
// epoch every rank gets the same number of batches, and every row goes to exactly one rank,
// but for [Loader.Remainder] rows.
type Loader[B any] struct {
	feed feed
	spec LoaderSpec

	mu        sync.Mutex
	state     savedState
	iterating bool
}

// NewLoader checks B against the source. Without transforms, a struct picks the columns that
// are read, and they are decoded straight into its fields.
func NewLoader[B any](source Source, spec LoaderSpec) (*Loader[B], error) {
	if source == nil {
		return nil, fmt.Errorf("new loader: %w: the source is nil", gozarr.ErrInvalid)
	}
	binding, err := newBatchBinding(reflect.TypeFor[B]())
	if err != nil {
		return nil, fmt.Errorf("new loader: %w", err)
	}
	l := new(Loader[B])
	if l.feed, err = source.feed(binding); err == nil {
		l.spec, err = spec.complete(l.feed.view)
	}
	if err != nil {
		return nil, fmt.Errorf("new loader: %w", err)
	}
	l.state = newState(l.feed.view, l.spec)
	return l, nil
}

// complete checks the spec, and fills in its defaults.
func (s LoaderSpec) complete(v *View) (LoaderSpec, error) {
	s.Ranks = cmp.Or(s.Ranks, 1)
	s.Workers = cmp.Or(s.Workers, min(max(runtime.GOMAXPROCS(0), 2), 8))
	if m := v.dataset.snapshot.manifest; s.Shuffle == BlockShuffle {
		s.BlockRows = cmp.Or(s.BlockRows, m.BlockRows)
		blocks := windowBytes / shapes.Mul(max(s.BlockRows, 1), m.Schema.rowBytes())
		s.WindowBlocks = cmp.Or(s.WindowBlocks, min(max(blocks, 2), maxWindowBlocks))
	}
	invalid := func(format string, args ...any) (LoaderSpec, error) {
		return s, fmt.Errorf("%w: %s", gozarr.ErrInvalid, fmt.Sprintf(format, args...))
	}
	switch {
	case !s.stage().valid():
		return invalid("BatchSize is %d and Ranks is %d; they must be from 1 to %d and to %d", s.BatchSize, s.Ranks, maxBatchSize, maxRanks)
	case s.Rank < 0 || s.Rank >= s.Ranks:
		return invalid("Rank is %d, and there are %d ranks", s.Rank, s.Ranks)
	case s.Shuffle != NoShuffle && s.Shuffle != FullShuffle && s.Shuffle != BlockShuffle:
		return invalid("unknown Shuffle %q", s.Shuffle)
	case s.Workers < 0 || s.Epoch < 0 || s.BlockRows < 0 || s.WindowBlocks < 0:
		return invalid("Workers, Epoch, BlockRows and WindowBlocks cannot be negative")
	case s.Shuffle != BlockShuffle && s.BlockRows+s.WindowBlocks != 0:
		return invalid("BlockRows and WindowBlocks need BlockShuffle")
	case s.BlockRows > maxLength || min(shapes.Mul(s.BlockRows, s.WindowBlocks), v.Len()) > maxWindowRows:
		return s, fmt.Errorf("%w: a window is %d blocks of %d rows, and the limit is %d rows; lower BlockRows or WindowBlocks", gozarr.ErrTooLarge, s.WindowBlocks, s.BlockRows, maxWindowRows)
	case s.stage().plan([]order.Span{{To: v.Len()}}, s.Shuffle).Steps() == 0:
		return invalid("the %d selected rows are too few to give each of %d ranks a batch", v.Len(), s.Ranks)
	}
	return s, nil
}

// Epoch returns the epoch that Batches continues.
func (l *Loader[B]) Epoch() int { return l.State().Epoch() }

// Len returns the number of batches that each rank has yet to get in this epoch.
func (l *Loader[B]) Len() int {
	plan, done := l.plan(l.State().saved)
	return plan.Steps() - done
}

// Remainder returns the number of this epoch's rows that no rank gets. With DropRemainder that
// is fewer than Ranks × BatchSize. Otherwise it is 0, unless there cannot be a row for each
// rank's last batch: with a BatchSize of 1, or after resuming with fewer rows left than ranks.
func (l *Loader[B]) Remainder() int {
	plan, _ := l.plan(l.State().saved)
	return plan.Remainder()
}

// Batches yields the rest of the current epoch, and then moves the loader on to the next.
// Each batch is the caller's to keep. After an error or a break, calling it again goes on with
// the first batch that was not yielded. Only one iteration may run at a time.
func (l *Loader[B]) Batches(ctx context.Context) iter.Seq2[B, error] {
	return func(yield func(B, error) bool) {
		var none B
		if err := l.begin(); err != nil {
			yield(none, err)
			return
		}
		defer l.update(func() { l.iterating = false })
		state := l.State().saved
		plan, done := l.plan(state)
		e := epoch{l.feed, l.spec, plan, order.Key(l.spec.Seed, uint64(state.Epoch))}
		prepare := func(ctx context.Context, t task, _ int) (batch B, err error) {
			err = e.fill(ctx, reflect.ValueOf(&batch).Elem(), t)
			return batch, err
		}
		for batch, err := range sched.Ahead(ctx, e.tasks(ctx, done), l.spec.Workers, prepare) {
			if err == nil {
				// Batches that were prepared before a Close are not to be delivered after it.
				err = e.view.dataset.reads(ctx, func(context.Context) error { return nil })
			}
			if err != nil {
				yield(none, err)
				return
			}
			l.update(func() { l.state.count(l.spec.stage()) })
			if !yield(batch, nil) {
				return
			}
		}
		l.update(func() { l.state.Epoch, l.state.Stages = l.state.Epoch+1, nil })
	}
}

var errIterating = fmt.Errorf("%w: the loader's Batches is still running", gozarr.ErrInvalid)

func (l *Loader[B]) begin() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.iterating {
		return errIterating
	}
	l.iterating = true
	return nil
}

func (l *Loader[B]) update(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
}

// plan returns this loader's plan for a valid state's epoch, and how many of its steps are done.
func (l *Loader[B]) plan(s savedState) (order.Plan, int) {
	current, earlier := l.spec.stage(), s.Stages
	if n := len(earlier); n > 0 && earlier[n-1].dividesAs(current) {
		current, earlier = earlier[n-1], earlier[:n-1]
	}
	left, _ := replay(earlier, l.feed.view.Len(), l.spec.Shuffle)
	return current.plan(left, l.spec.Shuffle), current.Batches
}
