// Package ingest writes a .npy file into an array, in bounded memory and writing each
// chunk or shard once.
package ingest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/npy"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/tile"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

const defaultBoxBytes = 32 << 20

// A Source is a file to import.
type Source struct {
	File *npy.File
	// Path, if set, is where the file is on disk, so that overwriting can spare it.
	Path string
	// BoxBytes bounds each of the two boxes in memory, unless one chunk or shard is
	// larger. The default is 32 MiB.
	BoxBytes int
	// Progress, if set, is told of the bytes of each box that has been written.
	Progress func(bytes int64)
}

// Create makes a new array at the root of a store. It appears only when it is whole,
// and a failure leaves nothing. The spec's shape and type are the file's.
func (s Source) Create(ctx context.Context, st *blobstore.Store, spec array.Spec, overwrite bool) (*array.Array, error) {
	spec.Shape, spec.Type = s.File.Shape, s.File.Type
	m, err := spec.Metadata()
	if err != nil {
		return nil, err
	}
	batch, commit := st.Batch()
	a, err := array.FromMetadata(batch, "", m, array.WithSoleWriter())
	if err == nil {
		err = a.Supported()
	}
	if err != nil {
		return nil, err
	}
	folder := staging.LocalPath(st.URL())
	_, folderErr := os.Lstat(folder)
	if file, _ := filepath.Abs(s.Path); overwrite && s.Path != "" && staging.HoldsOnDisk(folder, file) {
		return nil, fmt.Errorf("%w: overwriting %s would delete the file %s", gozarr.ErrInvalid, st.URL(), s.Path)
	}
	run, err := claim(ctx, st, overwrite)
	if err != nil {
		return nil, err
	}

	// A run that another has overwritten stops at its next box, and publishes nothing.
	err = s.write(ctx, a, nil, run.CheckAlone)
	if err == nil {
		err = commit(ctx)
	}
	if err == nil {
		err = node.Publish(ctx, st, "", metadata.Node{Array: m})
	}
	if ctx = context.WithoutCancel(ctx); err != nil {
		err = errors.Join(err, abandon(ctx, st, run))
		if folderErr != nil {
			_ = syscall.Rmdir(folder) // fails, as it should, unless the import left it empty
		}
		return nil, err
	}
	if err := run.End(ctx); err != nil {
		return nil, fmt.Errorf("the array is whole, but tidying up failed: %w", err)
	}
	return array.FromMetadata(st, "", m)
}

// claim makes an empty destination this import's alone. The claim also shows that the
// chunks of an import that was killed are safe to overwrite.
func claim(ctx context.Context, st *blobstore.Store, overwrite bool) (staging.Run, error) {
	state, err := staging.Inspect(ctx, st)
	if err == nil && (state.Occupied || state.Claim != nil) {
		if overwrite {
			err = staging.Clear(ctx, st, state)
		} else {
			err = occupied(ctx, st, state)
		}
	}
	if err != nil {
		return staging.Run{}, err
	}
	ours := staging.Claim{Source: "a .npy file", Plan: rand.Text()}
	held, err := staging.Begin(ctx, st, ours)
	if err != nil {
		return staging.Run{}, err
	}
	if held.Plan != ours.Plan {
		return staging.Run{}, fmt.Errorf("%w: another import or copy is writing %s", gozarr.ErrExists, st.URL())
	}
	return staging.Join(st, held.Run)
}

// ErrNotZarr is the kind of [gozarr.ErrExists] that overwriting does not get past.
var ErrNotZarr = fmt.Errorf("%w", gozarr.ErrExists)

func occupied(ctx context.Context, st *blobstore.Store, state staging.State) error {
	published, err := staging.Published(ctx, st)
	switch {
	case err != nil:
		return err
	case published:
		return fmt.Errorf("%s %w", st.URL(), gozarr.ErrExists)
	case state.Claim != nil:
		return fmt.Errorf("%s %w: an import or a copy is writing it, or was killed", st.URL(), gozarr.ErrExists)
	}
	return fmt.Errorf("%s %w, and holds files but no array or group", st.URL(), ErrNotZarr)
}

