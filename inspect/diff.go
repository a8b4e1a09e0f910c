package inspect

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A DifferenceKind classifies a [Difference].
type DifferenceKind string

// The kinds of difference. More may be added.
const (
	// DifferentNode is a node that one side lacks, or an array where the other has a group.
	// Nothing beneath it is reported.
	DifferentNode DifferenceKind = "node"
	// DifferentShape and DifferentType are arrays whose values were therefore not compared.
	DifferentShape DifferenceKind = "shape"
	DifferentType  DifferenceKind = "data_type"
	// DifferentValues is arrays in which at least one element differs.
	DifferentValues DifferenceKind = "values"
	// DifferentAttribute and DifferentDimensionNames are found only under [WithAttributes].
	DifferentAttribute      DifferenceKind = "attribute"
	DifferentDimensionNames DifferenceKind = "dimension_names"
	// DifferentFile is an object in a group that is no node, such as OME/METADATA.ome.xml, which
	// one side lacks or has with other bytes.
	DifferentFile DifferenceKind = "file"
	// NotCompared is nodes whose metadata or values could not be read, or such a file.
	NotCompared DifferenceKind = "unreadable"
)

// A Difference is one way in which the nodes at a path differ.
type Difference struct {
	Kind DifferenceKind
	// Path is the nodes' path in their stores, or the key of a file.
	Path string
	// A and B are what each store has there.
	A, B Side
	// Attribute is the key of a [DifferentAttribute].
	Attribute string
	// Count is the number of [DifferentValues], up to the largest int64, and Index is that of
	// the first of them in C order.
	Count int64
	Index []int
	// Err is why the nodes were [NotCompared].
	Err error
}

// A Side is what one store has of a [Difference].
type Side struct {
	// Node is empty if the store has no node at the path, or if Err is set.
	Node metadata.Node
	// Err says why the node's metadata cannot be read.
	Err error
	// Attribute is the value of a [DifferentAttribute], or nil if the node lacks it.
	Attribute json.RawMessage
	// Value is the element at the Index of [DifferentValues].
	Value dtype.Value
	// HasFile is set if the store has the file of a [DifferentFile], and FileSize is its length there.
	HasFile  bool
	FileSize int64
}

// A Comparison is the result of [Diff].
type Comparison struct {
	// Equal is true if there is no difference.
	Equal bool
	// Arrays counts the pairs of arrays whose values were compared or tried.
	Arrays int
	// Differences has those of the metadata first, then those of the values, and then the files'.
	Differences []Difference
	// Files counts the files that were compared, or that one side lacks.
	Files int
	// Listed is false if a store cannot be listed, so that files which only it has went unseen.
	Listed bool
	// Warnings tell of files that were not compared, but that one side lacks or has in another size.
	Warnings []gozarr.Warning
}

// Diff compares the arrays or the hierarchies at the roots of two stores by structure, shape,
// data type and values. Chunks, shards, codecs, byte order and the Zarr version do not count.
// All NaNs are equal, and so are the two zeros. The files that readers need, which are
// OME/METADATA.ome.xml and those of a dataset with links, are compared byte for byte.
// A node that cannot be read is a difference; an error means that it could not finish.
//
// Between two versions of one Icechunk repository, a chunk is not read if both have the same
// reference for it and decode it alike.
func Diff(ctx context.Context, a, b *blobstore.Store, opts ...Option) (_ Comparison, err error) {
	d := &differ{options: applyOptions(opts), result: Comparison{Equal: true}}
	if d.a, err = load(ctx, a, d.options); err != nil {
		return Comparison{}, err
	}
	if d.b, err = load(ctx, b, d.options); err != nil {
		return Comparison{}, err
	}
	pairs := d.compareMetadata()
	meter := &meter{report: d.progress}
	for _, p := range pairs {
		meter.total = shapes.Add(meter.total, p.a.bytes(p.a.Whole()))
	}
	for _, p := range pairs {
		difference, err := compareValues(ctx, p.a, p.b, meter)
		switch {
		case ctx.Err() != nil:
			return Comparison{}, ctx.Err()
		case err != nil:
			d.noteFailure(p.x, p.y, err)
		case difference.Count > 0:
			difference.A.Node, difference.B.Node = p.x.Node, p.y.Node
			d.note(difference)
		}
	}
	d.result.Arrays = len(pairs)
	if err := d.compareFiles(ctx); err != nil {
		return Comparison{}, err
	}
	return d.result, nil
}

