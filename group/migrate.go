package group

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// Migrate converts the array or hierarchy at a path from Zarr v2 to v3 in place, as
// [metadata.Array.ToFormat] does, and returns the paths in the store that it gave a
// zarr.json. No chunk is touched, and a consolidated group stays consolidated.
//
// If any node cannot be converted, or is described only in a .zmetadata, nothing is
// written. Nodes that are already in v3 are left alone, so calling Migrate again
// finishes one that was cut short. Nothing else may be changing metadata meanwhile.
//
// The v2 documents stay, hidden by the new ones and no longer kept up to date,
// unless [WithV2Removed] is given. See also [WithDryRun].
func Migrate(ctx context.Context, st *blobstore.Store, path string, opts ...Option) (migrated []string, err error) {
	if migrated, err = migrate(ctx, st, path, config{}.with(opts)); err != nil {
		return nil, fmt.Errorf("migrate %s: %w", node.Describe(path), err)
	}
	return migrated, nil
}

func migrate(ctx context.Context, st *blobstore.Store, path string, c config) (migrated []string, err error) {
	if err := node.CheckWritable(st); err != nil && !c.dryRun {
		return nil, err
	}
	all, err := hierarchy(ctx, st, path)
	if err != nil {
		return nil, err
	}
	documents, err := planMigration(ctx, st, all, c.removeV2)
	if err != nil {
		return nil, err
	}
	for _, f := range all {
		if documents[f.path] != nil {
			migrated = append(migrated, f.path)
		}
	}
	if c.dryRun {
		return migrated, nil
	}
	if err := storeUpwards(ctx, st, migrated, documents); err != nil || !c.removeV2 {
		return migrated, err
	}
	for _, name := range []string{node.Zmetadata, node.Zarray, node.Zgroup, node.Zattrs} {
		err := node.Each(ctx, st, len(all), func(ctx context.Context, i int) error { return st.Delete(ctx, node.Key(all[i].path, name)) })
		if err != nil {
			return nil, err
		}
	}
	return migrated, nil
}

// hierarchy returns the node at a path and all beneath it, from their own documents.
func hierarchy(ctx context.Context, st *blobstore.Store, path string) (_ []*folder, err error) {
	root := &folder{}
	if root.path, err = node.Clean(path); err != nil {
		return nil, err
	}
	if root.node, err = node.Load(ctx, st, root.path); errors.Is(err, gozarr.ErrNotFound) {
		root.bare = true
		root.node.Group, err = openImplicit(ctx, st, root.path, err)
	}
	if err != nil || root.node.Array != nil {
		return []*folder{root}, err
	}
	beneath, err := scan(ctx, st, root.path, true)
	return append([]*folder{root}, beneath...), err
}

// planMigration converts the nodes, and returns the zarr.json of each that lacks one.
func planMigration(ctx context.Context, st *blobstore.Store, all []*folder, removeV2 bool) (map[string][]byte, error) {
	pending, consolidated := make([]bool, len(all)), make([]bool, len(all))
	obstacles := make([]error, len(all))
	documented := map[string]bool{}
	for _, f := range all {
		documented[f.path] = !f.bare
	}
	err := node.Each(ctx, st, len(all), func(ctx context.Context, i int) error {
		f := all[i]
		if obstacles[i] = f.err; f.err != nil {
			return nil
		}
		var err error
		if pending[i] = f.bare || f.node.Format() != 3; pending[i] {
			err = f.convert(ctx, st)
		}
		if err == nil && f.node.Group != nil && (pending[i] || removeV2) {
			consolidated[i], err = f.checkZmetadata(ctx, st, documented)
		}
		if err != nil {
			obstacles[i] = fmt.Errorf("%s: %w", node.Describe(f.path), err)
		}
		return nil
	})
	if err = errors.Join(append(obstacles, err)...); err != nil {
		return nil, err
	}
	documents := map[string][]byte{}
	for i, f := range all {
		if !pending[i] {
			continue
		}
		n := f.node
		if consolidated[i] {
			end := i + 1
			for end < len(all) && slices.Contains(node.Ancestors(all[end].path), f.path) {
				end++
			}
			copies, err := copiesOf(all[i+1:end], f.path, 3)
			if err != nil {
				return nil, err
			}
			n.Group = n.Group.WithConsolidated(copies)
		}
		docs, err := n.Documents()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", node.Describe(f.path), err)
		}
		documents[f.path] = docs[0].Data
	}
	return documents, nil
}

