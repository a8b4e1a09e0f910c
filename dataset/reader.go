package dataset

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dataset/internal/order"
)

// Reader reads a view's rows as values of R, a struct or [Row]. It is safe for concurrent
// use if its transforms are.
type Reader[R any] struct {
	view       *View
	binding    rowBinding
	transforms []func(*R, *rand.Rand) error
}

// NewReader checks R against the dataset's columns, and returns a reader of those that R names.
//
// The transforms are applied to each row in order, and may change it in place. Their random
// numbers depend only on the row's index, and in a [Loader] on its seed and epoch as well,
// so that augmented rows are the same after a resume.
func NewReader[R any](v *View, transforms ...func(row *R, random *rand.Rand) error) (*Reader[R], error) {
	s := v.dataset.snapshot
	for i, transform := range transforms {
		if transform == nil { // A loader would panic on a goroutine of its own.
			return nil, s.wrap("read", fmt.Errorf("%w: transform %d is nil", gozarr.ErrInvalid, i))
		}
	}
	binding, err := bindRow(reflect.TypeFor[R](), s.manifest.Schema, reading)
	if err != nil {
		return nil, s.wrap("read", err)
	}
	if binding.fields == nil {
		binding.columns = v.mapColumns()
	}
	return &Reader[R]{v, binding, slices.Clone(transforms)}, nil
}

// Row reads the row at an index of the view.
func (r *Reader[R]) Row(ctx context.Context, index int) (row R, err error) {
	rows, err := r.Rows(ctx, []int{index})
	if err != nil {
		return row, err
	}
	return rows[0], nil
}

// Rows reads rows in the order asked, repeats included. They are fetched in stored order,
// each chunk once. An empty request does no I/O.
func (r *Reader[R]) Rows(ctx context.Context, indices []int) ([]R, error) {
	stacks, err := r.view.readStored(ctx, r.binding.columns, indices)
	if err == nil {
		err = r.view.resolve(ctx, r.binding.columns, stacks)
	}
	if err != nil {
		return nil, err
	}
	return r.rows(stacks, indices, 0)
}

// RowsAt is Rows by address.
func (r *Reader[R]) RowsAt(ctx context.Context, addresses ...Address) ([]R, error) {
	indices := make([]int, len(addresses))
	for i, at := range addresses {
		var err error
		if indices[i], err = r.view.Index(at); err != nil {
			return nil, r.view.dataset.snapshot.wrap("read", err)
		}
	}
	return r.Rows(ctx, indices)
}

func (r *Reader[R]) rows(stacks []Stack, indices []int, key uint64) ([]R, error) {
	rows := make([]R, len(indices))
	if err := r.binding.decode(reflect.ValueOf(rows), stacks); err != nil {
		return nil, r.view.dataset.snapshot.wrap("read", err)
	}
	var source rand.PCG
	random := rand.New(&source)
	for i, index := range indices {
		source.Seed(order.Key(key, uint64(index)), key)
		for step, transform := range r.transforms {
			if err := transform(&rows[i], random); err != nil {
				return nil, fmt.Errorf("transform %d of row %d: %w", step, index, err)
			}
		}
	}
	return rows, nil
}

// Source is what a [Loader] reads: a [*View], or a [*Reader] with its transforms.
type Source interface {
	feed(b batchBinding) (feed, error)
}

// feed is a source that is bound to a batch type.
type feed struct {
	view    *View
	columns columns
	// fill sets a batch from one stack for each column. key seeds the transforms.
	fill func(batch reflect.Value, stacks []Stack, indices []int, key uint64) error
}

func (v *View) feed(b batchBinding) (feed, error) { return v.directFeed(b, v.mapColumns()) }

// directFeed hands the columns to the batch as they were decoded. cs is for a Batch.
func (v *View) directFeed(b batchBinding, cs columns) (_ feed, err error) {
	if b.fields != nil {
		cs, err = b.columns(v.dataset.snapshot.manifest.Schema)
	}
	return feed{v, cs, func(batch reflect.Value, stacks []Stack, indices []int, _ uint64) error {
		return b.decode(batch, len(indices), cs, stacks)
	}}, err
}

func (r *Reader[R]) feed(b batchBinding) (_ feed, err error) {
	if len(r.transforms) == 0 {
		return r.view.directFeed(b, r.binding.columns)
	}
	if r.binding.fields != nil {
		err = b.checkRows(r.binding)
	}
	return feed{r.view, r.binding.columns, func(batch reflect.Value, stacks []Stack, indices []int, key uint64) error {
		rows, err := r.rows(stacks, indices, key)
		if err != nil {
			return err
		}
		samples, err := r.binding.encode(reflect.ValueOf(rows))
		if err != nil {
			return err
		}
		return b.collate(batch, len(rows), samples, r.binding.columns)
	}}, err
}
