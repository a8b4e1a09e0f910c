package group

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
	"github.com/gozarr/gozarr/internal/node/tree"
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
// [WithWarnings] tells where the result means something else to xarray, GDAL or netCDF.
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
		return nil, node.ExplainReferences(ctx, st, path, err)
	}
	documents, err := planMigration(ctx, st, all, c)
	if err != nil {
		return nil, node.ExplainReferences(ctx, st, path, err)
	}
	for _, f := range all {
		if documents[f.Path] != nil {
			migrated = append(migrated, f.Path)
		}
	}
	if len(migrated) > 0 {
		if err := c.warnAboveMigrated(ctx, st, all[0]); err != nil {
			return nil, err
		}
	}
	if c.dryRun {
		return migrated, nil
	}
	if err := storeUpwards(ctx, st, migrated, documents); err != nil || !c.removeV2 {
		return migrated, err
	}
	if err := node.Each(ctx, st, len(all), func(ctx context.Context, i int) error { return removeUndotted(ctx, st, all[i]) }); err != nil {
		return nil, err
	}
	for _, name := range []string{node.Zmetadata, node.Zarray, node.Zgroup, node.Zattrs} {
		err := node.Each(ctx, st, len(all), func(ctx context.Context, i int) error { return st.Delete(ctx, node.Key(all[i].Path, name)) })
		if err != nil {
			return nil, err
		}
	}
	return migrated, nil
}

// removeUndotted removes a group's zmetadata, but no other file of that name.
func removeUndotted(ctx context.Context, st *blobstore.Store, m tree.Member) error {
	if m.Node.Group == nil {
		return nil
	}
	if copied, err := node.ReadUndotted(ctx, st, m.Path); copied == nil {
		return err
	}
	return st.Delete(ctx, node.Key(m.Path, node.UndottedZmetadata))
}

// hierarchy returns the node at a path and all beneath it, from their own documents.
func hierarchy(ctx context.Context, st *blobstore.Store, path string) ([]tree.Member, error) {
	path, err := node.Clean(path)
	if err != nil {
		return nil, err
	}
	root, err := tree.Open(ctx, st, path)
	if err != nil || root.Node.Array != nil {
		return []tree.Member{root}, err
	}
	beneath, err := tree.Scan(ctx, st, path, true)
	return append([]tree.Member{root}, beneath...), err
}

// planMigration converts the nodes, and returns the zarr.json of each that lacks one.
func planMigration(ctx context.Context, st *blobstore.Store, all []tree.Member, c config) (map[string][]byte, error) {
	source := convention.HierarchyOf(all)
	warnings := make([][]gozarr.Warning, len(all))
	pending, consolidated := make([]bool, len(all)), make([]bool, len(all))
	zmetadata := make([]*metadata.Consolidated, len(all))
	obstacles := make([]error, len(all))
	documented := map[string]bool{}
	for _, f := range all {
		documented[f.Path] = !f.Implicit
	}
	err := node.Each(ctx, st, len(all), func(ctx context.Context, i int) error {
		f := &all[i]
		if obstacles[i] = f.Err; f.Err != nil {
			return nil
		}
		var err error
		if pending[i] = f.Implicit || f.Node.Format() != 3; pending[i] {
			err = convert(ctx, st, f)
		}
		if err == nil && pending[i] {
			conversion := convention.Conversion{Source: source, From: source.At(f.Path), To: f.Node, KeepsV2: !c.removeV2}
			err = convention.Known.Convert(&conversion)
			f.Node, warnings[i] = conversion.To, conversion.Warnings
		}
		if err == nil && f.Node.Group != nil && (pending[i] || c.removeV2) {
			zmetadata[i], consolidated[i], err = checkZmetadata(ctx, st, f, documented)
		}
		if err != nil {
			obstacles[i] = fmt.Errorf("%s: %w", node.Describe(f.Path), err)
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
		n := f.Node
		if consolidated[i] {
			end := i + 1
			for end < len(all) && slices.Contains(node.Ancestors(all[end].Path), f.Path) {
				end++
			}
			for j := i + 1; j < end && zmetadata[i] != nil; j++ {
				copied, _ := zmetadata[i].Node(node.Relative(f.Path, all[j].Path))
				if own := source.At(all[j].Path); own.Format() == 2 {
					warnings[j] = append(warnings[j], tree.WarnOfCopy(copied, tree.Member{Path: own.Path, Node: own.Node})...)
				}
			}
			copies, err := copiesOf(all[i+1:end], f.Path, 3)
			if err != nil {
				return nil, err
			}
			n.Group = n.Group.WithConsolidated(copies)
		}
		docs, err := n.Documents()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", node.Describe(f.Path), err)
		}
		documents[f.Path] = docs[0].Data
	}
	if len(documents) > 0 {
		problems, err := convention.Known.Warnings(ctx, convention.HierarchyOf(all))
		if err != nil {
			return nil, err
		}
		c.warn(append(slices.Concat(warnings...), problems...)...)
	}
	return documents, nil
}

// convert changes f's node to v3.
func convert(ctx context.Context, st *blobstore.Store, f *tree.Member) (err error) {
	if m := f.Node.Array; m != nil {
		for _, c := range m.Codecs() {
			if err := codectraits.CheckKnownInV3(c.Name); err != nil {
				return fmt.Errorf("%w; copy it instead, which encodes the chunks anew", err)
			}
		}
		if m, err = declareSeparator(ctx, st, f.Path, m); err != nil {
			return err
		}
		f.Node.Array, err = m.ToFormat(3)
		return err
	}
	if err := refuseDataset(f.Node.Group, "copy it instead"); err != nil {
		return err
	}
	if in, err := intent.Read(ctx, st.Sub(f.Path)); err != nil {
		return err
	} else if in.State != intent.None {
		return fmt.Errorf("%w: %s", gozarr.ErrConflict, in.Describe())
	}
	f.Node.Group, err = f.Node.Group.ToFormat(3)
	return err
}

// checkZmetadata reports whether a group has a .zmetadata, which is about to be hidden or
// removed. It refuses one that is the only description of a node: that may be all that
// makes its chunks readable, or a stale entry, and only the user knows which.
func checkZmetadata(ctx context.Context, st *blobstore.Store, f *tree.Member, documented map[string]bool) (copies *metadata.Consolidated, exists bool, err error) {
	zmetadata, err := node.Read(ctx, st, node.Key(f.Path, node.Zmetadata))
	if err != nil {
		return nil, false, err
	}
	name := node.Zmetadata
	copied, _ := metadata.ParseV2Consolidated(zmetadata)
	if copied == nil {
		name = node.UndottedZmetadata
		if copied, err = node.ReadUndotted(ctx, st, f.Path); copied == nil {
			return nil, zmetadata != nil, err // Nothing opens through it.
		}
	}
	var only []string
	if f.Implicit && f.Node.Attributes().Len() == 0 && copied.Attributes().Len() > 0 {
		only = append(only, f.Path)
	}
	for _, relative := range copied.Consolidated().Paths() {
		path := node.Key(f.Path, relative)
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
		return nil, true, fmt.Errorf("%w: only its %s describes %q; copy the hierarchy to keep that, or if it is out of date, consolidate again or remove %s",
			gozarr.ErrConflict, name, only, name)
	}
	return copied.Consolidated(), true, nil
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
