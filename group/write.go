package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// CreateArray creates an array at a path relative to the group, by default in the
// group's format. See [array.Create].
func (g *Group) CreateArray(ctx context.Context, path string, spec array.Spec, opts ...array.Option) (*array.Array, error) {
	path, err := g.beginChange(path)
	if err != nil {
		return nil, err
	}
	if spec.Format, err = g.childFormat(spec.Format); err != nil {
		return nil, err
	}
	return array.Create(ctx, g.store, path, spec, slices.Concat(g.config.arrayOptions, opts)...)
}

// CreateGroup creates a group at a path relative to this one. See [Create].
func (g *Group) CreateGroup(ctx context.Context, path string, spec Spec, opts ...Option) (*Group, error) {
	path, err := g.beginChange(path)
	if err != nil {
		return nil, err
	}
	if spec.Format, err = g.childFormat(spec.Format); err != nil {
		return nil, err
	}
	return create(ctx, g.store, path, spec, g.config.with(opts))
}

// childFormat refuses to mix formats, since other readers would not see the child.
func (g *Group) childFormat(asked int) (int, error) {
	format := g.Metadata().Format()
	if cmp.Or(asked, format) != format {
		return 0, g.fail("add to", fmt.Errorf("%w: a Zarr v%d group cannot hold a v%d node", gozarr.ErrInvalid, format, asked))
	}
	return format, nil
}

// Delete removes the node at a path relative to the group, with all that lies
// beneath it, and drops it from consolidated metadata. The path "" is the group
// itself. An absent node is no error, and a folder that is no node is refused.
//
// Nothing else may be writing there. If Delete is cut short, no array is left that
// opens with chunks gone, and calling it again finishes the job.
//
// Each call rewrites the consolidated metadata that has the node. For many, use [Group.DeleteMany].
func (g *Group) Delete(ctx context.Context, path string) error {
	path, err := g.beginChange(path)
	if err != nil {
		return err
	}
	if err := node.Delete(ctx, g.store, path); err != nil {
		return fmt.Errorf("delete %q: %w", "/"+path, err)
	}
	return nil
}

// DeleteMany is [Group.Delete] for several nodes, and rewrites the consolidated metadata
// only once. If any of them is refused, nothing is changed.
//
// All are dropped from the consolidated metadata before any is removed. So if DeleteMany is
// cut short, some may be whole but unlisted; calling it again finishes the job.
func (g *Group) DeleteMany(ctx context.Context, paths []string) error {
	inStore := make([]string, len(paths))
	for i, path := range paths {
		var err error
		if inStore[i], err = g.beginChange(path); err != nil {
			return err
		}
	}
	return g.fail("delete from", node.DeleteMany(ctx, g.store, inStore))
}

// beginChange returns a member's path in the store, and gives up the consolidated
// copy that changing the member is about to outdate.
func (g *Group) beginChange(relative string) (string, error) {
	path, err := g.memberPath(relative)
	if err == nil && g.store.Writable() {
		g.changed.Store(true)
		g.state.Load().index.retire()
	}
	return path, err
}

// UpdateAttributes replaces the attributes by what f makes of the stored ones. If
// another writer gets in between, f runs again, so no update is lost.
func (g *Group) UpdateAttributes(ctx context.Context, f func(metadata.Attributes) (metadata.Attributes, error)) error {
	meta, err := g.update(ctx, func(stored *metadata.Group) (*metadata.Group, error) {
		attributes, err := f(stored.Attributes())
		return stored.WithAttributes(attributes), err
	})
	if err != nil {
		return g.fail("update attributes of", err)
	}
	g.state.Store(&state{meta: meta, index: g.state.Load().index})
	return nil
}

// update changes the group's own documents, and first makes an implicit group real.
func (g *Group) update(ctx context.Context, f func(*metadata.Group) (*metadata.Group, error)) (*metadata.Group, error) {
	if err := node.CheckWritable(g.store); err != nil {
		return nil, err
	}
	s := g.state.Load()
	if s.index != nil && s.index.Root() != g.path {
		s.index.retire()
	}
	meta, err := node.UpdateGroup(ctx, g.store, g.path, s.meta.Format(), f)
	if !errors.Is(err, node.ErrNoDocument) {
		return meta, err
	}
	if err := materialize(ctx, g.store, g.path); err != nil {
		return nil, err
	}
	return node.UpdateGroup(ctx, g.store, g.path, s.meta.Format(), f)
}

// materialize gives a folder a group's document, if it still lacks one and holds nodes.
func materialize(ctx context.Context, st *blobstore.Store, dir string) error {
	m, err := tree.Open(ctx, st, dir)
	if err != nil || !m.Implicit {
		return err
	}
	if m.Node.Format() == 2 {
		err = node.CreateBareGroup(ctx, st, dir, 2)
	} else {
		err = node.Publish(ctx, st, dir, m.Node)
	}
	if errors.Is(err, gozarr.ErrExists) {
		return nil
	}
	return err
}
