package npy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"slices"
	"syscall"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// Import makes a new array from a file, at the root of a store. The spec's Shape and Type are
// replaced by the file's. With [array.AutoCompression], the compression is that of
// [File.ChooseCompression].
//
// Use [blobstore.Store.Sub] for a place further down. Inside a hierarchy, whose root is found as
// package rechunk finds it, the array gets the groups that are missing above it. If the spec has
// no Format, it also gets the hierarchy's, provided that can express it.
//
// The array appears only when it is whole, and a failure leaves nothing behind. If the store
// holds anything, or another import or copy is writing there, the error is [gozarr.ErrExists].
func Import(ctx context.Context, f *File, st *blobstore.Store, spec array.Spec, opts ...Option) (*array.Array, error) {
	o := applyOptions(opts)
	spec.Shape, spec.Type = f.Shape(), f.typ
	if spec.Format == 2 && node.InRepository(st) {
		return nil, node.ErrV2InRepository
	}
	spec, err := inFormatAbove(ctx, st, spec)
	if err == nil && spec.Compression == array.AutoCompression {
		spec.Compression, err = f.ChooseCompression(ctx, spec)
	}
	if err != nil {
		return nil, err
	}
	m, err := spec.Metadata()
	if err != nil {
		return nil, err
	}
	err = create(ctx, f, st, m, o)
	if errors.Is(err, gozarr.ErrExists) && !errors.Is(err, errNotZarr) && !o.overwrite {
		return nil, fmt.Errorf("%w; %s replaces it", err, wording.OverwriteImport)
	} else if err != nil {
		return nil, err
	}
	o.warnAbove(ctx, st, m)
	return array.FromMetadata(st, "", m, o.arrayOptions...)
}

// inFormatAbove gives a spec without a format that of the hierarchy that a store lies in.
func inFormatAbove(ctx context.Context, st *blobstore.Store, spec array.Spec) (_ array.Spec, err error) {
	if spec.Format != 0 {
		return spec, nil
	}
	trial := spec
	if trial.Compression == array.AutoCompression {
		trial.Compression = ""
	}
	if trial.Format, err = staging.FormatAbove(ctx, st); err != nil {
		return spec, err
	}
	if _, err := trial.Metadata(); err == nil {
		spec.Format = trial.Format
	}
	return spec, nil
}

// warnAbove warns of the groups above a store that do not show the array at its root.
func (o options) warnAbove(ctx context.Context, st *blobstore.Store, m *metadata.Array) {
	if o.warn == nil {
		return
	}
	warnings, _ := staging.WarningsAbove(ctx, st, metadata.Node{Array: m}, false) // It fails only if cancelled.
	for _, w := range warnings {
		o.warn(w)
	}
}

// create claims the destination, writes the chunks, and publishes the metadata last.
func create(ctx context.Context, f *File, st *blobstore.Store, m *metadata.Array, o options) error {
	batch, commit := st.Batch()
	a, err := array.FromMetadata(batch, "", m, append(slices.Clip(o.arrayOptions), array.WithSoleWriter())...)
	if err == nil {
		err = a.Supported()
	}
	if err != nil {
		return err
	}
	folder := address.LocalPath(st.URL())
	_, statErr := os.Lstat(folder)
	folderIsNew := statErr != nil
	if o.overwrite && f.path != "" && staging.HoldsOnDisk(folder, f.path) {
		return fmt.Errorf("%w: overwriting %s would delete the file %s", gozarr.ErrInvalid, st.URL(), f.path)
	}
	run, err := claim(ctx, st, o.overwrite)
	if err != nil {
		return err
	}

	// A run that another has overwritten stops at its next box, and publishes nothing.
	err = write(ctx, f, a, nil, o, run.CheckAlone)
	if err == nil {
		err = commit(ctx)
	}
	if err == nil {
		err = staging.CreateGroupsAbove(ctx, st, m.Format(), o.warn)
	}
	if err == nil {
		err = node.Publish(ctx, st, "", metadata.Node{Array: m})
	}
	ctx = context.WithoutCancel(ctx)
	if err != nil {
		err = errors.Join(err, abandon(ctx, st, run))
		if folderIsNew {
			_ = syscall.Rmdir(folder) // This fails, as it should, unless the import left it empty.
		}
		return err
	}
	if err := run.End(ctx); err != nil {
		return fmt.Errorf("the array is whole, but tidying up failed: %w", err)
	}
	return nil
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

// errNotZarr is the kind of [gozarr.ErrExists] that overwriting does not get past.
var errNotZarr = fmt.Errorf("%w", gozarr.ErrExists)

// occupied returns the error that says what is in the way of an import.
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
	return fmt.Errorf("%s %w, and holds files but no array or group", st.URL(), errNotZarr)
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
