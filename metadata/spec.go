package metadata

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/nczarr"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// An ArraySpec is the editable form of an [Array].
type ArraySpec struct {
	// Format is the Zarr version, 2 or 3. The default is 3.
	Format int
	Shape  []int
	Type   dtype.Type
	// ByteOrder applies unless a "bytes" codec gives its own.
	ByteOrder dtype.ByteOrder
	Grid      Grid
	// KeyEncoding is by default "default" in v3, and "v2" in v2.
	KeyEncoding KeyEncoding
	// Fill is by default zero in v3, and null in v2.
	Fill dtype.Value
	// Codecs is a chain in v3's terms, such as transpose, bytes, zstd. For v2 it is
	// translated to an order, filters and a compressor. The default is the type's
	// serializer alone.
	Codecs     []Codec
	Attributes Attributes
	// DimensionNames has "" for a dimension without a name. In v2 it sets the
	// attribute _ARRAY_DIMENSIONS.
	DimensionNames []string

	// origin is the array that the spec came from, for what the fields above cannot hold.
	origin *Array
	// hidden has the attributes that netCDF gave a v2 array for its own use, while the spec is in v3.
	hidden jsondoc.Object
}

// Spec returns the array's description, to be changed and given to [NewArray]. It
// also carries, unseen, the array's ignorable extensions and extra v2 keys.
func (m *Array) Spec() ArraySpec {
	s := ArraySpec{
		Format: m.format, Shape: m.Shape(), Type: m.dataType, ByteOrder: m.order, Grid: m.Grid(), KeyEncoding: m.keys,
		Codecs: m.Codecs(), Attributes: m.attributes, DimensionNames: m.DimensionNames(), origin: m,
	}
	if m.HasFill() && !m.fillIsPlaceholder() {
		s.Fill = m.fill
	}
	if m.format == 3 {
		s.hidden = v2Part(m.doc, "attributes")
	}
	return s
}

// NewArray validates a spec. It returns [gozarr.ErrUnsupported] for what the format
// cannot express. The codecs' own settings are left to package codec.
func NewArray(s ArraySpec) (*Array, error) {
	m, err := s.array()
	return m, invalid(err)
}

func (s ArraySpec) array() (_ *Array, err error) {
	if s.Format, err = chosenFormat(s.Format); err != nil {
		return nil, err
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	chain, err := importChain(s.Codecs)
	if err != nil {
		return nil, err
	}
	if len(chain) == 0 {
		chain = []extension{defaultSerializer(s.Type)}
	}
	var doc jsondoc.Object
	if s.Format == 3 {
		doc, err = s.v3Document(chain)
	} else if doc, err = s.v2Document(chain); s.namesValue() != nil && !s.namedByNetCDF() {
		s.Attributes = s.Attributes.with(xarray.Dimensions, s.namesValue())
	}
	if err != nil {
		return nil, err
	}
	if doc = withExtras(doc, s.extras()); s.Format == 3 {
		doc = withV2Part(doc, "attributes", s.hidden)
	} else if doc, err = s.withBytesSpelled(doc); err != nil {
		return nil, err
	}
	m, err := arrayFrom(s.Format, doc, s.Attributes)
	if err == nil && m.dataType != s.Type {
		return nil, unsupportedf("in Zarr v%d with these codecs, the data type %s would be read as %s", s.Format, s.Type, m.dataType)
	}
	return m, err
}

// check refuses what the parsers would tolerate, or could not see in a document.
func (s ArraySpec) check() error {
	switch {
	case s.Type == dtype.Type{}:
		return fmt.Errorf("no data type is given")
	case !s.Type.Known():
		return unsupportedf("data type %s", s.Type)
	case given(s.Fill) && s.Fill.Type() != s.Type:
		return fmt.Errorf("%w: the fill value is %s, but the array is %s", gozarr.ErrType, s.Fill.Type(), s.Type)
	case s.Grid.Edges != nil && s.Grid.Chunks != nil:
		return fmt.Errorf("a grid has either Chunks or Edges, not both")
	case slices.ContainsFunc(s.Grid.Chunks, func(n int) bool { return n <= 0 }):
		return fmt.Errorf("chunk shape %v has a length that is not positive", s.Grid.Chunks)
	case len(s.DimensionNames) > 0 && len(s.DimensionNames) != len(s.Shape):
		return fmt.Errorf("%d dimension names are given for %d dimensions", len(s.DimensionNames), len(s.Shape))
	}
	return nil
}

func given(v dtype.Value) bool { return v.Type() != dtype.Type{} }

func defaultSerializer(t dtype.Type) extension {
	switch {
	case t == dtype.String:
		return extension{name: "vlen-utf8"}
	case t == dtype.Bytes:
		return extension{name: "vlen-bytes"}
	case t.Variable():
		return extension{name: numcodecsPrefix + "vlen-array"}
	}
	return extension{name: "bytes"}
}

// namesValue returns the dimension names to store, or nil.
func (s ArraySpec) namesValue() jsondoc.Value {
	if s.DimensionNames == nil || len(s.DimensionNames) != len(s.Shape) {
		return nil
	}
	if s.origin != nil && len(s.Shape) > 0 && slices.Equal(s.origin.DimensionNames(), s.DimensionNames) {
		stored, _ := listed(s.origin.storedNames()) // tells "" from null
		return jsondoc.Values(stored...)
	}
	return jsondoc.List(s.DimensionNames, func(name string) jsondoc.Value {
		if name == "" {
			return jsondoc.Null
		}
		return jsondoc.Text(name)
	})
}

// namedByNetCDF reports whether the spec comes from a v2 array whose dimension names only netCDF's
// mark gives, and that mark still does.
func (s ArraySpec) namedByNetCDF() bool {
	if s.origin == nil || s.origin.format != 2 || s.origin.attributes.members.Get(xarray.Dimensions) != nil ||
		s.Attributes.members.Get(xarray.Dimensions) != nil {
		return false
	}
	return string(nczarr.Dimensions(nczarr.Mark(s.extras(), s.Attributes.members))) == string(s.namesValue())
}

// extras returns the origin's unknown fields, as the spec's format stores them.
func (s ArraySpec) extras() jsondoc.Object {
	if s.origin == nil {
		return jsondoc.Object{}
	}
	known := v3ArrayFields
	if s.origin.format == 2 {
		known = v2ArrayFields
	}
	extras := s.origin.doc.Without(known...)
	if s.origin.format != s.Format {
		return convertExtras(extras, s.Format)
	}
	return extras
}

// compacted takes over JSON that package dtype made.
func compacted(raw json.RawMessage, err error) (jsondoc.Value, error) {
	if err != nil {
		return nil, err
	}
	return jsondoc.Parse(raw)
}
