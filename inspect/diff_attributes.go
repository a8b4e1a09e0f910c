package inspect

import (
	"bytes"
	"slices"

	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// compareAttributes reports each attribute that differs between two sound nodes of one type,
// and then the dimension names of arrays.
func (d *differ) compareAttributes(x, y tree.Member) {
	a, b := userAttributes(x.Node, y.Node.Format()), userAttributes(y.Node, x.Node.Format())
	keys := slices.Concat(a.Keys(), b.Keys())
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		left, _ := a.Raw(key)
		right, _ := b.Raw(key)
		if left == nil || right == nil || !bytes.Equal(left, right) && !jsondoc.Same(jsondoc.Value(left), jsondoc.Value(right)) {
			difference := between(DifferentAttribute, x, y)
			difference.Attribute, difference.A.Attribute, difference.B.Attribute = key, left, right
			d.note(difference)
		}
	}
	if x.Node.Array != nil && !slices.Equal(dimensionNames(x.Node.Array), dimensionNames(y.Node.Array)) {
		d.note(between(DifferentDimensionNames, x, y))
	}
}

// dimensionNames has an empty name for each axis without one.
func dimensionNames(m *metadata.Array) []string {
	if names := m.DimensionNames(); names != nil {
		return names
	}
	return make([]string, len(m.Shape()))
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
