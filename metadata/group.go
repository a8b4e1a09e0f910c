package metadata

import (
	"github.com/gozarr/gozarr/internal/jsondoc"
)

const consolidatedField = "consolidated_metadata"

var v3GroupFields = []string{"zarr_format", "node_type", "attributes", consolidatedField}

// A Group is the metadata of a group in either format. It is immutable.
type Group struct {
	doc          jsondoc.Object // what is stored, apart from the attributes
	attributes   Attributes
	format       int
	consolidated *Consolidated
}

// NewGroup returns the metadata of a group in Zarr v2, or by default v3.
func NewGroup(format int, attributes Attributes) (*Group, error) {
	format, err := chosenFormat(format)
	if err != nil {
		return nil, err
	}
	g := &Group{attributes: attributes, format: format}
	if g.doc.Set("zarr_format", jsondoc.Int(format)); format == 3 {
		g.doc.Set("node_type", jsondoc.Text("group"))
		g.doc.Set("attributes", jsondoc.Null) // holds their place ahead of a consolidated copy
	}
	return g, nil
}

// ParseV2Group parses a .zgroup document and its .zattrs, which is nil if absent.
func ParseV2Group(zgroup, zattrs []byte) (*Group, error) {
	return parseV2(".zgroup", zgroup, zattrs, groupFromV2)
}

func groupFromV2(doc jsondoc.Object, attributes Attributes) (*Group, error) {
	if err := checkVersion(doc, 2); err != nil {
		return nil, err
	}
	return &Group{doc: doc, attributes: attributes, format: 2}, nil
}

func groupFromV3(doc jsondoc.Object, attributes Attributes) (*Group, error) {
	if err := checkUnderstood(doc, v3GroupFields); err != nil {
		return nil, err
	}
	consolidated, err := parseInline(doc.Get(consolidatedField))
	if err != nil {
		return nil, err
	}
	return &Group{doc: doc, attributes: attributes, format: 3, consolidated: consolidated}, nil
}

// Format returns the Zarr version, 2 or 3.
func (g *Group) Format() int { return g.format }

// Attributes returns the attributes.
func (g *Group) Attributes() Attributes { return g.attributes }

// WithAttributes returns a copy with other attributes and the same consolidated metadata.
func (g *Group) WithAttributes(attributes Attributes) *Group {
	changed := *g
	changed.attributes = attributes
	return &changed
}

// Consolidated returns the group's copy of the metadata beneath it, or nil.
func (g *Group) Consolidated() *Consolidated { return g.consolidated }

// WithConsolidated returns a copy with other consolidated metadata, or with none
// if c is nil.
func (g *Group) WithConsolidated(c *Consolidated) *Group {
	changed := *g
	if changed.consolidated = c; c == nil {
		changed.doc = g.doc.Without(consolidatedField)
	}
	return &changed
}

// ToFormat returns the group in the given Zarr version. If that is the other one,
// the consolidated metadata is left out.
func (g *Group) ToFormat(format int) (*Group, error) {
	converted, err := NewGroup(format, g.attributes)
	if err != nil {
		return nil, err
	}
	if converted.format == g.format {
		return g, nil
	}
	converted.doc = withExtras(converted.doc, convertExtras(g.doc.Without(v3GroupFields...), converted.format))
	return converted, nil
}

// Documents returns what to store, in the order to write it: zarr.json; or .zattrs,
// .zmetadata if the group is consolidated, and .zgroup.
func (g *Group) Documents() ([]Document, error) {
	doc := g.doc
	if g.consolidated == nil {
		return documents(g.format, ".zgroup", doc, g.attributes)
	}
	if err := g.consolidated.checkFormat(g.format); err != nil {
		return nil, err
	}
	if g.format == 3 {
		return documents(3, "", doc.With(consolidatedField, g.consolidated.inline()), g.attributes)
	}
	own, err := documents(2, ".zgroup", doc, g.attributes)
	if err != nil {
		return nil, err
	}
	zmetadata, err := layOut(".zmetadata", g.consolidated.zmetadata(g))
	return []Document{own[0], zmetadata, own[1]}, err
}
