package npy

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/wording"
)

const defaultWriteMemory = 64 << 20

// Append adds a file's values at the end of an array along an axis, and returns the index at
// which they start. A negative axis counts from the last. The data types must be equal, and the
// shapes too but for that axis. It grows the axis once for the whole file, so any number of
// appenders may run at once. It first calls [array.Array.Refresh], to check the stored shape.
//
// After an error, start is -1 if the array has not grown. Otherwise the range from start on is
// the caller's, and [Write] can fill it.
func Append(ctx context.Context, f *File, a *array.Array, axis int, opts ...Option) (start int, err error) {
	if err := a.Refresh(ctx); err != nil {
		return -1, err
	}
	if err := checkType(f, a); err != nil {
		return -1, err
	}
	shape := a.Shape()
	if axis < -len(shape) || axis >= len(shape) {
		return -1, fmt.Errorf("%w: cannot append along axis %d of shape %s", gozarr.ErrBounds, axis, wording.Shape(shape))
	}
	if axis < 0 {
		axis += len(shape)
	}
	want := slices.Clone(shape)
	if len(f.shape) == len(shape) {
		want[axis] = f.shape[axis]
	}
	if !slices.Equal(f.shape, want) {
		return -1, fmt.Errorf("%w: the file's shape %s does not continue the array's %s along axis %d",
			gozarr.ErrBounds, wording.Shape(f.shape), wording.Shape(shape), axis)
	}
	if start, err = a.Reserve(ctx, axis, want[axis]); err != nil {
		return -1, err
	}
	reserved := array.Region{Start: make([]int, len(want)), Shape: want}
	reserved.Start[axis] = start
	o := applyOptions(opts)
	err = write(ctx, f, a, reserved.Selectors(), o, nil)
	o.warnAbove(ctx, a.Store().Sub(a.Path()), a.Metadata())
	return start, err
}

// Write replaces a selection of an array with a file's values, where nil selects all of it. The
// data types must be equal, and the shapes too but for axes of length 1. After an error the
// selection may be partly written.
func Write(ctx context.Context, f *File, a *array.Array, sel []array.Selector, opts ...Option) error {
	if err := checkType(f, a); err != nil {
		return err
	}
	return write(ctx, f, a, sel, applyOptions(opts), nil)
}

func checkType(f *File, a *array.Array) error {
	if err := a.Supported(); err != nil {
		return err
	}
	if f.typ != a.Type() {
		return fmt.Errorf("%w: the file holds %s and the array %s; nothing is converted", gozarr.ErrType, f.typ, a.Type())
	}
	return nil
}

// squeezed drops the axes of length 1.
func squeezed(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(length int) bool { return length == 1 })
}

// write copies the file in boxes of whole chunks or shards, reading one box ahead. It runs
// check, if there is one, after each box.
func write(ctx context.Context, f *File, a *array.Array, sel []array.Selector, o options, check func(context.Context) error) error {
	picks, err := a.Resolve(sel...)
	if err != nil {
		return err
	}
	selection := boxes.Of(picks, a.Grid(), nil)
	whole := selection.Whole()
	if !slices.Equal(squeezed(whole.Shape), squeezed(f.shape)) {
		return fmt.Errorf("%w: the file's shape is %s and the selection's %s",
			gozarr.ErrBounds, wording.Shape(f.shape), wording.Shape(selection.InResult(whole).Shape))
	}

	type loaded struct {
		box    boxes.Box
		values dtype.Buffer
	}
	var memory [2]scratch
	load := func(ctx context.Context, box boxes.Box, slot int) (loaded, error) {
		values, err := f.readBox(ctx, &memory[slot], whole.Shape, box.Start, box.Shape)
		return loaded{box, values}, err
	}
	boxBytes := cmp.Or(o.maxMemory, defaultWriteMemory) / len(memory)
	size := boxes.Size{Least: selection.ChunkShape(), Room: boxBytes / f.typ.Size(), FirstAxisFirst: f.fortran}
	done, total := 0, whole.Count()*f.typ.Size()
	for next, err := range sched.Ahead(ctx, selection.Cut(whole, size), len(memory)-1, load) {
		if err == nil {
			err = a.WriteBuffer(ctx, next.values, boxes.Selectors(picks, next.box)...)
		}
		if err == nil && check != nil {
			err = check(ctx)
		}
		if err != nil {
			return err
		}
		done += len(next.values.Bytes)
		o.progress(int64(done), int64(total))
	}
	return nil
}
