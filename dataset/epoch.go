package dataset

import (
	"context"
	"iter"
	"reflect"

	"github.com/gozarr/gozarr/dataset/internal/order"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/sched"
)

// epoch prepares one rank's batches of one epoch.
type epoch struct {
	feed
	spec LoaderSpec
	plan order.Plan
	key  uint64
}

// task is one batch to prepare. In a block shuffle its samples are in memory already.
type task struct {
	indices []int
	samples [][]dtype.Buffer // by column
	err     error
}

func (e epoch) fill(ctx context.Context, batch reflect.Value, t task) error {
	stacks, err := e.stacks(ctx, t)
	if err != nil {
		return err
	}
	if err := e.view.resolve(ctx, e.columns, stacks); err != nil {
		return err
	}
	return e.feed.fill(batch, stacks, t.indices, e.key)
}

func (e epoch) stacks(ctx context.Context, t task) (stacks []Stack, err error) {
	if t.err != nil {
		return nil, t.err
	}
	if t.samples == nil {
		return e.view.readStored(ctx, e.columns, t.indices)
	}
	stacks = make([]Stack, len(e.columns))
	for i, c := range e.columns {
		if stacks[i], err = stackOf(t.samples[i], c.stored().IsRagged()); err != nil {
			return nil, err
		}
	}
	return stacks, nil
}

// tasks yields the batches from a step on.
func (e epoch) tasks(ctx context.Context, from int) iter.Seq[task] {
	if e.spec.Shuffle == BlockShuffle {
		return e.blockTasks(ctx, from)
	}
	indexAt := func(position int) int { return position }
	if e.spec.Shuffle == FullShuffle {
		indexAt = order.NewPermutation(e.view.Len(), e.key).At
	}
	return func(yield func(task) bool) {
		for step := from; step < e.plan.Steps(); step++ {
			indices := make([]int, 0, e.plan.Size(step, e.spec.Rank))
			for _, positions := range e.plan.Batch(step, e.spec.Rank) {
				for position := positions.From; position < positions.To; position++ {
					indices = append(indices, indexAt(position))
				}
			}
			if !yield(task{indices: indices}) {
				return
			}
		}
	}
}

// window is the rows of one window that go to this rank, in their order.
type window struct {
	indices []int
	stacks  []Stack
}

// blockTasks cuts batches out of windows, reading the next window meanwhile.
func (e epoch) blockTasks(ctx context.Context, step int) iter.Seq[task] {
	read := func(ctx context.Context, indices []int, _ int) (window, error) {
		stacks, err := e.view.readStored(ctx, e.columns, indices)
		return window{indices, stacks}, err
	}
	return func(yield func(task) bool) {
		var next task
		for w, err := range sched.Ahead(ctx, e.windows(step), 1, read) {
			if err != nil {
				yield(task{err: err})
				return
			}
			for i, index := range w.indices {
				if next.samples == nil {
					next.samples = make([][]dtype.Buffer, len(e.columns))
				}
				next.indices = append(next.indices, index)
				for column, stack := range w.stacks {
					from, to := stack.bounds(i)
					next.samples[column] = append(next.samples[column], elementsOf(stack.Values, from, to, stack.shape(i)))
				}
				if len(next.indices) < e.plan.Size(step, e.spec.Rank) {
					continue
				}
				if !yield(next) {
					return
				}
				next, step = task{}, step+1
			}
		}
	}
}

// windows yields the indices of this rank's rows from a step on, a window at a time.
func (e epoch) windows(step int) iter.Seq[[]int] {
	var spans []order.Span
	for _, s := range e.view.stretches() {
		spans = append(spans, order.Span{From: s.from, To: s.to})
	}
	blocks := order.NewBlocks(spans, e.spec.BlockRows, e.spec.WindowBlocks, e.key)
	return func(yield func([]int) bool) {
		for _, positions := range e.plan.Rest(step, e.spec.Rank) {
			for positions.Len() > 0 {
				indices := blocks.Window(positions)
				if !yield(indices) {
					return
				}
				positions.From += len(indices)
			}
		}
	}
}
