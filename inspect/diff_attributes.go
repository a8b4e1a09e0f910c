package inspect

import (
	"bytes"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/xarray"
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
	if n.Array == nil || n.Format() == 3 && otherFormat == 3 {
		return n.Attributes()
	}
	if spec, err := n.Array.Spec().ToFormat(3); err == nil && otherFormat == 3 {
		return withoutNaNMask(spec.Attributes, spec.Type)
	}
	if n.Format() == 3 {
		return withoutNaNMask(n.Attributes(), n.Array.Type())
	}
	if n.Array.DimensionNames() != nil {
		return n.Attributes().Without("_ARRAY_DIMENSIONS")
	}
	return n.Attributes()
}

// withoutNaNMask drops a _FillValue of NaN. It masks nothing, and comes or goes with a change of version.
func withoutNaNMask(attributes metadata.Attributes, t dtype.Type) metadata.Attributes {
	if raw, _ := attributes.Raw(xarray.FillValue); xarray.IsNaN(xarray.ExactMask(jsondoc.Value(raw), t)) {
		return attributes.Without(xarray.FillValue)
	}
	return attributes
}