// convert changes f's node to v3.
func (f *folder) convert(ctx context.Context, st *blobstore.Store) (err error) {
	if m := f.node.Array; m != nil {
		if m, err = declareSeparator(ctx, st, f.path, m); err != nil {
			return err
		}
		f.node.Array, err = m.ToFormat(3)
		return err
	}
	if err := refuseDataset(f.node.Group, "copy it instead"); err != nil {
		return err
	}
	f.node.Group, err = f.node.Group.ToFormat(3)
	return err
}

// checkZmetadata reports whether a group has a .zmetadata, which is about to be hidden or
// removed. It refuses one that is the only description of a node: that may be all that
// makes its chunks readable, or a stale entry, and only the user knows which.
func (f *folder) checkZmetadata(ctx context.Context, st *blobstore.Store, documented map[string]bool) (exists bool, err error) {
	zmetadata, err := node.Read(ctx, st, node.Key(f.path, node.Zmetadata))
	if zmetadata == nil {
		return false, err
	}
	copied, _ := metadata.ParseV2Consolidated(zmetadata)
	if copied == nil {
		return true, nil // Nothing opens through it.
	}
	var only []string
	if f.bare && f.node.Attributes().Len() == 0 && copied.Attributes().Len() > 0 {
		only = append(only, f.path)
	}
	for _, relative := range copied.Consolidated().Paths() {
		path := node.Key(f.path, relative)
		own, found := documented[path]
		if own {
			continue
		}
		// An implicit group gets its document now, and so can lose only attributes.
		if n, _ := copied.Consolidated().Node(relative); !found || n.Group == nil || n.Attributes().Len() > 0 {
			only = append(only, path)
		}
	}
	if len(only) > 0 {
		return true, fmt.Errorf("%w: only its .zmetadata describes %q; copy the hierarchy to keep that, or if it is out of date, consolidate again or remove .zmetadata",
			gozarr.ErrConflict, only)
	}
	return true, nil
}

// declareSeparator states how the chunks of an array are named, if some writer has
// nested them without saying so. In v3 they would all read as absent.
func declareSeparator(ctx context.Context, st *blobstore.Store, path string, m *metadata.Array) (*metadata.Array, error) {
	keys, err := node.NewChunkKeys(path, m)
	if err != nil {
		return nil, err
	}
	if nested, err := keys.StoredNested(ctx, st); !nested {
		return m, err
	}
	spec := m.Spec()
	spec.KeyEncoding.Separator = "/"
	return metadata.NewArray(spec)
}

// storeUpwards writes the deepest nodes first. Other readers take a hierarchy's
// format from its root, and so see all of it in v2 until they see all of it in v3.
func storeUpwards(ctx context.Context, st *blobstore.Store, paths []string, documents map[string][]byte) error {
	var levels [][]string
	for _, path := range paths {
		depth := len(node.Ancestors(path))
		for len(levels) <= depth {
			levels = append(levels, nil)
		}
		levels[depth] = append(levels[depth], path)
	}
	for _, level := range slices.Backward(levels) {
		err := node.Each(ctx, st, len(level), func(ctx context.Context, i int) error {
			key, data := node.Key(level[i], node.ZarrJSON), documents[level[i]]
			err := st.Create(ctx, key, data)
			if errors.Is(err, gozarr.ErrExists) {
				if stored, _ := node.Read(ctx, st, key); bytes.Equal(stored, data) {
					return nil // Another migration got here first.
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
