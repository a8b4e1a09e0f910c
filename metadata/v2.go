package metadata

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

var v2ArrayFields = []string{
	"zarr_format", "shape", "chunks", "dtype", "fill_value", "order", "filters", "compressor", "dimension_separator",
}

// ParseV2Array parses a .zarray document and its .zattrs, which is nil if absent.
func ParseV2Array(zarray, zattrs []byte) (*Array, error) {
	return parseV2(".zarray", zarray, zattrs, arrayFromV2)
}

func arrayFromV2(doc jsondoc.Object, attributes Attributes) (_ *Array, err error) {
	m := &Array{doc: doc, attributes: attributes, format: 2}
	if err := checkVersion(doc, 2); err != nil {
		return nil, err
	}
	if m.shape, err = parseLengths("shape", doc.Get("shape")); err != nil {
		return nil, err
	}
	if m.grid.Chunks, err = parseChunks("chunks", doc.Get("chunks"), m.shape); err != nil {
		return nil, err
	}
	if slices.Contains(m.grid.Chunks, 0) {
		repairEmptyChunks(m.grid.Chunks, nil)
		m.doc = doc.With("chunks", lengthsValue(m.grid.Chunks))
	}
	separator, err := parseSeparator("dimension_separator", doc.Get("dimension_separator"))
	if err != nil {
		return nil, err
	}
	m.keys, m.separatorDeclared = KeyEncoding{"v2", separator}.withDefaults(), separator != ""

	switch order, _ := doc.Get("order").Text(); {
	case strings.EqualFold(order, "F"):
		m.chain = v2Layout{order: "F"}.transposition(len(m.shape))
	case !strings.EqualFold(order, "C") && !doc.Get("order").IsEmpty():
		return nil, wrongField("order", `"C" or "F"`, doc.Get("order"))
	}
	codecs, err := parseV2Codecs(doc)
	if err != nil {
		return nil, err
	}
	objects, err := m.parseV2Type(codecs)
	if err != nil {
		return nil, err
	}
	if !objects {
		m.chain = append(m.chain, extension{name: "bytes"})
	}
	m.settleShuffle(codecs)
	m.chain = append(m.chain, codecs...)
	if err := m.parseFill(); err != nil {
		return nil, err
	}
	return m, nil
}

func reversedAxes(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = rank - 1 - i
	}
	return axes
}

// parseV2Codecs returns the filters and then the compressor.
func parseV2Codecs(doc jsondoc.Object) (codecs []extension, err error) {
	filters, ok := doc.Get("filters").List()
	if !ok { // nothing, or one filter without its list
		filters = []jsondoc.Value{doc.Get("filters")}
	}
	for i, v := range append(filters, doc.Get("compressor")) {
		if v.IsEmpty() {
			continue
		}
		o, _ := v.Object()
		id, _ := o.Get("id").Text()
		if id == "raw" || string(v) == `{"id":null}` || string(v) == `{"type":"raw"}` {
			continue // how N5's writers and others spell "no compressor"
		}
		if id == "" {
			field := "compressor"
			if i < len(filters) {
				field = fmt.Sprintf("filters[%d]", i)
			}
			return nil, wrongField(field, `an object with an "id"`, v)
		}
		codecs = append(codecs, extension{numcodecsPrefix + id, o.Without("id")}.withoutImagecodecs())
	}
	return codecs, nil
}

// parseV2Type sets the data type and byte order, and reports whether the elements
// are objects, which the first codec serializes and so gives their type.
func (m *Array) parseV2Type(codecs []extension) (objects bool, err error) {
	v := m.doc.Get("dtype")
	if v.IsNull() {
		return false, wrongField("dtype", "a string or a list of fields", v)
	}
	var first extension
	if len(codecs) > 0 {
		first = codecs[0]
	}
	name, _ := v.Text()
	name = strings.TrimLeft(name, "<>|=")
	objects = name == "O" || name == "O8" || name == "object"
	// Some writers label variable-length text with one of NumPy's text types.
	text := objects || name != "" && strings.Contains("SUT", name[:1])
	switch id, _ := first.numcodecsID(); {
	case text && id == "vlen-utf8", objects && (id == "categorize" || id == "json2"):
		m.dataType = dtype.String
		return true, nil
	case text && id == "vlen-bytes":
		m.dataType = dtype.Bytes
		return true, nil
	case objects && id == "vlen-array":
		element, _, err := dtype.ParseNumPy(first.config.Get("dtype").Strict().Raw())
		if err != nil {
			return false, inField("the dtype of vlen-array", err)
		}
		if element.Known() {
			m.dataType = dtype.VarArray(element)
			return true, nil
		}
	}
	if m.dataType, m.order, err = dtype.ParseNumPy(v.Strict().Raw()); err != nil {
		return false, inField("dtype", err)
	}
	return objects && len(codecs) > 0, nil
}

// v2Document spells a spec. It is checked by being parsed.
func (s ArraySpec) v2Document(chain []extension) (doc jsondoc.Object, err error) {
	if s.Grid.Edges != nil {
		return doc, unsupportedf("Zarr v2 has no rectilinear chunk grid")
	}
	layout, err := s.toV2Layout(chain)
	if err != nil {
		return doc, err
	}
	if keys := s.KeyEncoding; cmp.Or(keys.Name, "v2") != "v2" {
		return doc, unsupportedf("Zarr v2 has no chunk key encoding %q, so the chunks need new keys", keys.Name)
	}
	dataType, fill := jsondoc.Text("|O"), jsondoc.Null
	if !s.Type.Variable() {
		if dataType, err = compacted(s.Type.NumPy(layout.byteOrder)); err != nil {
			return doc, err
		}
	}
	if s.keepsRealFill() {
		fill = s.origin.doc.Get("fill_value")
	} else if given(s.Fill) {
		if fill, err = compacted(s.Fill.FillJSON(2, layout.byteOrder)); err != nil {
			return doc, fmt.Errorf("fill value: %w", err)
		}
	}
	filters, compressor := layout.filtersAndCompressor()
	doc.Set("zarr_format", jsondoc.Int(2))
	doc.Set("shape", lengthsValue(s.Shape))
	doc.Set("chunks", lengthsValue(s.Grid.Chunks))
	doc.Set("dtype", dataType)
	doc.Set("fill_value", fill)
	doc.Set("order", jsondoc.Text(layout.order))
	doc.Set("filters", filters)
	doc.Set("compressor", compressor)
	doc.Set("dimension_separator", jsondoc.Text(cmp.Or(s.KeyEncoding.Separator, ".")))
	return doc, nil
}
