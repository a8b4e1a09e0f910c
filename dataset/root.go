package dataset

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// consolidatedNodes returns a root's consolidated metadata, in a map that the caller may change.
func consolidatedNodes(root *metadata.Group) (map[string]metadata.Node, error) {
	nodes := map[string]metadata.Node{}
	c := root.Consolidated()
	if c == nil {
		return nil, fmt.Errorf("%w: the root's consolidated metadata was removed", gozarr.ErrConflict)
	}
	for _, path := range c.Paths() {
		n, err := c.Node(path)
		if err != nil {
			return nil, err
		}
		nodes[path] = n
	}
	return nodes, nil
}

// root returns g with the manifest, and with nodes as its consolidated metadata, after
// bringing them into line with the manifest. A new split is laid out as the first one is.
func (m *manifest) root(g *metadata.Group, nodes map[string]metadata.Node) (*metadata.Group, error) {
	for _, path := range m.groups() {
		if nodes[path].Group == nil {
			empty, err := metadata.NewGroup(g.Format(), metadata.Attributes{})
			if err != nil {
				return nil, err
			}
			nodes[path] = metadata.Node{Group: empty}
		}
	}
	for _, p := range m.parts() {
		a := nodes[p.path].Array
		if a == nil {
			a = nodes[partPath(m.Splits[0].Name, p.column, p.role)].Array
		}
		if a == nil {
			return nil, errMissing(p.path)
		}
		a, err := p.resize(a)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.path, err)
		}
		nodes[p.path] = metadata.Node{Array: a}
	}
	consolidated, err := metadata.NewConsolidated(nodes)
	if err != nil {
		return nil, err
	}
	return m.into(g.WithConsolidated(consolidated))
}

// into returns g with the manifest.
func (m *manifest) into(g *metadata.Group) (*metadata.Group, error) {
	raw, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	attributes, err := g.Attributes().With(manifestAttribute, json.RawMessage(raw))
	return g.WithAttributes(attributes), err
}

// publishAll brings the own document of every group and array up to this version.
func (s *snapshot) publishAll(ctx context.Context) error {
	for _, path := range s.manifest.groups() {
		err := s.updateDocument(ctx, path, func(own metadata.Node) (metadata.Node, error) {
			if own != (metadata.Node{}) {
				return metadata.Node{}, nil
			}
			return s.authority(ctx, s.root, path)
		})
		if err != nil {
			return err
		}
	}
	return s.publish(ctx, s.manifest.parts())
}

// publish brings some arrays' own documents up to this version. It only ever lengthens an
// array, so it needs no ownership, and does no harm when it runs late.
func (s *snapshot) publish(ctx context.Context, parts []part) error {
	return each(ctx, s.crew, len(parts), func(ctx context.Context, i int) error {
		p, committed := parts[i], s.arrays[parts[i].path].Metadata()
		return s.updateDocument(ctx, p.path, func(own metadata.Node) (metadata.Node, error) {
			if own == (metadata.Node{}) {
				return metadata.Node{Array: committed}, nil
			}
			if err := p.checkUntouched(own.Array, committed); err != nil || own.Array.Shape()[0] >= p.shape[0] {
				return metadata.Node{}, err
			}
			longer, err := p.resize(own.Array)
			return metadata.Node{Array: longer}, err
		})
	})
}

// updateDocument changes or creates a node's own zarr.json. The zero Node stands for a
// missing document in f's argument, and for no change in its result.
func (h *home) updateDocument(ctx context.Context, path string, f func(metadata.Node) (metadata.Node, error)) error {
	return node.SwapDocument(ctx, h.store, h.key(node.Key(path, node.ZarrJSON)), func(old []byte) (_ []byte, err error) {
		var n metadata.Node
		if old != nil {
			if n, err = metadata.ParseV3(slices.Clone(old)); err != nil {
				return nil, err
			}
		}
		if n, err = f(n); err != nil || n == (metadata.Node{}) {
			return nil, err
		}
		documents, err := n.Documents()
		if err != nil {
			return nil, err
		}
		return documents[0].Data, nil
	})
}

// checkUntouched reports an array whose own metadata has been changed by something other
// than a commit. Lagging behind the root is no such change, and nor are attributes.
func (p part) checkUntouched(own, committed *metadata.Array) error {
	if own == nil || own.Type() != p.dataType || len(own.Shape()) != len(p.shape) || !slices.Equal(own.Shape()[1:], p.shape[1:]) {
		return p.check(own)
	}
	length := p.shape[0]
	if own.Shape()[0] != length && (own.Attributes().Get(committedAttribute, &length) != nil || own.Shape()[0] != length) {
		return fmt.Errorf("%s: %w: the column is out of step: the array was resized to %d, and the manifest commits %d",
			p.path, gozarr.ErrCorrupt, own.Shape()[0], p.shape[0])
	}
	sameName := func(a, b metadata.Codec) bool { return a.Name == b.Name }
	if !slices.Equal(own.Grid().Chunks, committed.Grid().Chunks) || own.KeyEncoding() != committed.KeyEncoding() ||
		!slices.EqualFunc(own.Codecs(), committed.Codecs(), sameName) {
		return fmt.Errorf("%s: %w: the array's own metadata has another layout than the root's copy of it", p.path, gozarr.ErrCorrupt)
	}
	return nil
}

func errMissing(path string) error {
	return fmt.Errorf("%s: %w: the manifest needs this node, and it is missing", path, gozarr.ErrCorrupt)
}
