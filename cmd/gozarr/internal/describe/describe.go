// Package describe gathers what the info and tree commands print.
package describe

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math/big"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A Description is what the metadata says of a node, in the form that --json prints.
type Description struct {
	Path string `json:"path"`
	// NodeType is "array", "group", or "unreadable", in which case only Error is set.
	NodeType   string `json:"node_type"`
	Error      string `json:"error,omitempty"`
	ZarrFormat int    `json:"zarr_format,omitempty"`
	// Version is the one that the address names in an Icechunk repository, such as "branch.main",
	// and Snapshot the id that it stood for. Only the root has them.
	Version  string `json:"version,omitempty"`
	Snapshot string `json:"snapshot,omitempty"`
	*ArrayFacts
	*GroupFacts
	*Labels
	Attributes metadata.Attributes `json:"attributes"`
	Stored     *Usage              `json:"stored,omitempty"`
	Children   []*Description      `json:"children,omitempty"`

	Node metadata.Node `json:"-"`
}

// ArrayFacts are the part of a [Description] that only arrays have.
type ArrayFacts struct {
	Shape          []int    `json:"shape"`
	DataType       string   `json:"data_type"`
	DimensionNames []string `json:"dimension_names"`
	Chunks         []int    `json:"chunks"` // innermost; nil if they vary
	Shards         []int    `json:"shards"`
	// Edges holds the runs of a rectilinear grid along each axis, as [length, count].
	Edges [][][2]int `json:"edges,omitempty"`
	// Grid counts the stored objects along each axis.
	Grid         []int            `json:"grid"`
	FillValue    json.RawMessage  `json:"fill_value"`
	Codecs       []metadata.Codec `json:"codecs"`
	KeyEncoding  string           `json:"key_encoding"`
	KeySeparator string           `json:"key_separator"`
	// Bytes is the size of all the elements, or nil if they have no fixed size.
	Bytes *big.Int `json:"bytes"`
	// Unsupported says why the data cannot be read.
	Unsupported string `json:"unsupported,omitempty"`
}

// GroupFacts are the part of a [Description] that only groups have.
type GroupFacts struct {
	*Contents
	Consolidated bool `json:"consolidated"`
	Dataset      bool `json:"dataset"`
}

// Contents counts the nodes beneath a group, at all depths.
type Contents struct {
	Arrays int `json:"arrays"`
	Groups int `json:"groups"`
}

// Usage is what a node takes in its store, apart from metadata.
type Usage struct {
	Objects int64 `json:"objects"`
	Bytes   int64 `json:"bytes"`
	// Ratio is an array's size over its stored size. Absent chunks raise it.
	Ratio float64 `json:"ratio,omitempty"`
}

// Options say how a store is described.
type Options struct {
	// TrustCopies uses consolidated metadata where there is some, to save requests.
	TrustCopies bool
	// Sizes adds what each node takes in the store, for which every object is listed.
	Sizes bool
}

// Tree describes the node at the root of a store, which holds the descriptions of its children.
func Tree(ctx context.Context, st *blobstore.Store, opts Options) (*Description, error) {
	t, err := tree.Load(ctx, st, tree.Options{TrustCopies: opts.TrustCopies, Commits: dataset.Is})
	if err != nil {
		return nil, err
	}
	if err := t.Members[0].Err; err != nil {
		return nil, err
	}
	all := make([]*Description, len(t.Members))
	for i, m := range t.Members {
		all[i] = describe(st, m)
		if opts.Sizes {
			all[i].Stored = &Usage{}
		}
	}
	if opts.Sizes {
		for entry, err := range st.List(ctx, "") {
			if err != nil {
				return nil, err
			}
			if !t.IsDocument(entry.Key) {
				d := all[t.Owner(entry.Key)]
				d.Stored.Objects++
				d.Stored.Bytes += entry.Size
			}
		}
	}
	for _, d := range all[1:] {
		parent := all[t.Owner(d.Path)]
		parent.Children = append(parent.Children, d)
	}
	all[0].total()
	return all[0], nil
}

// Root describes the root alone, so a group has no Contents.
func Root(ctx context.Context, st *blobstore.Store) (*Description, error) {
	root, err := tree.OpenConsolidated(ctx, st, "")
	if err != nil {
		return nil, err
	}
	d := describe(st, root)
	if d.GroupFacts != nil {
		d.Contents = nil
	}
	return d, nil
}

// total adds up what lies beneath a node.
func (d *Description) total() {
	for _, child := range d.Children {
		child.total()
		switch {
		case d.GroupFacts == nil:
		case child.ArrayFacts != nil:
			d.Arrays++
		case child.GroupFacts != nil:
			d.Arrays, d.Groups = d.Arrays+child.Arrays, d.Groups+child.Groups+1
		}
		if d.Stored != nil {
			d.Stored.Objects += child.Stored.Objects
			d.Stored.Bytes += child.Stored.Bytes
		}
	}
	if d.Stored != nil && d.Stored.Bytes > 0 && d.ArrayFacts != nil && d.Bytes != nil && d.Bytes.IsInt64() {
		d.Stored.Ratio = float64(d.Bytes.Int64()) / float64(d.Stored.Bytes)
	}
}

func describe(st *blobstore.Store, member tree.Member) *Description {
	d := &Description{Path: member.Path, Node: member.Node}
	if member.Err != nil {
		d.NodeType, d.Error = "unreadable", render.Reword(member.Err.Error())
		return d
	}
	d.ZarrFormat, d.Attributes = member.Node.Format(), member.Node.Attributes()
	if g := member.Node.Group; g != nil {
		d.NodeType, d.GroupFacts = "group", &GroupFacts{Contents: &Contents{}, Consolidated: g.Consolidated() != nil, Dataset: dataset.Is(g)}
		return d
	}

	m := member.Node.Array
	d.NodeType, d.ArrayFacts = "array", &ArrayFacts{
		Shape: append([]int{}, m.Shape()...), DataType: m.Type().String(), DimensionNames: m.DimensionNames(),
		Chunks: m.Grid().Chunks, KeyEncoding: m.KeyEncoding().Name, KeySeparator: m.KeyEncoding().Separator,
	}
	for _, c := range m.Codecs() {
		c.Config = json.RawMessage(jsondoc.Value(c.Config).Strict())
		d.Codecs = append(d.Codecs, c)
	}
	if fill, err := m.Fill().FillJSON(m.Format(), m.ByteOrder()); err == nil && m.HasFill() {
		d.FillValue = json.RawMessage(jsondoc.Value(fill).Strict())
	}
	for _, runs := range m.Grid().Edges {
		pairs := make([][2]int, len(runs))
		for i, run := range runs {
			pairs[i] = [2]int{run.Length, run.Count}
		}
		d.Edges = append(d.Edges, pairs)
	}
	if size := m.Type().Size(); size > 0 {
		d.Bytes = shapes.ExactCount(append(m.Shape(), size))
	}
	a, err := array.FromMetadata(st, member.Path, m)
	if err == nil {
		err = a.Supported()
	}
	if err != nil {
		// The outermost error only names the operation and the array.
		d.Unsupported = render.Reword(cmp.Or(errors.Unwrap(err), err).Error())
	}
	if a != nil {
		d.Chunks, d.Shards, d.Grid = a.Chunks(), a.Shards(), append([]int{}, a.Grid().Counts()...)
	}
	return d
}
