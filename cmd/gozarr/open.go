package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/staging"
)

// onStore returns a RunE that calls f with the store that the first argument names.
func onStore(f func(context.Context, *blobstore.Store) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		st, err := blobstore.Open(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return errors.Join(f(cmd.Context(), st), st.Close())
	}
}

// openDestination opens a store for a new node. An address that ends in .zip, or goes on
// from there, is a new archive. Pass the outcome of the work through finish, which closes
// the store, and publishes an archive only after a success.
func openDestination(ctx context.Context, address string, overwrite bool) (st *blobstore.Store, finish func(error) error, err error) {
	archive, inside := findArchive(address)
	switch info, statErr := os.Stat(address); {
	case !archive && statErr == nil && !info.IsDir():
		err = fmt.Errorf("%w: the destination %s is a file, and not a folder or a .zip", gozarr.ErrInvalid, address)
	case !archive:
		st, err = blobstore.Open(ctx, address)
	case inside:
		// Overwriting one node must not take the rest of the archive with it.
		if st, err = blobstore.CreateZip(ctx, address); errors.Is(err, gozarr.ErrExists) {
			err = fmt.Errorf("%w: the destination is inside an archive that exists, which can only be replaced whole", gozarr.ErrReadOnly)
		}
	case overwrite:
		if err = checkZarrArchive(ctx, address); err == nil {
			st, err = blobstore.CreateZip(ctx, address, blobstore.WithOverwrite())
		}
	default:
		st, err = blobstore.CreateZip(ctx, address)
	}
	if err == nil {
		if err = staging.CheckBucketAbove(ctx, st, address); err != nil {
			err = errors.Join(err, st.Discard())
		}
	}
	return st, func(outcome error) error {
		if outcome != nil {
			return errors.Join(outcome, st.Discard())
		}
		return st.Close()
	}, err
}

// checkZarrArchive refuses an archive that has files but no Zarr metadata. One that is
// absent or damaged may be replaced.
func checkZarrArchive(ctx context.Context, address string) error {
	st, err := blobstore.Open(ctx, address)
	if errors.Is(err, gozarr.ErrNotFound) || errors.Is(err, gozarr.ErrCorrupt) {
		return nil
	} else if err != nil {
		return err
	}
	defer st.Close()
	var refusal error
	for entry, err := range st.List(ctx, "") {
		if err != nil || node.IsDocument(path.Base(entry.Key)) {
			return err
		}
		if refusal == nil {
			refusal = fmt.Errorf("%w: %s has no Zarr array or group but holds %q; refusing to replace it", gozarr.ErrExists, st.URL(), entry.Key)
		}
	}
	return refusal
}

func isArchive(address string) bool {
	archive, _ := findArchive(address)
	return archive
}

// findArchive reports whether an address leads to a zip archive, which need not exist, and
// whether it goes on inside it. A folder on disk is no archive, whatever its name.
func findArchive(address string) (archive, inside bool) {
	local := true
	if u, err := url.Parse(address); err == nil && strings.Contains(address, "://") {
		address, local = u.Path, u.Scheme == "file"
	}
	parts := strings.Split(path.Clean(filepath.ToSlash(address)), "/")
	for i, part := range parts {
		if !strings.EqualFold(path.Ext(part), ".zip") {
			continue
		}
		if info, err := os.Stat(strings.Join(parts[:i+1], "/")); !local || err != nil || !info.IsDir() {
			return true, i < len(parts)-1
		}
	}
	return false, false
}
