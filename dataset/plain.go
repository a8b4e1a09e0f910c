package dataset

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dataset/split"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

const defaultSplit = "train"

// plainGroup is the members of a group that has no manifest.
type plainGroup struct {
	path   string // in the store
	arrays map[string]*metadata.Array
	groups []string
}

// openPlain makes up a manifest for a group that has none. Its arrays are the columns of
// one split, or if it has no arrays each of its groups is a split. A split is one logical
// shard, so that rechunking does not change what a spec means.
func (h *home) openPlain(ctx context.Context) (*snapshot, error) {
	g, err := group.Open(ctx, h.store, h.path)
	if err != nil {
		return nil, err
	}
	if Is(g.Metadata()) { // Only consolidated metadata above it has its manifest.
		return h.newSnapshot(ctx, g.Metadata())
	}
	top, err := h.listPlain(ctx, g, h.path)
	if err != nil {
		return nil, err
	}
	if err := h.checkNotPart(top); err != nil {
		return nil, err
	}
	// With nothing stored to tell one such dataset from another, its place does.
	place := sha256.Sum256([]byte(h.store.URL() + "\x00" + h.path))
	s := &snapshot{home: h, root: g.Metadata(), manifest: &manifest{ID: fmt.Sprintf("group-%x", place[:8])}, arrays: map[string]*array.Array{}}
	if len(top.arrays) > 0 {
		top.groups = nil
		if err := s.addPlainSplit(defaultSplit, top); err != nil {
			return nil, err
		}
	}
	for _, name := range top.groups {
		child, err := g.Group(ctx, name)
		if err != nil {
			return nil, err
		}
		members, err := h.listPlain(ctx, child, h.key(name))
		if err == nil && members.arrays[string(valuesRole)] != nil && members.arrays[string(startRole)] != nil {
			err = h.checkNotPart(members) // It may be a ragged column, of a split that has no others.
		}
		if err == nil && len(members.arrays) > 0 {
			err = s.addPlainSplit(name, members)
		}
		if err != nil {
			return nil, fmt.Errorf("group %q: %w", name, err)
		}
	}
	m := s.manifest
	if len(m.Splits) == 0 && h.plainArrays != nil {
		return nil, fmt.Errorf("arrays %q: %w", h.plainArrays, gozarr.ErrNotFound)
	}
	if len(m.Splits) == 0 {
		return nil, fmt.Errorf("%w: the group has no manifest, and no arrays to be its columns", gozarr.ErrInvalid)
	}
	m.BlockRows = m.Schema.blockRows(func(c Column) int {
		if chunks := s.arrays[partPath(m.Splits[0].Name, c.Name, samplesRole)].Chunks(); chunks != nil {
			return chunks[0]
		}
		return 0
	})
	return s, split.Validate(m.infos())
}

// checkNotPart refuses a group inside a dataset, unless the caller has chosen its arrays.
// Only the root says which rows are committed, and which columns are ragged, links or hidden.
func (h *home) checkNotPart(g plainGroup) error {
	for _, m := range g.arrays {
		if _, committed := m.Attributes().Raw(committedAttribute); committed && h.plainArrays == nil {
			return fmt.Errorf("%w: this is a split or another part of a dataset; open the dataset's root, and select the split by name"+
				" (or name arrays with %s, to read them as they are stored)", gozarr.ErrInvalid, wording.ChooseArrays)
		}
	}
	return nil
}

func (h *home) listPlain(ctx context.Context, g *group.Group, path string) (plainGroup, error) {
	members := plainGroup{path: path, arrays: map[string]*metadata.Array{}}
	for member, err := range g.Members(ctx) {
		wanted := h.plainArrays == nil || slices.Contains(h.plainArrays, member.Path)
		switch {
		case err != nil:
			return members, err
		case member.Err != nil && wanted:
			return members, member.Err
		case member.Node.Group != nil:
			members.groups = append(members.groups, member.Path)
		case member.Node.Array != nil && wanted && len(member.Node.Array.Shape()) > 0:
			members.arrays[member.Path] = member.Node.Array
		}
	}
	return members, nil
}

func (s *snapshot) addPlainSplit(name string, g plainGroup) error {
	for _, wanted := range s.plainArrays {
		if g.arrays[wanted] == nil {
			return fmt.Errorf("array %q: %w, or it has no first axis", wanted, gozarr.ErrNotFound)
		}
	}
	var schema columns
	names := slices.Sorted(maps.Keys(g.arrays))
	rows := g.arrays[names[0]].Shape()[0]
	for _, column := range names {
		m := g.arrays[column]
		if m.Shape()[0] != rows || rows > maxLength {
			return fmt.Errorf("%w: the arrays do not share a first axis that can be rows: %q has %d and %q has %d; %s chooses among them",
				gozarr.ErrInvalid, names[0], rows, column, m.Shape()[0], wording.ChooseArrays)
		}
		a, err := array.FromMetadata(s.pinnedStore(), node.Key(g.path, column), m, s.arrayOptions...)
		if err != nil {
			return err
		}
		s.arrays[partPath(name, column, samplesRole)] = a
		schema = append(schema, Column{Name: column, Type: m.Type(), Shape: append([]int(nil), m.Shape()[1:]...)})
	}
	m := s.manifest
	same := func(a, b Column) bool { return a.Name == b.Name && a.Type == b.Type && slices.Equal(a.Shape, b.Shape) }
	if m.Schema != nil && !slices.EqualFunc(m.Schema, schema, same) {
		return fmt.Errorf("%w: its columns %q %v are not those of %q, %q %v; %s chooses among them",
			gozarr.ErrInvalid, schema.names(), schema, m.Splits[0].Name, m.Schema.names(), m.Schema, wording.ChooseArrays)
	}
	m.Schema, m.Splits = schema, append(m.Splits, splitManifest{Name: name, Rows: rows, ShardLengths: []int{rows}})
	return nil
}
