package npy

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

// packing says which bytes of an element in a file are data. NumPy's aligned structs
// have padding between their fields, and Zarr's have none.
type packing struct {
	size   int
	padded bool
	fields []packedField
}

type packedField struct {
	offset, count int
	packing
}

// pack appends the data of count elements. Dst may be src[:0].
func (p *packing) pack(dst, src []byte, count int) []byte {
	if !p.padded {
		return append(dst, src[:count*p.size]...)
	}
	for i := range count {
		for j := range p.fields {
			f := &p.fields[j]
			dst = f.pack(dst, src[i*p.size+f.offset:], f.count)
		}
	}
	return dst
}

func parseDescr(descr literal) (dtype.Type, dtype.ByteOrder, packing, error) {
	raw, element, err := translateDescr(descr)
	if err != nil {
		return dtype.Type{}, dtype.ByteOrder{}, packing{}, err
	}
	t, order, err := parseKnown(raw)
	return t, order, element, err
}

func parseKnown(raw json.RawMessage) (dtype.Type, dtype.ByteOrder, error) {
	t, order, err := dtype.ParseNumPy(raw)
	if err != nil {
		return t, order, fmt.Errorf(".npy header: descr: %w", err)
	}
	if !t.Known() || t.Size() == 0 {
		return t, order, fmt.Errorf("%w: NumPy type %.200s", gozarr.ErrUnsupported, raw)
	}
	return t, order, nil
}

// translateDescr returns the Zarr v2 form of a type, which differs from NumPy's only
// in being JSON and in having no padding or titles.
func translateDescr(descr literal) (json.RawMessage, packing, error) {
	switch descr.kind {
	case listLiteral:
		return translateFields(descr.items)
	case stringLiteral:
		if strings.HasPrefix(strings.TrimLeft(descr.text, "<>|="), "O") {
			return nil, packing{}, fmt.Errorf("%w: the file holds pickled Python objects (type %q), which are never read; save text with astype(str)",
				gozarr.ErrUnsupported, descr.text)
		}
		raw, err := json.Marshal(descr.text)
		if err != nil {
			return nil, packing{}, err
		}
		t, _, err := parseKnown(json.RawMessage(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(raw))))
		return raw, packing{size: t.Size()}, err
	}
	return nil, packing{}, badHeader("descr is not a type or a list of fields")
}

func translateFields(fields []literal) (json.RawMessage, packing, error) {
	var element packing
	translated := [][]any{}
	for _, field := range fields {
		if len(field.items) < 2 || len(field.items) > 3 {
			return nil, element, badHeader("a field is not (name, type) or (name, type, shape)")
		}
		name := field.items[0]
		if len(name.items) == 2 { // (title, name)
			name = name.items[1]
		}
		if name.kind != stringLiteral {
			return nil, element, badHeader("a field's name is not a string")
		}
		raw, inner, err := translateDescr(field.items[1])
		if err != nil {
			return nil, element, err
		}
		entry, count := []any{name.text, raw}, 1
		if len(field.items) == 3 {
			shape, ok := field.items[2].lengths()
			if !ok {
				return nil, element, badHeader("the shape of field %q is not a tuple of lengths", name.text)
			}
			entry, count = append(entry, shape), shapes.Count(shape)
		}
		if name.text == "" && strings.HasPrefix(field.items[1].text, "|V") {
			element.padded = true
		} else {
			translated = append(translated, entry)
			element.fields = append(element.fields, packedField{element.size, count, inner})
			element.padded = element.padded || inner.padded
		}
		element.size = shapes.Add(element.size, shapes.Mul(count, inner.size))
	}
	raw, err := json.Marshal(translated)
	return raw, element, err
}

// formatDescr writes ASCII only, so that version 1 serves for any field name.
func formatDescr(t dtype.Type) (string, error) {
	if fields := t.Fields(); len(fields) > 0 {
		parts := make([]string, len(fields))
		for i, f := range fields {
			descr, err := formatDescr(f.Type)
			if err != nil {
				return "", err
			}
			if len(f.Shape) > 0 {
				descr += ", " + wording.Shape(f.Shape)
			}
			parts[i] = "(" + strconv.QuoteToASCII(f.Name) + ", " + descr + ")"
		}
		return "[" + strings.Join(parts, ", ") + "]", nil
	}
	var name string
	raw, err := t.NumPy(dtype.LittleEndian)
	// Zarr v2 also has plain names, such as "bfloat16", that NumPy does not know.
	if err != nil || t.Variable() || json.Unmarshal(raw, &name) != nil || strings.IndexAny(name, "<|") != 0 {
		return "", fmt.Errorf("%w: .npy has no type for %s", gozarr.ErrUnsupported, t)
	}
	return "'" + name + "'", nil
}
