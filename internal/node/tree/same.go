package tree

import (
	"bytes"
	"reflect"
	"slices"

	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// SameNode compares by meaning, since other writers respell what they consolidate.
func SameNode(a, b metadata.Node) bool {
	if a.Format() != b.Format() || (a.Array == nil) != (b.Array == nil) || !SameAttributes(a.Attributes(), b.Attributes()) {
		return false
	}
	x, y := a.Array, b.Array
	return x == nil ||
		slices.Equal(x.Shape(), y.Shape()) && x.Type().String() == y.Type().String() && x.ByteOrder() == y.ByteOrder() &&
			reflect.DeepEqual(x.Grid(), y.Grid()) && x.KeyEncoding() == y.KeyEncoding() &&
			x.HasFill() == y.HasFill() && bytes.Equal(x.Fill().Bytes(), y.Fill().Bytes()) &&
			slices.Equal(x.DimensionNames(), y.DimensionNames()) &&
			slices.EqualFunc(x.Codecs(), y.Codecs(), func(c, d metadata.Codec) bool {
				return c.Name == d.Name && sameJSON(jsondoc.Value(c.Config), jsondoc.Value(d.Config), true)
			})
}

// SameAttributes compares attributes by meaning.
func SameAttributes(a, b metadata.Attributes) bool {
	return sameJSON(jsondoc.Value(a.String()), jsondoc.Value(b.String()), false)
}

// sameJSON ignores the order of members and the spelling of scalars. With defaults,
// a member that only one side has is taken for a default that was filled in.
func sameJSON(a, b jsondoc.Value, defaults bool) bool {
	if bytes.Equal(a, b) || a == nil || b == nil {
		return defaults || bytes.Equal(a, b)
	}
	if x, ok := a.Object(); ok {
		y, ok := b.Object()
		for name, value := range x.All() {
			ok = ok && sameJSON(value, y.Get(name), defaults)
		}
		return ok && (defaults || x.Len() == y.Len())
	}
	if x, ok := a.List(); ok {
		y, ok := b.List()
		return ok && slices.EqualFunc(x, y, func(v, w jsondoc.Value) bool { return sameJSON(v, w, defaults) })
	}
	return jsondoc.Same(a.Strict(), b.Strict()) // Writers differ on quoting NaN.
}
