package grow

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// A holder is a group that readers may open in order to reach the one that grows.
type holder struct {
	folder   *blobstore.Store
	relative string // the path from it to the group that grows
	group    *metadata.Group
}

// A Target is a group that is to grow, with the groups above it. Close it after use.
type Target struct {
	folder  *blobstore.Store
	format  int
	holders []holder // the group itself, and then upwards
	parents []*blobstore.Store
}

// Open reads the group at a clean path and those above it. Above the store's root it goes on for as
// long as each folder is a group.
func Open(ctx context.Context, st *blobstore.Store, path string) (_ *Target, err error) {
	if err := node.CheckWritable(st); err != nil {
		return nil, err
	}
	n, err := node.LoadConsolidated(ctx, st, path)
	if err != nil {
		return nil, err
	}
	if n.Group == nil {
		return nil, fmt.Errorf("%w: it is an array, not a group", gozarr.ErrNotFound)
	}
	t := &Target{folder: st.Sub(path), format: n.Format()}
	t.holders = []holder{{t.folder, "", n.Group}}
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	for _, above := range slices.Backward(node.Ancestors(path)) {
		if _, err := t.addHolder(ctx, st.Sub(above), node.Relative(above, path)); err != nil {
			return nil, err
		}
	}
	for found := true; found; {
		parent, name := st.Parent()
		if parent == nil {
			break
		}
		t.parents = append(t.parents, parent)
		st, path = parent, strings.TrimSuffix(name+"/"+path, "/")
		if found, err = t.addHolder(ctx, st, path); err != nil && !errors.Is(err, fs.ErrPermission) {
			return nil, err
		}
	}
	return t, nil
}

// addHolder reports whether a folder is a group of the target's format.
func (t *Target) addHolder(ctx context.Context, folder *blobstore.Store, relative string) (bool, error) {
	n, err := node.LoadConsolidated(ctx, folder, "")
	if errors.Is(err, gozarr.ErrNotFound) {
		return false, nil
	}
	if err != nil || n.Group == nil || n.Format() != t.format {
		return false, err
	}
	t.holders = append(t.holders, holder{folder, relative, n.Group})
	return true, nil
}

// Close releases the stores above the root.
func (t *Target) Close() {
	for _, parent := range slices.Backward(t.parents) {
		_ = parent.Close() // Every write to them has been waited for.
	}
}

// Check refuses a group that this package cannot grow as one, given its arrays' own metadata.
func (t *Target) Check(arrays map[string]*metadata.Array) error {
	documents, _ := t.holders[0].group.WithConsolidated(nil).Documents()
	for _, document := range documents {
		if bytes.Contains(bytes.ToLower(document.Data), []byte(`"_nczarr_group"`)) {
			return fmt.Errorf("%w: netCDF wrote it, and keeps the lengths of its dimensions in metadata of its own; append to a copy that xarray has written", gozarr.ErrUnsupported)
		}
	}
	for name, m := range arrays {
		if m.Format() != t.format {
			return fmt.Errorf("%w: %q is not in Zarr v%d like its group; migrate the hierarchy first", gozarr.ErrUnsupported, name, t.format)
		}
	}
	for _, h := range t.holders {
		if _, ok := h.group.Attributes().Raw(node.DatasetAttribute); ok {
			return fmt.Errorf("%w: it is part of a dataset of rows, which has an append of its own", gozarr.ErrInvalid)
		}
		if !h.describes() {
			continue
		}
		copied := map[string]bool{}
		for _, name := range h.group.Consolidated().Sub(h.relative).Paths() {
			n, _ := h.group.Consolidated().Node(node.Key(h.relative, name))
			if n.Array == nil || strings.Contains(name, "/") {
				continue
			}
			if copied[name] = true; arrays[name] == nil || !slices.Equal(arrays[name].Shape(), n.Array.Shape()) {
				return h.outOfDate(name)
			}
		}
		for name := range arrays {
			if !copied[name] {
				return h.outOfDate(name)
			}
		}
	}
	return nil
}

// describes reports whether the holder has consolidated metadata that knows of the group.
func (h holder) describes() bool {
	copies := h.group.Consolidated()
	return copies != nil && (h.relative == "" || len(copies.Sub(h.relative).Paths()) > 0)
}

func (h holder) outOfDate(name string) error {
	return Inconsistent{fmt.Errorf("%w: the consolidated metadata in %s does not match the array %q, as after another program's unfinished write; check the data and consolidate it again",
		gozarr.ErrConflict, h.folder.URL(), name)}
}

// Inconsistent marks an error about documents that disagree. They may only have been read while
// another append changed them, so it is worth looking again.
type Inconsistent struct{ Err error }

func (e Inconsistent) Error() string { return e.Err.Error() }
func (e Inconsistent) Unwrap() error { return e.Err }

// needsTemporary reports whether the group needs consolidated metadata that must not stay. xarray
// keeps only that of the root up to date, so any other would come to hide what it appends.
func (t *Target) needsTemporary() bool {
	return len(t.holders) > 1 && t.holders[0].group.Consolidated() == nil && !node.InRepository(t.folder)
}

// consolidate gives a holder consolidated metadata, unless it has some by now, and reports whether it did.
func (h holder) consolidate(ctx context.Context, guard func(context.Context) error) (added bool, _ error) {
	if h.group.Consolidated() != nil {
		return false, nil
	}
	found, err := tree.Scan(ctx, h.folder, "", true)
	if err != nil {
		return false, err
	}
	nodes := map[string]metadata.Node{}
	for _, m := range found {
		if m.Err != nil {
			return false, m.Err
		}
		if m.Node.Format() != h.group.Format() {
			return false, fmt.Errorf("%w: %q is not in Zarr v%d like %s; migrate the hierarchy first", gozarr.ErrUnsupported, m.Path, h.group.Format(), h.folder.URL())
		}
		nodes[m.Path] = m.Node
	}
	copies, err := metadata.NewConsolidated(nodes)
	if err != nil {
		return false, err
	}
	err = node.UpdateCopies(ctx, h.folder, "", h.group.Format(), func(old *metadata.Consolidated) (*metadata.Consolidated, error) {
		if old != nil {
			return nil, nil
		}
		added = true
		return copies, guard(ctx)
	})
	return added, err
}

// removeTemporary takes the group's own consolidated metadata away.
func (t *Target) removeTemporary(ctx context.Context, guard func(context.Context) error) error {
	if t.format == 3 {
		return node.SwapGroupV3(ctx, t.folder, "", func(g *metadata.Group) (*metadata.Group, error) {
			return g.WithConsolidated(nil), guard(ctx)
		})
	}
	if err := guard(ctx); err != nil {
		return err
	}
	return t.folder.Delete(ctx, node.Zmetadata)
}
