// Package group works with hierarchies of arrays, in Zarr v2 and v3.
//
// A group may hold consolidated metadata: a copy of the metadata of every node
// beneath it, by which a whole hierarchy opens in at most two round trips and can be
// browsed on a store that cannot list. Reads use that copy. Writes never do, and
// only [Group.Consolidate] brings it up to date.
package group

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// A Group is a handle on a group. It is safe for concurrent use. Its metadata is a
// snapshot until [Group.Refresh].
type Group struct {
	store  *blobstore.Store
	path   string
	config config
	state  atomic.Pointer[state]
	// changed is set once a member has been created or deleted, which no copy would show.
	changed atomic.Bool
}

type state struct {
	meta *metadata.Group
	// index is the consolidated metadata of this group or of one above it, or nil.
	index *index
}

// A Spec describes a new group.
type Spec struct {
	// Format is the Zarr version. The default is 3, or the parent's in [Group.CreateGroup].
	Format     int
	Attributes metadata.Attributes
}

// Open opens the group at a path, where "" is the store's root. It never writes. A
// folder that holds nodes but has no document of its own opens as a group too, and so does
// one that the consolidated metadata of a group above it describes, even above the store's root.
func Open(ctx context.Context, st *blobstore.Store, path string, opts ...Option) (*Group, error) {
	return open(ctx, st, path, config{}.with(opts))
}

func open(ctx context.Context, st *blobstore.Store, path string, c config) (*Group, error) {
	g, err := handle(st, path, c)
	if err != nil {
		return nil, err
	}
	if err := g.load(ctx); err != nil {
		return nil, g.fail("open", err)
	}
	return g, nil
}

func handle(st *blobstore.Store, path string, c config) (*Group, error) {
	path, err := node.Clean(path)
	c.overwrite = false // It was meant for one call, not for the subgroups.
	return &Group{store: st, path: path, config: c}, err
}

func (g *Group) fail(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s group %q: %w", op, "/"+g.path, err)
}

func (g *Group) load(ctx context.Context) error {
	open := tree.OpenConsolidated
	if g.config.withoutConsolidated {
		open = tree.Open
	}
	m, err := open(ctx, g.store, g.path)
	if err != nil {
		return err
	}
	if m.Node.Array != nil {
		return notGroup(g.path)
	}
	g.changed.Store(false)
	g.state.Store(&state{meta: m.Node.Group, index: g.indexOf(m.Node.Group)})
	return nil
}

func notGroup(path string) error {
	return fmt.Errorf("%w: %s is an array, not a group", gozarr.ErrNotFound, node.Describe(path))
}

// Create stores a new group, and any group that is missing above it. If the path
// holds a node, the error is [gozarr.ErrExists]; of racing creators one wins.
func Create(ctx context.Context, st *blobstore.Store, path string, spec Spec, opts ...Option) (*Group, error) {
	return create(ctx, st, path, spec, config{}.with(opts))
}

func create(ctx context.Context, st *blobstore.Store, path string, spec Spec, c config) (*Group, error) {
	g, err := handle(st, path, c)
	if err != nil {
		return nil, err
	}
	meta, err := metadata.NewGroup(spec.Format, spec.Attributes)
	if err == nil {
		err = node.Create(ctx, st, g.path, metadata.Node{Group: meta}, c.overwrite)
	}
	if err != nil {
		return nil, g.fail("create", err)
	}
	g.state.Store(&state{meta: meta})
	return g, nil
}

// Store returns the store that the group was opened in.
func (g *Group) Store() *blobstore.Store { return g.store }

// Path returns the group's path in its store.
func (g *Group) Path() string { return g.path }

// Metadata returns the group's own metadata.
func (g *Group) Metadata() *metadata.Group { return g.state.Load().meta }

// Attributes returns the group's attributes.
func (g *Group) Attributes() metadata.Attributes { return g.Metadata().Attributes() }

// Refresh reads the group's own documents again, as [Open] would.
func (g *Group) Refresh(ctx context.Context) error { return g.fail("refresh", g.load(ctx)) }

// Array opens an array at a path relative to the group. If consolidated metadata
// has it, that takes no request, and the array reads its own documents before its
// first write.
func (g *Group) Array(ctx context.Context, path string, opts ...array.Option) (*array.Array, error) {
	path, err := g.memberPath(path)
	if err != nil {
		return nil, err
	}
	opts = slices.Concat(g.config.arrayOptions, opts)
	index := g.state.Load().index
	n, ok := index.lookup(path)
	switch {
	case !ok && (index != nil || g.config.withoutConsolidated):
		return array.Open(node.DocumentsOnly(ctx), g.store, path, opts...)
	case !ok:
		return array.Open(ctx, g.store, path, opts...)
	case n.Group != nil:
		return nil, node.NotArray(ctx, g.store, path, n.Group)
	}
	m, err := tree.SettleShuffle(ctx, g.store, path, n.Array)
	if err != nil {
		return nil, err
	}
	return array.FromMetadata(g.store, path, m, append(opts, array.WithRefreshBeforeWrite())...)
}

// Group opens a group at a path relative to this one, with the same options.
func (g *Group) Group(ctx context.Context, path string) (*Group, error) {
	path, err := g.memberPath(path)
	if err != nil {
		return nil, err
	}
	index := g.state.Load().index
	n, ok := index.lookup(path)
	switch {
	case !ok:
		return open(ctx, g.store, path, g.config)
	case n.Array != nil:
		return nil, notGroup(path)
	}
	sub := &Group{store: g.store, path: path, config: g.config}
	sub.state.Store(&state{meta: n.Group, index: index})
	return sub, nil
}

// memberPath turns a path relative to the group into one in the store.
func (g *Group) memberPath(relative string) (string, error) {
	relative, err := node.Clean(relative)
	return strings.TrimSuffix(node.Key(g.path, relative), "/"), err
}
