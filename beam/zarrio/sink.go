package zarrio

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/metadata"
)

// A sinkAddress tells a worker where to write.
type sinkAddress struct {
	URL      string
	Run      string
	Metadata staging.Documents
}

// writeClaim stands where a copy's claim names its source.
const writeClaim = "the blocks of a pipeline"

func (d *sinkAddress) claim(ctx context.Context, st *blobstore.Store, m *metadata.Array) (err error) {
	a, err := array.FromMetadata(st, "", m)
	if err == nil {
		err = a.Supported()
	}
	if err != nil {
		return err
	}
	if shapes.Count(a.Grid().Counts()) > maxNumbers {
		return fmt.Errorf("%w: %v chunks are past the limit of %d", gozarr.ErrTooLarge, a.Grid().Counts(), maxNumbers)
	}
	if d.Metadata, err = staging.DocumentsOf(metadata.Node{Array: m}); err != nil {
		return err
	}
	state, err := staging.Inspect(ctx, st)
	if err != nil {
		return err
	}
	if state.Claim != nil || state.Occupied {
		published, err := staging.Published(ctx, st)
		if err != nil {
			return err
		}
		if published || state.Claim == nil || state.Claim.Source != writeClaim {
			return fmt.Errorf("%w: %s is not empty", gozarr.ErrExists, st.URL())
		}
		if err := staging.Clear(ctx, st, state); err != nil {
			return err
		}
	}
	// Unlike a copy, a write cannot share a run, for its blocks may be different ones.
	want := staging.Claim{Source: writeClaim, Plan: rand.Text()}
	claim, err := staging.Begin(ctx, st, want)
	if err == nil && claim.Plan != want.Plan {
		err = fmt.Errorf("%w: another job has begun to write %s", gozarr.ErrExists, st.URL())
	}
	d.Run = claim.Run
	return err
}

type sink struct {
	array *array.Array
	run   staging.Run
}

var sinks perProcess[sink]

func (d sinkAddress) use(ctx context.Context, work func(sink) error) error {
	return sinks.use(ctx, d.Run, []string{d.URL}, func(_ context.Context, stores []*blobstore.Store) (s sink, err error) {
		n, err := d.Metadata.Parse()
		if err != nil {
			return s, err
		}
		if s.array, err = array.FromMetadata(stores[0], "", n.Array, array.WithSoleWriter()); err != nil {
			return s, err
		}
		s.run, err = staging.Join(stores[0], d.Run)
		return s, err
	}, work)
}

// write stores whole objects, unless the job is over: a duplicate may run at any time.
func (s sink) write(ctx context.Context, b Block) error {
	if err := s.run.Check(ctx); err != nil {
		return s.run.Settle(ctx, err)
	}
	return s.array.WriteBuffer(ctx, b.values, b.region.Selectors()...)
}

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
