package icechunk

import (
	"cmp"
	"math"
	"slices"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// A box is a range of chunks along each axis of an array.
type box []format.Extent

// boxAt returns the box of the chunks whose index starts with some coordinates.
func boxAt(start, counts []uint32) box {
	b := make(box, len(counts))
	for d, count := range counts {
		b[d].To = count
		if d < len(start) {
			b[d] = format.Extent{From: start[d], To: min(start[d]+1, count)}
		}
	}
	return b
}

// boxOf returns a manifest's box. Where an array was redefined with another rank, Icechunk writes
// extents of the wrong length, and ignores the axes that are left over.
func boxOf(m *format.ManifestRef, rank int) box {
	b := m.Extents[:min(len(m.Extents), rank)]
	for len(b) < rank {
		b = append(slices.Clip(b), format.Extent{To: math.MaxUint32})
	}
	return b
}

// meets reports whether two boxes of one rank have a chunk in common.
func (b box) meets(other box) bool {
	for d, e := range b {
		if max(e.From, other[d].From) >= min(e.To, other[d].To) {
			return false
		}
	}
	return true
}

// An extentTree finds the manifests of an array that meet a box, without trying all of thousands.
// A leaf is one manifest. Any other node has the box around all the manifests beneath it.
type extentTree struct {
	bounds      box
	left, right *extentTree
	position    int // of a leaf's manifest in the array's list
}

// newExtentTree returns nil if there are no manifests.
func newExtentTree(manifests []format.ManifestRef, rank int) *extentTree {
	var leaves []*extentTree
	for i := range manifests {
		leaves = append(leaves, &extentTree{bounds: boxOf(&manifests[i], rank), position: i})
	}
	slices.SortFunc(leaves, func(a, b *extentTree) int {
		return slices.CompareFunc(a.bounds, b.bounds, func(x, y format.Extent) int { return cmp.Compare(x.From, y.From) })
	})
	return joinTrees(leaves)
}

func joinTrees(leaves []*extentTree) *extentTree {
	switch len(leaves) {
	case 0:
		return nil
	case 1:
		return leaves[0]
	}
	t := &extentTree{left: joinTrees(leaves[:len(leaves)/2]), right: joinTrees(leaves[len(leaves)/2:])}
	for d, l := range t.left.bounds {
		r := t.right.bounds[d]
		t.bounds = append(t.bounds, format.Extent{From: min(l.From, r.From), To: max(l.To, r.To)})
	}
	return t
}

// meeting returns the positions of the manifests that meet a box, in ascending order.
func (t *extentTree) meeting(b box) []int {
	positions := t.appendMeeting(nil, b)
	slices.Sort(positions)
	return positions
}

// holding is meeting for one chunk. It allocates nothing for a usual rank, if room has a place for each result.
func (t *extentTree) holding(room []int, index []uint32) []int {
	b := make(box, 0, 8)
	for _, i := range index {
		b = append(b, format.Extent{From: i, To: i + 1})
	}
	positions := t.appendMeeting(room, b)
	slices.Sort(positions)
	return positions
}

func (t *extentTree) appendMeeting(positions []int, b box) []int {
	switch {
	case t == nil || !t.bounds.meets(b):
		return positions
	case t.left == nil:
		return append(positions, t.position)
	}
	return t.right.appendMeeting(t.left.appendMeeting(positions, b), b)
}