// abandon deletes what a failed run wrote, unless the destination is no longer its own.
func abandon(ctx context.Context, st *blobstore.Store, run staging.Run) error {
	if err := run.CheckAlone(ctx); errors.Is(err, gozarr.ErrConflict) {
		return nil
	} else if err != nil {
		return err
	}
	if published, err := staging.Published(ctx, st); err != nil {
		return err
	} else if published {
		return run.End(ctx)
	}
	return node.Delete(ctx, st, "")
}

// Append grows an axis once for the whole file, and then writes there, so it is safe
// beside other appenders. Start is -1 unless the range was reserved.
func (s Source) Append(ctx context.Context, a *array.Array, axis int) (start int, err error) {
	if err := s.checkType(a); err != nil {
		return -1, err
	}
	shape := a.Shape()
	if axis < 0 || axis >= len(shape) {
		return -1, fmt.Errorf("%w: cannot append along axis %d of shape %s", gozarr.ErrBounds, axis, wording.Shape(shape))
	}
	want := slices.Clone(shape)
	if len(s.File.Shape) == len(shape) {
		want[axis] = s.File.Shape[axis]
	}
	if !slices.Equal(s.File.Shape, want) {
		return -1, fmt.Errorf("%w: the file's shape %s does not continue the array's %s along axis %d",
			gozarr.ErrBounds, wording.Shape(s.File.Shape), wording.Shape(shape), axis)
	}
	if start, err = a.Reserve(ctx, axis, want[axis]); err != nil {
		return -1, err
	}
	reserved := array.Region{Start: make([]int, len(want)), Shape: want}
	reserved.Start[axis] = start
	return start, s.write(ctx, a, reserved.Selectors(), nil)
}

// Write replaces a selection, whose shape must be the file's but for axes of length 1.
func (s Source) Write(ctx context.Context, a *array.Array, sel ...array.Selector) error {
	if err := s.checkType(a); err != nil {
		return err
	}
	return s.write(ctx, a, sel, nil)
}

func (s Source) checkType(a *array.Array) error {
	if err := a.Supported(); err != nil {
		return err
	}
	if s.File.Type != a.Type() {
		return fmt.Errorf("%w: the file holds %s and the array %s; nothing is converted", gozarr.ErrType, s.File.Type, a.Type())
	}
	return nil
}

func squeezed(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(length int) bool { return length == 1 })
}

// write runs check, if there is one, after each box.
func (s Source) write(ctx context.Context, a *array.Array, sel []array.Selector, check func(context.Context) error) error {
	view, err := tile.Select(a, sel...)
	if err != nil {
		return err
	}
	lengths := view.Lengths()
	if !slices.Equal(squeezed(lengths), squeezed(s.File.Shape)) {
		return fmt.Errorf("%w: the file's shape is %s and the selection's %s", gozarr.ErrBounds, wording.Shape(s.File.Shape), wording.Shape(view.Shape()))
	}
	if s.BoxBytes == 0 {
		s.BoxBytes = defaultBoxBytes
	}
	type loaded struct {
		box    array.Region
		values dtype.Buffer
	}
	var scratch [2]npy.Scratch
	load := func(ctx context.Context, box array.Region, slot int) (loaded, error) {
		values, err := s.File.ReadBox(ctx, &scratch[slot], lengths, box.Start, box.Shape)
		return loaded{box, values}, err
	}
	for next, err := range sched.Ahead(ctx, view.ForWriting(s.BoxBytes, s.File.Fortran).Boxes(), len(scratch)-1, load) {
		if err == nil {
			err = a.WriteBuffer(ctx, next.values, view.Selectors(next.box)...)
		}
		if err == nil && check != nil {
			err = check(ctx)
		}
		if err != nil {
			return err
		}
		if s.Progress != nil {
			s.Progress(int64(shapes.Count(next.box.Shape) * s.File.Type.Size()))
		}
	}
	return nil
}
