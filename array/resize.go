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
	objects, err := a.objectsCut(ctx, v, shape)
	if err != nil {
		return err
	}
	fill := dtype.NewBuffer(v.typ, []int{1})
	fill.Fill(v.fill)
	w := &writing{a: a, v: v, clearing: true}
	return w.run(ctx, fill, make([]int, len(shape)), len(objects), func(ctx context.Context, t *chunkio.Task, i int) error {
		t.Part = chunkgrid.Part{Coords: objects[i], Shape: v.extents(objects[i])}
		return w.clear(ctx, t, shape)
	})
}

// kept returns how many of a chunk's elements along an axis survive a new shape, and
// whether any that the array now has do not.
func (v *view) kept(axis, coord int, shape []int) (n int, cut bool) {
	start, length := v.grid.Extent(axis, coord)
	return max(shape[axis]-start, 0), shape[axis] < v.shape[axis] && shape[axis]-start < length
}

// clear removes from the task's object the elements that lie outside shape.
func (w *writing) clear(ctx context.Context, t *chunkio.Task, shape []int) error {
	chain, err := w.a.chain(w.v, t.Shape)
	if err != nil {
		return err
	}
	for axis, coord := range t.Coords {
		if kept, cut := w.v.kept(axis, coord, shape); cut && kept == 0 {
			t.Selection = slices.Clone(chain.All)
			nothing := func([]byte) (chunkio.Encoded, error) { return chunkio.Encoded{}, nil }
			if w.a.opts.guard != nil { // The deletion is then a compare-and-swap, which reads the object.
				return w.holdAndStore(ctx, chain, t, nothing)
			}
			return w.storeObject(ctx, chain, t, nothing)
		}
	}
	for axis, coord := range t.Coords {
		if kept, cut := w.v.kept(axis, coord, shape); cut {
			t.Selection = slices.Clone(chain.All)
			t.Selection[axis] = chunkgrid.Strided(kept, 1, t.Shape[axis]-kept)
			if err := w.writeObject(ctx, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// objectsCut returns the coordinates of the objects that may lose elements to a new shape.
func (a *Array) objectsCut(ctx context.Context, v *view, shape []int) ([][]int, error) {
	// Each shrinking axis cuts a box of the grid. The boxes are made disjoint.
	var boxes []Region
	total, counts := 0, v.grid.Counts()
	for axis, length := range shape {
		if length < v.shape[axis] {
			first := v.grid.Locate(axis, length)
			box := Region{make([]int, len(shape)), slices.Clone(counts)}
			box.Start[axis], box.Shape[axis] = first, counts[axis]-first
			boxes, total = append(boxes, box), shapes.Add(total, shapes.Count(box.Shape))
			counts[axis] = first
		}
	}
	// Past this many, the array is likely sparse, or listing costs little beside deleting.
	const worthListing = 1024
	if total > worthListing {
		objects, err := a.listCut(ctx, v, shape)
		if !errors.Is(err, gozarr.ErrUnsupported) {
			return objects, err
		}
	}
	var objects [][]int
	for _, box := range boxes {
		index := make([]int, len(shape))
		for more := shapes.Count(box.Shape) > 0; more; more = shapes.Next(index, box.Shape) {
			coords := slices.Clone(index)
			for axis, start := range box.Start {
				coords[axis] += start
			}
			objects = append(objects, coords)
		}
	}
	return objects, nil
}

func (a *Array) listCut(ctx context.Context, v *view, shape []int) (objects [][]int, err error) {
	for entry, err := range a.store.List(ctx, a.path) {
		if err != nil {
			return nil, err
		}
		coords, ok := v.objects.Parse(entry.Key)
		if !ok || !v.grid.Contains(coords) {
			continue
		}
		for axis, coord := range coords {
			if _, cut := v.kept(axis, coord, shape); cut {
				objects = append(objects, coords)
				break
			}
		}
	}
	return objects, nil
}
