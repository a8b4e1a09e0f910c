package metadata

import (
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkkey"
	"github.com/gozarr/gozarr/internal/convention/nczarr"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// An Array is the validated metadata of an array in either format. It is
// immutable, and every slice that a method returns is the caller's own.
type Array struct {
	// doc is what is stored, apart from the attributes. The fields after attributes
	// are derived from it.
	doc        jsondoc.Object
	attributes Attributes

	format            int
	shape             []int
	dataType          dtype.Type
	order             dtype.ByteOrder
	grid              Grid
	keys              KeyEncoding
	separatorDeclared bool
	fill              dtype.Value
	chain             []extension
}

// A KeyEncoding says how chunk coordinates become keys.
type KeyEncoding struct {
	Name      string // "default", as in c/1/2, or "v2", as in 1.2
	Separator string // "/" or "."
}

// A ChunkSpec describes the elements of one stored chunk.
type ChunkSpec struct {
	Shape []int // not clipped to the array's shape
	Type  dtype.Type
	Fill  dtype.Value
}

// Format returns the Zarr version, 2 or 3.
func (m *Array) Format() int { return m.format }

// Shape returns the length of each dimension. Their product may overflow an int.
func (m *Array) Shape() []int { return slices.Clone(m.shape) }

// Type returns the data type, which may not be [dtype.Type.Known].
func (m *Array) Type() dtype.Type { return m.dataType }

// ByteOrder returns the byte order of a v2 data type. In v3 a codec states it.
func (m *Array) ByteOrder() dtype.ByteOrder { return m.order }

// Grid returns the grid of stored objects. Every length in it is positive: a
// stored 0 on an empty axis reads as 1.
func (m *Array) Grid() Grid { return m.grid.clone() }

// KeyEncoding returns the chunk key encoding, with both of its fields set.
func (m *Array) KeyEncoding() KeyEncoding { return m.keys }

// SeparatorDeclared is false for a v2 array without a dimension_separator. Its
// keys should hold dots, but some writers have nested them in folders.
func (m *Array) SeparatorDeclared() bool { return m.separatorDeclared }

// Fill returns what an absent chunk holds. If the fill value is null that is
// zero, or NaT for a time, as in zarr-python. It is the zero [dtype.Value] if the
// data type is unknown.
func (m *Array) Fill() dtype.Value { return m.fill }

// HasFill is false for a v2 array whose fill value is null or absent.
func (m *Array) HasFill() bool { return m.format == 3 || !m.fillIsNull() }

// Attributes returns the attributes. In v2 they include _ARRAY_DIMENSIONS.
func (m *Array) Attributes() Attributes { return m.attributes }

// DimensionNames returns a name for each dimension, with "" for null, or nil if
// none are stored. In v2 they are the attribute _ARRAY_DIMENSIONS, or without
// that the dimensions that netCDF has recorded.
func (m *Array) DimensionNames() []string {
	names, _ := parseNames(m.storedNames(), len(m.shape))
	return names
}

func (m *Array) storedNames() jsondoc.Value {
	if m.format == 3 {
		return m.doc.Get("dimension_names")
	}
	if names := m.attributes.members.Get(xarray.Dimensions); names != nil {
		return names
	}
	return nczarr.Dimensions(m.netCDFMark())
}

// netCDFMark is nil unless netCDF wrote the array, with its NCZarr extensions.
func (m *Array) netCDFMark() jsondoc.Value { return nczarr.Mark(m.doc, m.attributes.members) }

func parseNames(v jsondoc.Value, rank int) ([]string, bool) {
	items, ok := listed(v)
	if !ok || len(items) != rank {
		return nil, v.IsEmpty()
	}
	names := make([]string, rank)
	for i, item := range items {
		if names[i], ok = item.Text(); !ok && !item.IsNull() {
			return nil, false
		}
	}
	return names, true
}

// Codecs returns the chain that encodes a chunk. For v2 that is "transpose" if the
// order is F; then "bytes", whose byte order is [Array.ByteOrder], or the codec of
// an object array; then the filters and the compressor.
func (m *Array) Codecs() []Codec { return exportChain(m.chain) }

// ChunkKey returns a chunk's key, relative to the array.
func (m *Array) ChunkKey(coords []int) string {
	var scratch [64]byte
	return string(chunkkey.Append(scratch[:0], m.keys.Name == "default", m.keys.Separator[0], coords))
}

// ChunkSpec describes a chunk, or returns [gozarr.ErrBounds] if the array has none
// at those coordinates.
func (m *Array) ChunkSpec(coords []int) (ChunkSpec, error) {
	shape := make([]int, len(m.shape))
	inside := len(coords) == len(shape)
	for axis := 0; inside && axis < len(shape); axis++ {
		shape[axis], inside = m.grid.chunkLength(axis, coords[axis], m.shape[axis])
	}
	if !inside {
		return ChunkSpec{}, fmt.Errorf("%w: an array of shape %v has no chunk %v", gozarr.ErrBounds, m.shape, coords)
	}
	return ChunkSpec{Shape: shape, Type: m.dataType, Fill: m.fill}, nil
}

// WithShape returns a copy with another shape of the same rank. A rectilinear grid
// that is too short is extended with chunks as long as its last.
func (m *Array) WithShape(shape []int) (*Array, error) {
	if len(shape) != len(m.shape) {
		return nil, invalid(fmt.Errorf("shape %v cannot replace %v: the number of dimensions differs", shape, m.shape))
	}
	doc := m.doc.With("shape", lengthsValue(shape))
	if grid, extended := m.grid.covering(shape); extended {
		doc.Set("chunk_grid", grid.value())
	}
	resized, err := arrayFrom(m.format, doc, m.attributes)
	return resized, invalid(err)
}

// WithAttributes returns a copy with other attributes.
func (m *Array) WithAttributes(attributes Attributes) *Array {
	changed := *m
	changed.attributes = attributes
	return &changed
}

// Documents returns what to store, in the order to write it: zarr.json, or .zattrs
// and then .zarray, so that the array never exists without its attributes.
func (m *Array) Documents() ([]Document, error) {
	return documents(m.format, ".zarray", m.doc, m.attributes)
}

func arrayFrom(format int, doc jsondoc.Object, attributes Attributes) (*Array, error) {
	if format == 2 {
		return arrayFromV2(doc, attributes)
	}
	return arrayFromV3(doc, attributes)
}

func parseSeparator(field string, v jsondoc.Value) (string, error) {
	separator, _ := v.Text()
	if separator != "." && separator != "/" && !v.IsEmpty() && string(v) != `""` {
		return "", wrongField(field, `"/" or "."`, v)
	}
	return separator, nil
}
