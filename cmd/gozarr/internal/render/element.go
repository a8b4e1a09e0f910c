package render

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"strconv"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// An appender appends one element of a buffer in some notation.
type appender func(dst []byte, b dtype.Buffer, i int) []byte

// AppendText appends an element as NumPy prints it, with strings quoted and escaped.
func AppendText(dst []byte, b dtype.Buffer, i int) []byte {
	switch b.Type.Kind() {
	case dtype.KindString, dtype.KindFixedString:
		return strconv.AppendQuote(dst, textOf(b, i))
	case dtype.KindStruct, dtype.KindVarArray:
		return append(dst, Escape(string(b.AppendText(nil, i)))...)
	}
	return b.AppendText(dst, i)
}

// textOf returns an element of a string type, or of NumPy's S.
func textOf(b dtype.Buffer, i int) string {
	switch b.Type.Kind() {
	case dtype.KindString:
		return b.Items[i]
	case dtype.KindFixedBytes:
		return string(bytes.TrimRight(shapes.Element(b, i), "\x00"))
	}
	return string(b.AppendText(nil, i))
}

// AppendJSON appends an element as strict JSON. Integers are exact, and NaN and the
// infinities are the strings that Zarr's own metadata uses.
func AppendJSON(dst []byte, b dtype.Buffer, i int) []byte {
	switch t := b.Type; t.Kind() {
	case dtype.KindBool:
		return strconv.AppendBool(dst, b.Bytes[i] != 0)
	case dtype.KindInt, dtype.KindUint:
		return b.AppendText(dst, i)
	case dtype.KindFloat:
		start := len(dst)
		switch dst = b.AppendText(dst, i); string(dst[start:]) {
		case "nan":
			return append(dst[:start], `"NaN"`...)
		case "inf":
			return append(dst[:start], `"Infinity"`...)
		case "-inf":
			return append(dst[:start], `"-Infinity"`...)
		}
		return dst
	case dtype.KindComplex, dtype.KindVarArray:
		parts := dtype.Buffer{Type: t.Elem(), Bytes: shapes.Element(b, i)}
		return appendJSONList(dst, parts, []int{parts.Len()})
	case dtype.KindTimeDelta:
		if ticks, ok := ticksOf(b, i); ok {
			return strconv.AppendInt(dst, ticks, 10)
		}
	case dtype.KindBytes, dtype.KindRaw:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), shapes.Element(b, i)), '"')
	case dtype.KindStruct:
		separator := byte('{')
		for _, f := range t.Fields() {
			dst = append(appendJSONString(append(dst, separator), f.Name), ':')
			dst, separator = appendJSONList(dst, shapes.Field(shapes.Element(b, i), f), f.Shape), ','
		}
		return append(dst, '}')
	}
	return appendJSONString(dst, textOf(b, i))
}

// ticksOf reports false for NaT.
func ticksOf(b dtype.Buffer, i int) (int64, bool) {
	ticks := int64(binary.LittleEndian.Uint64(shapes.Element(b, i)))
	return ticks, ticks != math.MinInt64
}

func appendJSONList(dst []byte, b dtype.Buffer, shape []int) []byte {
	if len(shape) == 0 {
		return AppendJSON(dst, b, 0)
	}
	dst = append(dst, '[')
	each := shapes.Count(shape[1:]) * b.Type.Size()
	for i := range shape[0] {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendJSONList(dst, dtype.Buffer{Type: b.Type, Bytes: b.Bytes[i*each:][:each]}, shape[1:])
	}
	return append(dst, ']')
}

// csvAppender spreads a struct over as many cells as it has values. Text is passed
// through clean.
func csvAppender(clean func(string) string) appender {
	var cell appender
	cell = func(dst []byte, b dtype.Buffer, i int) []byte {
		switch b.Type.Kind() {
		case dtype.KindString, dtype.KindFixedString, dtype.KindFixedBytes:
			return appendCSVString(dst, clean(textOf(b, i)))
		case dtype.KindBytes, dtype.KindRaw:
			return appendCSVString(dst, base64.StdEncoding.EncodeToString(shapes.Element(b, i)))
		case dtype.KindVarArray:
			return appendCSVString(dst, string(AppendJSON(nil, b, i)))
		case dtype.KindTimeDelta:
			if ticks, ok := ticksOf(b, i); ok {
				return strconv.AppendInt(dst, ticks, 10)
			}
		case dtype.KindStruct:
			separator := ""
			for _, f := range b.Type.Fields() {
				values := shapes.Field(shapes.Element(b, i), f)
				for j := range values.Len() {
					dst, separator = cell(append(dst, separator...), values, j), ","
				}
			}
			return dst
		}
		return b.AppendText(dst, i)
	}
	return cell
}

// Value returns one value as [AppendText] prints it.
func Value(v dtype.Value) string {
	if kind := v.Type().Kind(); kind == dtype.KindString || kind == dtype.KindFixedString {
		return strconv.Quote(v.String())
	}
	return Escape(v.String())
}

// ValueJSON returns one value of a fixed size as [AppendJSON] prints it, or null for the zero Value.
func ValueJSON(v dtype.Value) json.RawMessage {
	if !v.Type().Known() {
		return json.RawMessage("null")
	}
	return AppendJSON(nil, dtype.Buffer{Type: v.Type(), Bytes: v.Bytes()}, 0)
}
