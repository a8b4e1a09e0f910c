package array

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// Resize changes the shape, but not the number of axes. Growing changes only the
// metadata. Shrinking first clears the elements that it cuts off, so that they read as
// fill if the array grows again; no other writer may be using the array meanwhile.
//
// If another writer has grown the array past shape since the handle's snapshot,
// nothing is cut, and the error wraps [gozarr.ErrConflict].
func (a *Array) Resize(ctx context.Context, shape []int) error {
	return a.wrap("resize", a.resize(ctx, slices.Clone(shape)))
}

func (a *Array) resize(ctx context.Context, shape []int) error {
	if err := a.beforeWrite(ctx); err != nil {
		return err
	}
	seen := a.view()
	if len(shape) != len(seen.shape) {
		return fmt.Errorf("%w: shape %v for an array with %d axes", gozarr.ErrInvalid, shape, len(seen.shape))
	}
	if _, err := seen.meta.WithShape(shape); err != nil {
		return err
	}
	checkUnseen := func(stored []int) error {
		unseen := len(stored) != len(shape)
		for axis := 0; !unseen && axis < len(stored); axis++ {
			unseen = stored[axis] > max(shape[axis], seen.shape[axis])
		}
		if unseen {
			return fmt.Errorf("%w: another writer changed the shape from %v to %v, and %v would cut its data",
				gozarr.ErrConflict, seen.shape, stored, shape)
		}
		return nil
	}
	shrinks := !slices.EqualFunc(shape, seen.shape, func(new, old int) bool { return new >= old })
	if shrinks {
		if err := a.refresh(ctx); err != nil {
			return err
		}
		v, err := a.viewForWriting(ctx)
		if err == nil {
			err = checkUnseen(v.shape)
		}
		if err == nil {
			err = a.clearOutside(ctx, v, shape)
		}
		if err != nil {
			return err
		}
	}
	_, err := a.update(ctx, func(m *metadata.Array) (*metadata.Array, error) {
		if err := checkUnseen(m.Shape()); err != nil {
			return nil, err
		}
		if shrinks && a.opts.guard != nil {
			if err := a.opts.guard(ctx); err != nil {
				return nil, err
			}
		}
		return m.WithShape(shape)
	})
	return err
}

// clearOutside deletes the objects that lie outside shape, and fills the outer part of
// those that straddle its edge.
func (a *Array) clearOutside(ctx context.Context, v *view, shape []int) error {
	selections, err := a.objectsCut(ctx, v, shape)
	if err != nil {
		return err
	}
	fill := dtype.NewBuffer(v.typ, []int{1})
	fill.Fill(v.fill)
	w := &writing{a: a, v: v, clearing: true}
	for _, sel := range selections {
		err := w.run(ctx, fill, make([]int, len(shape)), sel, func(ctx context.Context, o storedObject, t *chunkio.Task, _ int) error {
			return w.clear(ctx, o, t, shape)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// kept returns how many of a chunk's elements along an axis survive a new shape, and
// whether any that the array now has do not.
func (v *view) kept(axis, coord int, shape []int) (n int, cut bool) {
	start, length := v.grid.Extent(axis, coord)
	return max(shape[axis]-start, 0), shape[axis] < v.shape[axis] && shape[axis]-start < length
}

// clear removes from an object the elements that lie outside shape.
func (w *writing) clear(ctx context.Context, o storedObject, t *chunkio.Task, shape []int) error {
	for axis, coord := range t.Coords {
		if kept, cut := w.v.kept(axis, coord, shape); cut && kept == 0 {
			t.Selection = slices.Clone(o.chain.All)
			return w.storeReady(ctx, o, t, func([]byte) (chunkio.Encoded, error) { return chunkio.Encoded{}, nil })
		}
	}
	for axis, coord := range t.Coords {
		if kept, cut := w.v.kept(axis, coord, shape); cut {
			t.Selection = slices.Clone(o.chain.All)
			t.Selection[axis] = chunkgrid.Strided(kept, 1, t.Shape[axis]-kept)
			if err := w.write(ctx, o, t, 0); err != nil {
				return err
			}
		}
	}
	return nil
}

// objectsCut returns selections that between them touch, once, each object that may lose
// elements to a new shape.
func (a *Array) objectsCut(ctx context.Context, v *view, shape []int) (slabs []chunkgrid.Selection, _ error) {
	all, _ := resolve(v.shape, nil) // An empty selection is always valid.
	total := 0
	for axis, length := range shape {
		if length < v.shape[axis] {
			slab, _ := all.spans()
			slab[axis] = chunkgrid.Strided(length, 1, v.shape[axis]-length)
			slabs, total = append(slabs, slab), shapes.Add(total, v.grid.Split(slab).Len())
			all[axis].Len, _ = v.grid.Extent(axis, v.grid.Locate(axis, length)) // Later slabs leave these objects out.
		}
	}
	// Past this many, the array is likely sparse, or listing costs little beside deleting.
	const worthListing = 1024
	if total <= worthListing {
		return slabs, nil
	}
	var corners []int
	for entry, err := range a.store.List(ctx, a.path) {
		if errors.Is(err, gozarr.ErrUnsupported) {
			return slabs, nil
		} else if err != nil {
			return nil, err
		}
		coords, ok := v.objects.Parse(entry.Key)
		if !ok || !v.grid.Contains(coords) {
			continue
		}
		corner, anyCut := make([]int, len(coords)), false
		for axis, coord := range coords {
			corner[axis], _ = v.grid.Extent(axis, coord)
			_, cut := v.kept(axis, coord, shape)
			anyCut = anyCut || cut
		}
		if anyCut {
			corners = append(corners, corner...)
		}
	}
	return []chunkgrid.Selection{{chunkgrid.Listed(len(shape), corners)}}, nil
}
