package group

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// Stale compares the group's stored consolidated metadata with the documents it was
// copied from. It returns the sorted paths of the nodes that were added, removed,
// changed or damaged since, with "" for the attributes of a v2 group itself. A group
// that is not consolidated has none.
func (g *Group) Stale(ctx context.Context) ([]string, error) {
	stale, err := g.stale(ctx)
	slices.Sort(stale)
	return stale, g.fail("check consolidated metadata of", err)
}

func (g *Group) stale(ctx context.Context) (stale []string, err error) {
	own, copied, err := g.storedCopy(ctx)
	if copied == nil || copied.Consolidated() == nil {
		return nil, err
	}
	if !sameAttributes(own.Attributes(), copied.Attributes()) {
		stale = append(stale, "")
	}
	found, err := scan(ctx, g.store, g.path, true)
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, f := range found {
		if f.err != nil && !unparsable(f.err) {
			return nil, f.err
		}
		path := node.Relative(g.path, f.path)
		seen[path] = true
		n, err := copied.Consolidated().Node(path)
		switch {
		case f.bare && errors.Is(err, gozarr.ErrNotFound): // Writers differ on listing these.
		case errors.Is(f.err, gozarr.ErrUnsupported) && errors.Is(err, gozarr.ErrUnsupported):
		case f.err != nil || err != nil || !sameNode(f.node, n):
			stale = append(stale, path)
		}
	}
	for _, path := range copied.Consolidated().Paths() {
		if !seen[path] {
			stale = append(stale, path)
		}
	}
	return stale, nil
}

func unparsable(err error) bool {
	return errors.Is(err, gozarr.ErrCorrupt) || errors.Is(err, gozarr.ErrUnsupported) || errors.Is(err, gozarr.ErrTooLarge)
}

// storedCopy returns the group as its own documents describe it and as its
// consolidated metadata does. Unlike Open, it reports a copy that is damaged.
func (g *Group) storedCopy(ctx context.Context) (own, copied *metadata.Group, err error) {
	n, err := node.LoadConsolidated(ctx, g.store, g.path)
	switch {
	case errors.Is(err, gozarr.ErrNotFound): // an implicit group
		return nil, nil, nil
	case err != nil:
		return nil, nil, err
	case n.Array != nil:
		return nil, nil, notGroup(g.path)
	case n.Group.Format() == 3:
		return n.Group, n.Group, nil
	}
	zmetadata, err := node.Read(ctx, g.store, node.Key(g.path, node.Zmetadata))
	if zmetadata == nil {
		return nil, nil, err
	}
	copied, err = metadata.ParseV2Consolidated(zmetadata)
	return n.Group, copied, err
}

// sameNode compares by meaning, since other writers respell what they consolidate.
func sameNode(a, b metadata.Node) bool {
	if a.Format() != b.Format() || (a.Array == nil) != (b.Array == nil) || !sameAttributes(a.Attributes(), b.Attributes()) {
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

func sameAttributes(a, b metadata.Attributes) bool {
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
	var x, y any
	return a.Strict().Unmarshal(&x) == nil && b.Strict().Unmarshal(&y) == nil && fmt.Sprintf("%#v", x) == fmt.Sprintf("%#v", y)
}
