package zarrio

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

// A sinkAddress tells a worker where to write.
type sinkAddress struct {
	URL    string
	Ticket string // of the draft at that URL
}

// beginDraft claims a destination for an array whose objects can be numbered.
func beginDraft(ctx context.Context, st *blobstore.Store, m *metadata.Array) (*rechunk.Draft, error) {
	grid, err := chunkgrid.New(m.Shape(), m.Grid())
	if err != nil {
		return nil, err
	}
	if elementCount(grid.Counts()) > maxNumbers {
		return nil, fmt.Errorf("%w: %v chunks are past the limit of %d", gozarr.ErrTooLarge, grid.Counts(), maxNumbers)
	}
	return rechunk.BeginDraft(ctx, st, m)
}

// A sink is the unpublished array, as one worker process has it open.
type sink struct {
	draft   *rechunk.Draft
	array   *array.Array
	objects cells // its chunks, or its shards if it has any
}

var sinks perProcess[sink]

func (d sinkAddress) use(ctx context.Context, work func(sink) error) error {
	return sinks.use(ctx, d.Ticket, []Source{{URL: d.URL}}, d.open, work)
}

func (d sinkAddress) open(_ context.Context, stores []*blobstore.Store) (sink, error) {
	draft, err := rechunk.JoinDraft(stores[0], d.Ticket)
	if err != nil {
		return sink{}, err
	}
	a, err := draft.Array()
	if err != nil {
		return sink{}, err
	}
	return sink{draft: draft, array: a, objects: newCells(a.Grid(), a.Shape())}, nil
}

// write stores whole objects, unless the job is over: a duplicate may run at any time.
func (s sink) write(ctx context.Context, b Block) error {
	if published, err := s.draft.Check(ctx); published || err != nil {
		return err
	}
	return s.array.WriteBuffer(ctx, b.values, b.region.Selectors()...)
}

// check refuses a block of another data type, or one that reaches outside the array.
func (s sink) check(b Block) error {
	shape := s.array.Shape()
	if b.values.Type != s.array.Type() {
		return fmt.Errorf("%w: the block at %v is %s, but the array is %s", gozarr.ErrType, b.region.Start, b.values.Type, s.array.Type())
	}
	inside := len(b.region.Start) == len(shape)
	for axis := 0; inside && axis < len(shape); axis++ {
		inside = b.region.Shape[axis] <= shape[axis]-b.region.Start[axis]
	}
	if !inside {
		return fmt.Errorf("%w: a block of shape %v at %v, in an array of shape %v", gozarr.ErrBounds, b.region.Shape, b.region.Start, shape)
	}
	return nil
}
