package blobstore

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node/address"
)

// A candidate is a folder of an address, which may be a repository or a set.
type candidate struct {
	folder  *Store
	down    string // the path from it to the address
	adapter string // "" unless it is known to be one

	repoSought bool
	repo       []byte                // its repo file, if that was read whole
	unanswered atomic.Pointer[error] // the failure of a request that left the question open
}

// search returns the nearest folder of an address that is a repository or a set, or nil.
// The caller closes that folder.
func search(ctx context.Context, root *Store, setSeen bool) (found *candidate, _ error) {
	var all []*candidate
	for folder, down := root, ""; folder != nil; {
		all = append(all, &candidate{folder: folder, down: down})
		above, name := folder.Parent()
		folder, down = above, path.Join(name, down)
	}
	defer func() {
		for _, c := range all {
			if c != found {
				_ = c.folder.Close()
			}
		}
	}()
	if root.remote && !setSeen {
		for _, c := range likeliest(all) {
			if c.hasRepoFile(ctx) {
				c.adapter = icechunkAdapter
				return c, nil
			}
			if err := c.unanswered.Load(); err != nil {
				return nil, *err
			}
		}
	}
	var looking sync.WaitGroup
	for _, c := range all {
		looking.Go(func() { c.identify(ctx, setSeen) })
	}
	looking.Wait()
	for _, c := range all {
		if c.adapter != "" {
			return c, nil
		}
		if err := c.unanswered.Load(); err != nil {
			return nil, *err
		}
	}
	return nil, ctx.Err()
}

// likeliest returns the folders that are worth a request of their own before all are looked at.
func likeliest(all []*candidate) []*candidate {
	if i := slices.IndexFunc(all, func(c *candidate) bool { return address.IsRepository(c.folder.dir()) }); i >= 0 {
		return all[i : i+1]
	}
	return all[:min(len(all), 2)]
}

// identify sets the adapter, if the folder needs one.
func (c *candidate) identify(ctx context.Context, setSeen bool) {
	// Consolidated metadata can be long, and is mostly that of plain Zarr.
	zmetadataLimit := int64(1 << 20)
	if setSeen || !c.folder.remote {
		zmetadataLimit = jsondoc.MaxBytes
	}
	var spec1, spec2, set bool
	var looking sync.WaitGroup
	looking.Go(func() { spec2 = !c.repoSought && c.hasRepoFile(ctx) })
	looking.Go(func() {
		ref, err := c.read(ctx, address.MainBranchFile, address.HeadSize)
		spec1 = address.Identify(ref) == address.JSON && bytes.Contains(ref, []byte(`"snapshot"`)) || err == nil && c.startsWithMagic(ctx, firstSnapshot)
	})
	looking.Go(func() {
		zmetadata, err := c.read(ctx, ".zmetadata", zmetadataLimit)
		set = address.IsParquetSet(zmetadata) || err == nil && c.isDamagedSet(ctx, zmetadata)
	})
	looking.Wait()
	switch {
	case spec1 || spec2:
		c.adapter = icechunkAdapter
	case set:
		c.adapter = kerchunkAdapter
	}
}

// isDamagedSet knows a set by its name, if its .zmetadata is not that of plain Zarr either. Taken for
// consolidated metadata, that file would give arrays that hold only the fill value.
func (c *candidate) isDamagedSet(ctx context.Context, zmetadata []byte) bool {
	if !address.IsParquetName(strings.TrimSuffix(c.folder.position(), "/")) || bytes.Contains(zmetadata, []byte("zarr_consolidated_format")) {
		return false
	}
	_, err := c.read(ctx, ".zgroup", address.HeadSize)
	return err != nil
}

const (
	repoFile      = address.RepoFile
	firstSnapshot = "snapshots/1CECHNKREP0F1RSTCMT0"
)

// hasRepoFile knows the file by its first bytes or, if it is damaged, by the snapshot that every
// repository starts with.
func (c *candidate) hasRepoFile(ctx context.Context) bool {
	const longestKept = 16 << 20
	c.repoSought = true
	data, err := c.read(wire.Undivided(ctx), repoFile, longestKept)
	switch {
	case bytes.HasPrefix(data, []byte(icechunkMagic)):
		c.repo = data
		return true
	case errors.Is(err, gozarr.ErrTooLarge):
		return c.startsWithMagic(ctx, repoFile)
	}
	return err == nil && c.startsWithMagic(ctx, firstSnapshot)
}

const icechunkMagic = "ICE\U0001F9CACHUNK"

func (c *candidate) startsWithMagic(ctx context.Context, key string) bool {
	if !mayHold(c.folder, key) {
		return false
	}
	head := make([]byte, len(icechunkMagic))
	file, err := c.folder.Snapshot(ctx, key, Info{})
	if err == nil {
		defer file.Close()
		err = file.ReadAt(ctx, head, 0)
	}
	c.noteFailure(ctx, err)
	return string(head) == icechunkMagic
}

func (c *candidate) read(ctx context.Context, key string, limit int64) ([]byte, error) {
	if !mayHold(c.folder, key) {
		return nil, gozarr.ErrNotFound
	}
	data, err := c.folder.Get(ctx, key, limit)
	c.noteFailure(ctx, err)
	return data, err
}

// noteFailure keeps an outage from passing for a plain folder. Any refusal does count as one, since
// permissions may end anywhere above an address.
func (c *candidate) noteFailure(ctx context.Context, err error) {
	if errors.Is(err, errGaveUp) || ctx.Err() != nil {
		c.unanswered.Store(new(cmp.Or(ctx.Err(), err)))
	}
}

// mayHold answers for a local folder without the counted request, and is true for any other store.
func mayHold(folder *Store, key string) bool {
	if !folder.LocalFolder() {
		return true
	}
	info, err := os.Stat(joinLocal(address.FromURLPath(folder.location.Path), folder.prefix+key))
	return err == nil && info.Mode().IsRegular()
}
