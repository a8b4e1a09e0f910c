package dataset

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

const defaultShardRows = 1 << 14

// Spec describes a new dataset.
type Spec struct {
	Columns []Column
	Splits  []string // in their declared order; the default is one, "train"

	// ShardRows is the length of a full logical shard, the unit of "train[2shard]". It is
	// independent of how columns are stored. The default is 16,384.
	ShardRows int

	Layouts    map[string]Layout // by column
	Attributes metadata.Attributes
}

// Create makes a dataset without rows at path, where there must be nothing, and returns
// its writer.
func Create(ctx context.Context, st *blobstore.Store, path string, spec Spec, opts ...Option) (*Writer, error) {
	w, err := newWriter(st, path, opts)
	if err == nil {
		err = w.create(ctx, spec)
	}
	if err != nil {
		return nil, w.home.wrap("create", err)
	}
	return w, nil
}

func (w *Writer) create(ctx context.Context, spec Spec) error {
	h := w.home
	m, err := spec.manifest(h.registry)
	if err != nil {
		return err
	}
	m.Writer = w.token()
	nodes := map[string]metadata.Node{}
	var paths []string
	for _, p := range m.parts() {
		paths = append(paths, h.key(p.path))
		a, err := p.newArray(spec.Layouts[p.column], m.BlockRows)
		if err != nil {
			return fmt.Errorf("column %q: %w", p.column, err)
		}
		nodes[p.path] = metadata.Node{Array: a}
	}
	root, err := metadata.NewGroup(3, spec.Attributes)
	if err != nil {
		return err
	}
	if root, err = m.root(root, nodes); err != nil {
		return err
	}
	if err := node.CheckApart(ctx, h.store, paths); err != nil {
		return err
	}
	if !h.overwrite {
		if err := h.checkVacant(ctx, h.path); err != nil {
			return err
		}
	}
	if err := node.Create(ctx, h.store, h.path, metadata.Node{Group: root}, h.overwrite); err != nil {
		return err
	}
	if w.current, err = h.newSnapshot(ctx, root); err != nil {
		return err
	}
	_ = w.finish(ctx, w.catchUp) // as after any commit, what fails here is left to the next write or to Close
	return nil
}

// checkVacant refuses a place that holds anything that could be taken for part of a dataset.
func (h *home) checkVacant(ctx context.Context, path string) error {
	for entry, err := range h.store.ListDir(ctx, path) {
		if err != nil {
			return err
		}
		if entry.Dir {
			// A folder may be left over with nothing in it.
			if err := h.checkVacant(ctx, entry.Key); err != nil {
				return err
			}
			continue
		}
		return fmt.Errorf("%w: %q is in the way", gozarr.ErrExists, entry.Key)
	}
	return nil
}

func (spec Spec) manifest(registry *Registry) (*manifest, error) {
	schema, err := completeSchema(spec.Columns, registry)
	if err != nil {
		return nil, err
	}
	for name := range spec.Layouts {
		if _, err := schema.find(name); err != nil {
			return nil, fmt.Errorf("layout of %w", err)
		}
	}
	if spec.ShardRows < 0 || spec.ShardRows > maxLength {
		return nil, fmt.Errorf("%w: ShardRows is %d", gozarr.ErrInvalid, spec.ShardRows)
	}
	m := &manifest{
		Format:    manifestFormat,
		ID:        randomID(),
		Version:   1,
		Commits:   []string{},
		ShardRows: cmp.Or(spec.ShardRows, defaultShardRows),
		BlockRows: schema.blockRows(func(c Column) int { return spec.Layouts[c.Name].Chunk }),
		Schema:    schema,
	}
	if len(spec.Splits) == 0 {
		spec.Splits = []string{defaultSplit}
	}
	for _, name := range spec.Splits {
		if err := m.addSplit(name); err != nil {
			return nil, err
		}
	}
	return m, nil
}

// completeSchema fills in the types and shapes of links and of linked columns.
func completeSchema(given columns, registry *Registry) (columns, error) {
	schema := given.clone()
	transforms, err := registry.transforms(schema)
	if err != nil {
		return nil, err
	}
	for i, c := range schema {
		if c.Link && c.Type == (dtype.Type{}) && c.Shape == nil {
			schema[i].Type, schema[i].Shape = dtype.Uint8, []int{Ragged}
		}
	}
	for i, c := range schema {
		if !c.linked() {
			continue
		}
		var followed Column
		if c.Follows != "" {
			if followed, err = schema.clone().find(c.Follows); err != nil {
				return nil, fmt.Errorf("column %q follows %w", c.Name, err)
			}
		}
		t, shape, err := transforms[c.Name].Describe(followed)
		if err != nil {
			return nil, fmt.Errorf("column %q: transform %q: %w", c.Name, c.Transform, err)
		}
		if c.Type != (dtype.Type{}) && (c.Type != t || !slices.Equal(c.Shape, shape)) {
			return nil, fmt.Errorf("column %q: %w: it is declared as %s, and transform %q gives %s", c.Name, gozarr.ErrType, c, c.Transform, describe(t, shape))
		}
		schema[i].Type, schema[i].Shape = t, slices.Clone(shape)
	}
	if err := schema.validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", gozarr.ErrInvalid, err)
	}
	return schema, nil
}
