package metadata

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

var v3ArrayFields = []string{
	"zarr_format", "node_type", "shape", "data_type", "chunk_grid", "chunk_key_encoding",
	"fill_value", "codecs", "attributes", "dimension_names", "storage_transformers",
}

func arrayFromV3(doc jsondoc.Object, attributes Attributes) (_ *Array, err error) {
	m := &Array{doc: doc, attributes: attributes, format: 3, separatorDeclared: true}
	if v := doc.Get("consolidated_metadata"); v != nil && v.IsEmpty() {
		m.doc = doc.Without("consolidated_metadata")
	}
	if err := checkUnderstood(m.doc, v3ArrayFields); err != nil {
		return nil, err
	}
	if err := checkTransformers(doc.Get("storage_transformers")); err != nil {
		return nil, err
	}
	if m.shape, err = parseLengths("shape", doc.Get("shape")); err != nil {
		return nil, err
	}
	if _, err = parseExtension("data_type", doc.Get("data_type")); err != nil {
		return nil, err
	}
	if m.dataType, err = dtype.ParseV3(doc.Get("data_type").Strict().Raw()); err != nil {
		return nil, inField("data_type", err)
	}
	if m.grid, err = parseGrid(doc.Get("chunk_grid"), m.shape); err != nil {
		return nil, err
	}
	if m.keys, err = parseKeyEncoding(doc.Get("chunk_key_encoding")); err != nil {
		return nil, err
	}
	if m.chain, err = parseChain(doc.Get("codecs")); err != nil {
		return nil, err
	}
	if _, ok := parseNames(m.storedNames(), len(m.shape)); !ok {
		return nil, wrongField("dimension_names", fmt.Sprintf("a list of %d strings or nulls", len(m.shape)), m.storedNames())
	}
	if err := m.parseFill(); err != nil {
		return nil, err
	}
	if slices.Contains(m.grid.Chunks, 0) {
		repairEmptyChunks(m.grid.Chunks, m.chain)
		m.doc = m.doc.With("chunk_grid", m.grid.value()).With("codecs", jsondoc.List(m.chain, extension.value))
	}
	return m, nil
}

func checkTransformers(v jsondoc.Value) error {
	transformers, ok := v.List()
	if !ok && !v.IsEmpty() {
		return wrongField("storage_transformers", "a list", v)
	}
	for _, transformer := range transformers {
		if ignorable(transformer) {
			continue
		}
		e, err := parseExtension("storage transformer", transformer)
		if err != nil {
			return err
		}
		return unsupportedf("storage transformer %q", e.name)
	}
	return nil
}

func parseKeyEncoding(v jsondoc.Value) (KeyEncoding, error) {
	e, err := parseExtension("chunk_key_encoding", v)
	if err != nil {
		return KeyEncoding{}, err
	}
	if e.name != "default" && e.name != "v2" {
		return KeyEncoding{}, unsupportedf("chunk key encoding %q", e.name)
	}
	separator, err := parseSeparator("the separator of chunk_key_encoding", e.config.Get("separator"))
	return KeyEncoding{e.name, separator}.withDefaults(), err
}

func (k KeyEncoding) withDefaults() KeyEncoding {
	if k.Name == "v2" {
		return KeyEncoding{k.Name, cmp.Or(k.Separator, ".")}
	}
	return KeyEncoding{cmp.Or(k.Name, "default"), cmp.Or(k.Separator, "/")}
}

// v3Document spells a spec. It is checked by being parsed.
func (s ArraySpec) v3Document(chain []extension) (doc jsondoc.Object, err error) {
	dataType, err := compacted(s.Type.V3())
	if err != nil {
		return doc, err
	}
	if !given(s.Fill) {
		s.Fill = s.Type.Zero()
	}
	fill, err := compacted(s.Fill.FillJSON(3, dtype.LittleEndian))
	if err != nil {
		return doc, fmt.Errorf("fill value: %w", err)
	}
	if s.keepsNullFill() {
		fill = jsondoc.Null
	}
	for i, e := range chain {
		if e.name == "bytes" && e.config.Get("endian").IsNull() {
			endian, err := endianOf(s.Type, s.ByteOrder)
			if err != nil {
				return doc, err
			}
			chain[i] = e.with("endian", endian)
		}
	}
	respellInnerChunkShapes(chain)
	keys := s.KeyEncoding.withDefaults()
	doc.Set("zarr_format", jsondoc.Int(3))
	doc.Set("node_type", jsondoc.Text("array"))
	doc.Set("shape", lengthsValue(s.Shape))
	doc.Set("data_type", dataType)
	doc.Set("chunk_grid", s.Grid.value())
	doc.Set("chunk_key_encoding", named(keys.Name, "separator", jsondoc.Text(keys.Separator)).value())
	doc.Set("fill_value", fill)
	doc.Set("codecs", jsondoc.List(chain, extension.value))
	if names := s.namesValue(); names != nil {
		doc.Set("dimension_names", names)
	}
	return doc, nil
}
