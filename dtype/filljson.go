package dtype

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// FillJSON returns v as the fill_value of an array in the given Zarr version, 2 or 3,
// whose elements are stored in the given byte order. The zero Value is null. Version 2
// has one spelling for every NaN; version 3 keeps the bits.
func (v Value) FillJSON(zarrFormat int, o ByteOrder) (json.RawMessage, error) {
	switch {
	case v.data == "" && (!v.t.Known() || v.t.Kind() == KindVarArray):
		return json.RawMessage("null"), nil
	case !v.t.Known():
		return json.RawMessage(v.data), nil
	}
	return fillWriter{zarrFormat, o}.append(nil, v.t, unsafecast.StringBytes(v.data))
}

type fillWriter struct {
	format int
	order  ByteOrder
}

// append writes an element that may lack trailing zeros.
func (w fillWriter) append(dst []byte, t Type, b []byte) ([]byte, error) {
	switch d := t.d; d.kind {
	case KindBool:
		return strconv.AppendBool(dst, loadBits(b) != 0), nil
	case KindInt, KindDateTime, KindTimeDelta:
		return strconv.AppendInt(dst, t.signed(loadBits(b)), 10), nil
	case KindUint:
		return strconv.AppendUint(dst, loadBits(b), 10), nil
	case KindFloat:
		return w.appendFloat(dst, t, loadBits(b)), nil
	case KindComplex:
		return w.appendList(dst, d.elem, b, []int{2})
	case KindVarArray:
		return w.appendList(dst, d.elem, b, []int{len(b) / d.elem.Size()})
	case KindString:
		return append(dst, quote(string(b))...), t.check(b)
	case KindFixedString:
		text, valid := appendUTF8(nil, b)
		if !valid {
			return nil, mismatchf("fill value %q is not valid Unicode", excerpt(text))
		}
		return append(dst, quote(string(text))...), nil
	case KindFixedBytes:
		return appendBase64(dst, trimZeros(b)), nil
	case KindBytes:
		return appendBase64(dst, b), nil
	}
	switch {
	case t.Size() > maxFillBytes:
		return nil, fillLimitError(t)
	case w.format != 2 && t.rawBits():
		return w.appendList(dst, Uint8, b, []int{t.Size()})
	case w.format != 2 && t.Kind() == KindStruct:
		return w.appendFields(dst, t, b)
	}
	stored := bytes.Clone(padded(b, t.Size()))
	if normalize := t.Normalizer(w.order); normalize != nil {
		normalize(stored)
	}
	return appendBase64(dst, stored), nil
}

func appendBase64(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, '"'), b), '"')
}

func (w fillWriter) appendFloat(dst []byte, t Type, bits uint64) []byte {
	switch x := t.d.float.Decode(bits); {
	case x != x && (w.format == 2 || bits == t.d.float.NaN()):
		return append(dst, `"NaN"`...)
	case x != x:
		return fmt.Appendf(dst, `"0x%0*x"`, 2*t.Size(), bits)
	case math.IsInf(x, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(x, -1):
		return append(dst, `"-Infinity"`...)
	default:
		// All the digits of the float64, so that no reader rounds twice.
		return appendFloat(dst, minifloat.Float64, math.Float64bits(x), true)
	}
}

func (w fillWriter) appendList(dst []byte, t Type, b []byte, shape []int) (_ []byte, err error) {
	if len(shape) == 0 {
		return w.append(dst, t, b)
	}
	stride := Field{Type: t, Shape: shape[1:]}.size()
	dst = append(dst, '[')
	for i := range shape[0] {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = w.appendList(dst, t, window(b, i*stride, stride), shape[1:]); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

func (w fillWriter) appendFields(dst []byte, t Type, b []byte) (_ []byte, err error) {
	separator := byte('{')
	for _, f := range t.d.fields {
		dst = append(append(append(dst, separator), quote(f.Name)...), ':')
		if dst, err = w.appendList(dst, f.Type, window(b, f.Offset, f.size()), f.Shape); err != nil {
			return nil, fieldError(f, err)
		}
		separator = ','
	}
	return append(dst, '}'), nil
}