// A differ is one run of [Diff].
type differ struct {
	options
	a, b   hierarchy
	result Comparison
}

// A pair is two arrays of one shape and type, as members and as sources of values.
type pair struct {
	x, y tree.Member
	a, b source
}

// compareMetadata reports what the metadata shows, and returns the arrays whose values remain.
func (d *differ) compareMetadata() (pairs []pair) {
	for _, x := range d.a.Members {
		y, found := d.b.Find(x.Path)
		switch {
		case !found && parentIsShared(x, d.a, d.b):
			d.note(between(DifferentNode, x, tree.Member{Path: x.Path}))
		case found && d.compareNodes(x, y):
			if p, err := d.openPair(x, y); err != nil {
				d.noteFailure(x, y, err)
			} else {
				pairs = append(pairs, p)
			}
		}
	}
	for _, y := range d.b.Members {
		if _, found := d.a.Find(y.Path); !found && parentIsShared(y, d.b, d.a) {
			d.note(between(DifferentNode, tree.Member{Path: y.Path}, y))
		}
	}
	return pairs
}

// parentIsShared reports whether the other side has the group that holds a member. If it has
// not, the parent is the difference, and has been reported.
func parentIsShared(m tree.Member, own, other hierarchy) bool {
	parent, _ := other.Find(own.Members[own.Owner(m.Path)].Path)
	return parent.Node.Group != nil
}

// compareNodes reports how the metadata of two nodes differs, and whether they are arrays
// whose values can be compared.
func (d *differ) compareNodes(x, y tree.Member) bool {
	if err := cmp.Or(x.Err, y.Err); err != nil {
		d.noteFailure(x, y, err)
		return false
	}
	m, n := x.Node.Array, y.Node.Array
	if (m == nil) != (n == nil) {
		d.note(between(DifferentNode, x, y))
		return false
	}
	if d.attributes {
		d.compareAttributes(x, y)
	}
	if m == nil {
		return false
	}
	sameShape := slices.Equal(m.Shape(), n.Shape())
	if !sameShape {
		d.note(between(DifferentShape, x, y))
	}
	// An unknown type is reported when the array is opened.
	if m.Type() != n.Type() && m.Type().Known() && n.Type().Known() {
		d.note(between(DifferentType, x, y))
		return false
	}
	return sameShape
}

func (d *differ) openPair(x, y tree.Member) (pair, error) {
	whole := func(h hierarchy, m tree.Member) (source, error) {
		a, err := h.open(m)
		if err != nil {
			return source{}, err
		}
		return selectFrom(a, nil)
	}
	a, errA := whole(d.a, x)
	b, errB := whole(d.b, y)
	return pair{x, y, a, b}, cmp.Or(errA, errB)
}

func between(kind DifferenceKind, x, y tree.Member) Difference {
	return Difference{Kind: kind, Path: x.Path, A: Side{Node: x.Node, Err: x.Err}, B: Side{Node: y.Node, Err: y.Err}}
}

func (d *differ) noteFailure(x, y tree.Member, err error) {
	difference := between(NotCompared, x, y)
	difference.Err = err
	d.note(difference)
}

func (d *differ) note(difference Difference) {
	d.result.Equal = false
	if d.onDifference != nil {
		d.onDifference(difference)
	} else {
		d.result.Differences = append(d.result.Differences, difference)
	}
}
