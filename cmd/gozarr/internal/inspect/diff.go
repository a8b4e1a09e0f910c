package inspect

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/cmd/gozarr/internal/tile"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// diffBoxBytes bounds each of the four boxes in memory: two arrays, read one ahead.
const diffBoxBytes = 64 << 20

// A Difference is one way in which the nodes at a path differ.
type Difference struct {
	Path string `json:"path"`
	// Kind is "node", "shape", "data_type", "values", "dimension_names", "attribute",
	// or "unreadable" if the nodes could not be compared.
	Kind string `json:"kind"`
	// A and B are what each side has; for values, at Index.
	A string `json:"a"`
	B string `json:"b"`
	// Name is that of an attribute.
	Name string `json:"name,omitempty"`
	// Count is how many values differ, up to the largest int64, and Index is the first of them in C order.
	Count int64  `json:"count,omitempty"`
	Index []int  `json:"index,omitzero"`
	Error string `json:"error,omitempty"`
}

// DiffOptions adjust a comparison.
type DiffOptions struct {
	// Attributes compares attributes and dimension names as well.
	Attributes bool
	Report     func(Difference)
	// Progress, if set, is told of the bytes of a's values that have been compared.
	Progress func(done, total int64)
}

// Diff compares two hierarchies by structure, shape, type and value. How they are
// chunked, encoded and versioned does not count. It returns the number of arrays whose
// values it compared.
func Diff(ctx context.Context, a, b *Hierarchy, opts DiffOptions) (compared int, err error) {
	var pairs [][2]tile.View
	total := 0
	for _, x := range a.Members {
		i, ok := b.index[x.Path]
		if !ok {
			opts.reportAbsent(a, b, x, Difference{A: nodeType(x), B: "absent"})
			continue
		}
		if pair, ok := opts.compareNodes(a, b, x, b.Members[i]); ok {
			pairs, total = append(pairs, pair), shapes.Add(total, int(pair[0].Bytes()))
		}
	}
	for _, y := range b.Members {
		if _, ok := a.index[y.Path]; !ok {
			opts.reportAbsent(b, a, y, Difference{A: "absent", B: nodeType(y)})
		}
	}

	done := 0
	for _, pair := range pairs {
		d, err := compareValues(ctx, pair[0], pair[1], func(n int64) {
			if done = shapes.Add(done, int(n)); opts.Progress != nil {
				opts.Progress(int64(done), int64(total))
			}
		})
		switch {
		case ctx.Err() != nil:
			return 0, ctx.Err()
		case err != nil:
			opts.Report(Difference{Path: d.Path, Kind: Unreadable, Error: err.Error()})
		case d.Count > 0:
			opts.Report(d)
		}
	}
	return len(pairs), nil
}

func nodeType(m group.Member) string {
	switch {
	case m.Err != nil:
		return "unreadable"
	case m.Node.Array != nil:
		return "array"
	}
	return "group"
}

// reportAbsent is silent beneath a node that has been reported already.
func (o DiffOptions) reportAbsent(own, other *Hierarchy, m group.Member, d Difference) {
	if i, ok := other.index[own.Members[own.owner(m.Path)].Path]; ok && other.Members[i].Node.Group != nil {
		d.Path, d.Kind = m.Path, "node"
		o.Report(d)
	}
}

// compareNodes reports what the metadata shows, and returns arrays whose values remain.
func (o DiffOptions) compareNodes(a, b *Hierarchy, x, y group.Member) (pair [2]tile.View, ok bool) {
	differ := func(kind, left, right string) bool {
		if left != right {
			o.Report(Difference{Path: x.Path, Kind: kind, A: left, B: right})
		}
		return left != right
	}
	unreadable := func(err error) bool {
		if err != nil {
			o.Report(Difference{Path: x.Path, Kind: Unreadable, Error: err.Error()})
		}
		return err != nil
	}
	if unreadable(x.Err) || unreadable(y.Err) || differ("node", nodeType(x), nodeType(y)) {
		return pair, false
	}
	if o.Attributes {
		o.compareAttributes(x.Path, userAttributes(x.Node, y.Node.Format()), userAttributes(y.Node, x.Node.Format()))
	}
	m, n := x.Node.Array, y.Node.Array
	if m == nil {
		return pair, false
	}
	if o.Attributes {
		differ("dimension_names", dimensionNames(m), dimensionNames(n))
	}
	shapesDiffer := differ("shape", wording.Shape(m.Shape()), wording.Shape(n.Shape()))
	if m.Type() != n.Type() && m.Type().Known() && n.Type().Known() {
		o.Report(Difference{Path: x.Path, Kind: "data_type", A: m.Type().String(), B: n.Type().String()})
		return pair, false
	}
	if shapesDiffer {
		return pair, false
	}
	for i, side := range []struct {
		*Hierarchy
		member group.Member
	}{{a, x}, {b, y}} {
		arr, err := side.readable(side.member)
		if err == nil {
			pair[i], err = tile.Select(arr)
		}
		if unreadable(err) {
			return pair, false
		}
	}
	return pair, true
}

func dimensionNames(m *metadata.Array) string {
	names := m.DimensionNames()
	if names == nil {
		names = make([]string, len(m.Shape()))
	}
	return fmt.Sprintf("%q", names)
}

// userAttributes gives an array's attributes as v3 has them, if the other side is in v3:
// there a v2 fill value may be _FillValue. Dimension names are compared apart.
func userAttributes(n metadata.Node, otherFormat int) metadata.Attributes {
	if n.Array == nil || n.Format() != 2 {
		return n.Attributes()
	}
	if spec, err := n.Array.Spec().ToFormat(3); err == nil && otherFormat == 3 {
		return spec.Attributes
	}
	if n.Array.DimensionNames() != nil {
		return n.Attributes().Without("_ARRAY_DIMENSIONS")
	}
	return n.Attributes()
}

func (o DiffOptions) compareAttributes(path string, a, b metadata.Attributes) {
	keys := slices.Concat(a.Keys(), b.Keys())
	slices.Sort(keys)
	show := func(raw []byte) string {
		if raw == nil {
			return "absent"
		}
		return string(raw)
	}
	for _, key := range slices.Compact(keys) {
		x, _ := a.Raw(key)
		y, _ := b.Raw(key)
		if x == nil || y == nil || !bytes.Equal(x, y) && !sameMeaning(jsondoc.Value(x), jsondoc.Value(y)) {
			o.Report(Difference{Path: path, Kind: "attribute", Name: key, A: show(x), B: show(y)})
		}
	}
}

// sameMeaning ignores the order of members and the spelling of scalars. Printing sorts
// a map's keys, and shows every NaN alike.
func sameMeaning(a, b jsondoc.Value) bool {
	var x, y any
	return a.Unmarshal(&x) == nil && b.Unmarshal(&y) == nil && fmt.Sprintf("%#v", x) == fmt.Sprintf("%#v", y)
}
