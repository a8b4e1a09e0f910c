package icechunk

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// Consolidated metadata puts copies of other nodes' documents into a group's. So a rebase must not
// take changes to different copies for a clash, nor pair a fresh copy with a node that has changed since.

const consolidatedField = "consolidated_metadata"

// A groupDocument is a group's zarr.json, taken apart.
type groupDocument struct {
	members, block jsondoc.Object
	copies         jsondoc.Object // by relative path
	consolidated   bool
}

func parseGroup(document []byte) (g groupDocument) {
	value, _ := jsondoc.Parse(document)
	g.members, _ = value.Object()
	g.block, _ = g.members.Get(consolidatedField).Object()
	g.copies, g.consolidated = g.block.Get("metadata").Object()
	return g
}

func sameCopy(a, b jsondoc.Value) bool { return bytes.Equal(a, b) || jsondoc.Same(a, b) }

// mergeGroups joins two changes to a consolidated group's document. It returns nil if they changed
// one copy differently, or if both changed the rest, such as the attributes.
func mergeGroups(base, ours, theirs []byte) []byte {
	b, o, t := parseGroup(base), parseGroup(ours), parseGroup(theirs)
	if !b.consolidated || !o.consolidated || !t.consolidated {
		return nil
	}
	members := t.members
	if !sameDocument(base, ours, consolidatedField) {
		if !sameDocument(base, theirs, consolidatedField) {
			return nil
		}
		members = o.members
	}
	var paths []string
	for _, side := range []jsondoc.Object{o.copies, t.copies} {
		for path := range side.All() {
			paths = append(paths, path)
		}
	}
	// Releases of zarr-python lose nodes unless the children of each group stand together.
	slices.SortFunc(paths, func(a, b string) int {
		return cmp.Or(strings.Count(a, "/")-strings.Count(b, "/"), slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")))
	})
	var copies jsondoc.Object
	for _, path := range slices.Compact(paths) {
		old, merged, other := b.copies.Get(path), o.copies.Get(path), t.copies.Get(path)
		if sameCopy(merged, old) {
			merged = other
		} else if !sameCopy(other, old) && !sameCopy(other, merged) {
			return nil
		}
		if merged != nil {
			copies.Set(path, merged)
		}
	}
	return members.With(consolidatedField, t.block.With("metadata", copies.Value()).Value()).Value()
}

// documents gives the zarr.json at a path in one version, or nil.
type documents func(path string) []byte

func documentsOf(s *format.Snapshot) documents {
	return func(path string) []byte {
		if node := s.Node(path); node != nil {
			return node.Document
		}
		return nil
	}
}

// inConsolidated checks that neither side has copied the document of a node that the other changed.
func (f *clashes) inConsolidated(c *changes, tip *format.Snapshot) {
	base, theirs := documentsOf(c.base.snapshot), documentsOf(tip)
	ours := func(path string) []byte {
		if e := c.edits[path]; e != nil {
			return e.document
		}
		return base(path)
	}
	ourCopies, theirCopies := freshCopies(base, ours), freshCopies(base, theirs)
	check := func(path string) {
		if sameDocument(ours(path), theirs(path), consolidatedField) {
			return
		}
		copied := ourCopies
		if sameDocument(base(path), theirs(path), consolidatedField) {
			copied = theirCopies
		}
		for group := range ancestors(path) {
			if copied(group, path) {
				f.add("one side changed %.200q, and the other put it in the consolidated metadata of %.200q", path, group)
			}
		}
	}
	for _, s := range []*format.Snapshot{c.base.snapshot, tip} {
		for i := range s.Nodes {
			check(s.Nodes[i].Path)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.edits)) {
		check(path)
	}
}

// freshCopies returns a function that reports whether one side has consolidated a group for the
// first time, or has renewed its copy of the node at a path.
func freshCopies(base, side documents) func(group, path string) bool {
	type pair struct{ before, after groupDocument }
	parsed := map[string]*pair{}
	return func(group, path string) bool {
		p := parsed[group]
		if p == nil {
			p = new(pair)
			if !bytes.Equal(base(group), side(group)) {
				p.before, p.after = parseGroup(base(group)), parseGroup(side(group))
			}
			parsed[group] = p
		}
		name := strings.TrimPrefix(path[len(group):], "/")
		renewed := p.after.copies.Get(name)
		return p.after.consolidated && (!p.before.consolidated || renewed != nil && !sameCopy(renewed, p.before.copies.Get(name)))
	}
}
