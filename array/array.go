// Package array opens, creates, reads and writes Zarr arrays, in v2 and v3.
//
// An [Array] is an untyped handle. Generic functions such as [Read] and [Write] check
// their Go type against its data type, and never convert silently. Elements are always
// in C order, whatever is stored.
//
// Errors wrap the sentinels of package gozarr, and name the operation, the array and
// the key. Only a chunk that is definitely not stored reads as the fill value.
package array

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"weak"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// An Array is a handle on a stored array. It is safe for concurrent use, and writable
// if its store is. Its metadata is a snapshot, which changes only through the handle's
// own methods, such as [Array.Refresh].
type Array struct {
	*shared
	opts options
}

// shared is what handles derived from one another have in common.
type shared struct {
	store   *blobstore.Store
	path    string
	id      arrayID
	current atomic.Pointer[view]
	loaded  atomic.Bool   // current came from the array's own documents
	copied  atomic.Bool   // current came from consolidated metadata, for want of such documents
	editing chan struct{} // held from reading the documents to setting current
}

// Open returns the array at a path in a store; "" is the root. It finds v3 or v2 and
// never writes. An array whose codec or data type is unknown still opens, so that it
// can be described: see [Array.Supported].
//
// An array with no documents of its own opens for reading if the consolidated metadata of
// a group above it describes it, even of one above the store's root.
func Open(ctx context.Context, st *blobstore.Store, path string, opts ...Option) (*Array, error) {
	a, err := newArray(st, path, opts)
	if err != nil {
		return nil, err
	}
	if err := a.find(ctx); err != nil {
		return nil, a.wrap("open", err)
	}
	return a, nil
}

// FromMetadata returns a handle without any I/O. The stored documents need not exist
// or agree with m, so chunks can be written before an array, or its new shape, is published.
func FromMetadata(st *blobstore.Store, path string, m *metadata.Array, opts ...Option) (*Array, error) {
	a, err := newArray(st, path, opts)
	if err != nil {
		return nil, err
	}
	if m == nil {
		return nil, a.wrap("open", fmt.Errorf("%w: the metadata is nil, as a group's Node.Array is", gozarr.ErrInvalid))
	}
	if _, err := a.adopt(m); err != nil {
		return nil, a.wrap("open", err)
	}
	return a, nil
}

func newArray(st *blobstore.Store, path string, opts []Option) (*Array, error) {
	path, err := node.Clean(path)
	if err != nil {
		return nil, err
	}
	s := &shared{store: st, path: path, id: arrayID{weak.Make(st), path}, editing: make(chan struct{}, 1)}
	return &Array{s, options{}.with(opts)}, nil
}

// With returns a handle with more options. Both handles share one metadata snapshot.
func (a *Array) With(opts ...Option) *Array { return &Array{a.shared, a.opts.with(opts)} }

func (a *Array) view() *view { return a.current.Load() }

// adopt makes m the snapshot.
func (a *Array) adopt(m *metadata.Array) (*view, error) {
	v, err := newView(a.store, a.path, m, a.view())
	if err == nil {
		a.current.Store(v)
	}
	return v, err
}

// edit makes the stored metadata that fetch returns the snapshot. Edits take turns, so
// that an older result never replaces a newer one.
func (a *Array) edit(ctx context.Context, fetch func() (*metadata.Array, error)) (*view, error) {
	if err := a.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer a.endTurn()
	m, err := fetch()
	if err != nil {
		return nil, err
	}
	v, err := a.adopt(m)
	if err == nil {
		a.loaded.Store(true)
		a.copied.Store(false)
	}
	return v, err
}

func (a *Array) takeTurn(ctx context.Context) error {
	select {
	case a.editing <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (a *Array) endTurn() { <-a.editing }

// Refresh reloads the metadata, and drops the array's chunks from the handle's cache.
func (a *Array) Refresh(ctx context.Context) error {
	a.opts.cache.dropArray(a)
	return a.wrap("refresh", a.find(ctx))
}

// find is refresh, but falls back on consolidated metadata, on which no write may be based.
func (a *Array) find(ctx context.Context) error {
	err := a.refresh(ctx)
	// An array that once had documents has been deleted.
	if !errors.Is(err, node.ErrNoNode) || a.loaded.Load() {
		return err
	}
	n, err := node.FindUndocumented(ctx, a.store, a.path, err)
	if err != nil {
		return err
	}
	if n.Array == nil {
		return node.NotArray(ctx, a.store, a.path, n.Group)
	}
	if err := a.takeTurn(ctx); err != nil {
		return err
	}
	defer a.endTurn()
	if a.loaded.Load() {
		return nil // Its own documents have appeared meanwhile.
	}
	a.copied.Store(true)
	_, err = a.adopt(n.Array)
	return err
}

func (a *Array) refresh(ctx context.Context) error {
	_, err := a.edit(ctx, func() (*metadata.Array, error) {
		n, err := node.Load(ctx, a.store, a.path)
		if err == nil && n.Array == nil {
			err = node.NotArray(ctx, a.store, a.path, n.Group)
		}
		return n.Array, err
	})
	return err
}

// wrap names the operation and the array in an error.
func (a *Array) wrap(op string, err error) error {
	switch {
	case err == nil:
		return nil
	case a.path == "":
		return fmt.Errorf("%s array %s: %w", op, a.store.URL(), err)
	}
	return fmt.Errorf("%s array %q in %s: %w", op, a.path, a.store.URL(), err)
}

func (a *Array) checkWritable() error { return a.store.CheckWritable() }

// Store returns the store that holds the array.
func (a *Array) Store() *blobstore.Store { return a.store }

// Path returns the array's path in its store.
func (a *Array) Path() string { return a.path }

// Metadata returns the current snapshot.
func (a *Array) Metadata() *metadata.Array { return a.view().meta }

// Shape returns the length of each axis.
func (a *Array) Shape() []int { return slices.Clone(a.view().shape) }

// Type returns the data type of the elements.
func (a *Array) Type() dtype.Type { return a.view().typ }

// Attributes returns the user's attributes.
func (a *Array) Attributes() metadata.Attributes { return a.view().meta.Attributes() }

// Grid returns the array's division into stored objects: shards, if it is sharded.
func (a *Array) Grid() *chunkgrid.Grid { return a.view().grid }

// Chunks returns the shape of the smallest unit that is encoded by itself: the
// innermost chunk, if sharded. It is nil if that varies, on a rectilinear grid.
func (a *Array) Chunks() []int { return slices.Clone(a.view().chunks) }

// Shards returns the shape of a shard, or nil if the array has none or they vary.
func (a *Array) Shards() []int {
	if v := a.view(); v.sharded {
		return slices.Clone(v.meta.Grid().Chunks)
	}
	return nil
}

// Supported returns why the array's data cannot be read or written, or nil: an unknown
// codec or type, a wrong codec configuration, a chunk past the limit.
func (a *Array) Supported() error {
	_, err := a.view().firstPipeline(a.opts.maxChunkBytes)
	return a.wrap("use", err)
}
