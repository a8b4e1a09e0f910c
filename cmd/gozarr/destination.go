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

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/staging"
)

// A destination is the address of a new node. One that leads to a .zip or an .ozx, or through
// the adapter "zip:", is a new archive.
type destination struct {
	address.Pipeline
	archive bool
	named   bool // the archive has an archive's name
	inside  bool // the node is not the archive's root
	// change is the commit to make, if the address is that of a branch.
	change *change
}

// parseDestination also gives the layout the Zarr format that the address names.
func parseDestination(text string, layout *layoutFlags) (destination, error) {
	p, err := address.Parse(text)
	if err != nil {
		return destination{}, fmt.Errorf("the destination: %w", err)
	}
	if p.Format != 0 {
		if layout.format != 0 && layout.format != p.Format {
			return destination{}, usagef("--zarr-format is %d, but the destination says zarr%d", layout.format, p.Format)
		}
		layout.format = p.Format
	}
	d := destination{Pipeline: p}
	if r, _ := parseRepoAddress(text); r.adapted {
		if layout.format == 2 {
			return d, node.ErrV2InRepository
		}
		return d, nil
	}
	rootPath, _, local := address.Local(p.Root)
	if u, err := url.Parse(p.Root); !local && err == nil {
		rootPath = u.Path
	}
	rootPath = filepath.ToSlash(rootPath)
	switch {
	case len(p.Adapters) == 0:
		d.archive, d.inside = findArchive(path.Join(rootPath, p.Node), local)
		d.named = d.archive
	case p.Adapters[0].Name == "zip":
		d.archive, d.named = true, address.IsArchive(path.Base(rootPath))
		d.inside = strings.Trim(p.Adapters[0].Text, "/") != "" || p.Node != "" || len(p.Adapters) > 1
	}
	return d, nil
}

// findArchive reports whether a clean path leads to a zip archive, which need not exist, and
// whether it goes on inside it. A folder on disk is no archive, whatever its name.
func findArchive(p string, local bool) (archive, inside bool) {
	parts := strings.Split(p, "/")
	for i, part := range parts {
		if !address.IsArchive(part) {
			continue
		}
		if info, err := os.Stat(strings.Join(parts[:i+1], "/")); !local || err != nil || !info.IsDir() {
			return true, i < len(parts)-1
		}
	}
	return false, false
}

// open returns the destination's store. Pass the outcome of the work through finish, which
// closes the store, and publishes an archive or makes a commit only after a success.
//
// A 403 never reads as missing here, or a destination that is in use could pass for empty.
func (d *destination) open(ctx context.Context, overwrite bool) (st *blobstore.Store, finish func(error) error, err error) {
	if d.change != nil {
		return d.change.store, func(outcome error) error { return d.change.finish(ctx, outcome) }, nil
	}
	if err := node.CheckAddressSpelling(ctx, d.Pipeline); err != nil {
		return nil, nil, err
	}
	// The format is that of the new node, and an old one of either format may be overwritten.
	place := d.Place()
	switch {
	case !d.archive && d.isFile():
		err = fmt.Errorf("%w: the destination %s is a file, and not a folder, a .zip or an .ozx", gozarr.ErrInvalid, d.Root)
	case !d.archive:
		st, err = blobstore.Open(ctx, place)
	case d.inside:
		// Overwriting one node must not take the rest of the archive with it.
		if st, err = blobstore.CreateZip(ctx, place); errors.Is(err, gozarr.ErrExists) {
			err = fmt.Errorf("%w: the destination is inside an archive that exists, which can only be replaced whole", gozarr.ErrReadOnly)
		}
	case overwrite:
		if err = d.checkReplaceable(ctx); err == nil {
			st, err = blobstore.CreateZip(ctx, place, blobstore.WithOverwrite())
		}
	default:
		st, err = blobstore.CreateZip(ctx, place)
	}
	// In a bucket, only the attempt shows that the name is a folder's.
	if d.archive && len(d.Adapters) == 0 && errors.Is(err, gozarr.ErrInvalid) {
		if folder, openErr := blobstore.Open(ctx, place); openErr == nil {
			st, err, d.archive = folder, nil, false
		}
	}
	if err == nil {
		if err = staging.CheckBucketAbove(ctx, st, d.Root); err != nil {
			err = errors.Join(err, st.Discard())
		}
	}
	return st, func(outcome error) error {
		if outcome != nil {
			return errors.Join(outcome, st.Discard())
		}
		return st.Close()
	}, withoutFlagAdvice(err)
}

func (d *destination) isFile() bool {
	info, err := os.Stat(d.Root)
	return err == nil && !info.IsDir() && len(d.Adapters) == 0
}

// checkReplaceable refuses an archive that has files but no Zarr metadata, and a file that is
// an archive neither by name nor by content. One that is absent or damaged may be replaced.
func (d *destination) checkReplaceable(ctx context.Context) error {
	st, err := blobstore.Open(ctx, d.Place())
	if other, ok := errors.AsType[address.NotStoreError](err); ok {
		if d.named {
			return nil
		}
		return fmt.Errorf("%w: %s is %s; refusing to replace it", gozarr.ErrExists, other.Name, other.Kind)
	}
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
