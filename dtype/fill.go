package dtype

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
)

// maxFillBytes bounds a fill value that takes more room than the JSON it came from.
const maxFillBytes = 16 << 20

func fillLimitError(t Type) error {
	return fmt.Errorf("%w: a fill value of %s exceeds the limit of %d bytes", gozarr.ErrTooLarge, excerpt(t.String()), maxFillBytes)
}

// ParseFill parses the fill_value of an array in the given Zarr version, 2 or 3. The
// byte order is that of the stored elements, which a struct in base64 follows.
//
// It takes whatever has one sensible meaning: null or nothing for zero, 0 for any type,
// numbers in quotes, 1.0 for an integer, a bare NaN, and either version's spelling in
// the other. A value that the type cannot hold is an error. For a type that is not
// known, the Value only keeps the JSON.
func (t Type) ParseFill(raw json.RawMessage, zarrFormat int, o ByteOrder) (Value, error) {
	raw = bytes.TrimSpace(raw)
	if !t.Known() && len(raw) > 0 && string(raw) != "null" {
		return Value{t, string(raw)}, nil
	}
	b, err := fillParser{zarrFormat, o}.parse(t, raw)
	switch {
	case errors.Is(err, gozarr.ErrTooLarge):
		return Value{}, err
	case err != nil:
		return Value{}, invalidf("fill value %s for data type %s: %v", excerpt(raw), excerpt(t.String()), err)
	}
	return newValue(t, b), nil
}

type fillParser struct {
	format int
	order  ByteOrder
}

// parse returns an element that may lack trailing zeros.
func (p fillParser) parse(t Type, raw []byte) ([]byte, error) {
	raw = bytes.TrimSpace(raw)
	if len(raw) == 0 || string(raw) == "null" {
		return nil, nil
	}
	// A scalar's text is the same with and without quotes.
	text, quoted := string(raw), raw[0] == '"'
	if quoted {
		if err := json.Unmarshal(raw, &text); err != nil {
			return nil, err
		}
	}
	switch kind := t.Kind(); {
	case kind == KindComplex:
		return p.parseComplex(t.Elem(), raw)
	case t.Numeric() || kind == KindDateTime || kind == KindTimeDelta:
		return p.parseNumber(t, raw, text)
	case !quoted && (isZeroNumber(text) || text == "false"):
		return nil, nil // zarr-python 2 gave every array the fill value 0.
	case kind == KindString || kind == KindFixedString:
		return parseTextFill(t, text, quoted)
	case kind == KindVarArray && (!quoted || text != ""):
		return p.parseList(t.Elem(), raw, -1)
	case kind == KindStruct && !quoted:
		return p.parseFields(t, raw)
	default:
		return p.parseBytes(t, raw, text)
	}
}

func parseTextFill(t Type, text string, quoted bool) ([]byte, error) {
	if !quoted {
		// A NaN is how pandas and xarray mark missing text. Other numbers are their digits.
		x, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return nil, errors.New("not a string")
		}
		if x != x {
			return nil, nil
		}
	}
	if t == String {
		return []byte(text), nil
	}
	text = strings.TrimRight(text, "\x00")
	n := utf8.RuneCountInString(text)
	if n > t.Size()/4 {
		return nil, errors.New("too long")
	}
	b := make([]byte, 4*n)
	for i, r := range []rune(text) {
		storeBits(b[4*i:][:4], uint64(r))
	}
	return b, nil
}

func (p fillParser) parseComplex(part Type, raw []byte) ([]byte, error) {
	switch raw[0] {
	case '[':
		return p.parseList(part, raw, 2)
	case '{': // Zarr.jl
		pair, err := Struct(Field{Name: "re", Type: part}, Field{Name: "im", Type: part})
		if err != nil {
			return nil, err
		}
		return p.parseFields(pair, raw)
	}
	return p.parse(part, raw)
}

// parseBytes takes base64 or a list of bytes.
func (p fillParser) parseBytes(t Type, raw []byte, text string) (b []byte, err error) {
	switch raw[0] {
	case '[':
		b, err = p.parseList(Uint8, raw, -1)
	case '"':
		if b, err = base64.StdEncoding.DecodeString(text); err == nil {
			break
		}
		if p.format == 2 && (t.Kind() == KindFixedBytes || t == Bytes) {
			b, err = []byte(text), nil // As written before the specification asked for base64.
		} else if b, err = base64.RawStdEncoding.DecodeString(text); err != nil {
			err = errors.New("not base64")
		}
	default:
		err = errors.New("neither base64 nor a list of bytes")
	}
	switch {
	case err != nil || t.Variable() || len(b) == 0:
		return b, err
	case t.Kind() == KindFixedBytes:
		if b = trimZeros(b); len(b) > t.Size() {
			return nil, errors.New("too long")
		}
	case len(b) != t.Size():
		return nil, fmt.Errorf("%d bytes, want %d", len(b), t.Size())
	default:
		if normalize := t.Normalizer(p.order); normalize != nil {
			normalize(b)
		}
	}
	return b, nil
}

// parseList parses a list of n elements, or of any number if n is negative.
func (p fillParser) parseList(t Type, raw []byte, n int) ([]byte, error) {
	items, ok := splitList(raw)
	switch {
	case !ok:
		return nil, errors.New("not a list")
	case n >= 0 && len(items) != n:
		return nil, fmt.Errorf("a list of %d, want %d", len(items), n)
	case len(items) > maxFillBytes/t.Size():
		return nil, fillLimitError(t)
	}
	b := make([]byte, len(items)*t.Size())
	for i, item := range items {
		element, err := p.parse(t, item)
		if err != nil {
			return nil, err
		}
		copy(b[i*t.Size():], element)
	}
	return b, nil
}

// parseFields takes an object with a member for each field, or a list in their order.
func (p fillParser) parseFields(t Type, raw []byte) ([]byte, error) {
	fields := t.d.fields
	items, isList := splitList(raw)
	if !isList {
		var members map[string]json.RawMessage
		if json.Unmarshal(quoteBareWords(raw), &members) != nil {
			return nil, errors.New("neither an object nor base64")
		}
		for _, f := range fields {
			if members[f.Name] == nil {
				return nil, fmt.Errorf("no value for the field %q", excerpt(f.Name))
			}
			items = append(items, members[f.Name])
		}
	}
	if len(items) != len(fields) {
		return nil, fmt.Errorf("a list of %d for %d fields", len(items), len(fields))
	}
	var b []byte
	for i, f := range fields {
		part, err := p.parseSubArray(f.Type, f.Shape, items[i])
		if err == nil {
			b, err = place(b, f.Offset, part, t)
		}
		if err != nil {
			return nil, fieldError(f, err)
		}
	}
	return b, nil
}

func (p fillParser) parseSubArray(t Type, shape []int, raw []byte) (b []byte, err error) {
	if len(shape) == 0 {
		return p.parse(t, raw)
	}
	items, ok := splitList(raw)
	if !ok || len(items) != shape[0] {
		return nil, fmt.Errorf("want a list of %d", shape[0])
	}
	stride := Field{Type: t, Shape: shape[1:]}.size()
	for i, item := range items {
		part, err := p.parseSubArray(t, shape[1:], item)
		if err == nil {
			b, err = place(b, i*stride, part, t)
		}
		if err != nil {
			return nil, err
		}
	}
	return b, nil
}

// place appends part to b at an offset past its end, unless part is all zeros.
func place(b []byte, offset int, part []byte, t Type) ([]byte, error) {
	if allZero(part) {
		return b, nil
	}
	if offset > maxFillBytes {
		return nil, fillLimitError(t)
	}
	return append(append(b, make([]byte, offset-len(b))...), part...), nil
}

func splitList(raw []byte) (items []json.RawMessage, ok bool) {
	ok = json.Unmarshal(quoteBareWords(raw), &items) == nil
	return items, ok
}

// quoteBareWords puts the NaN and Infinity that Python writes in quotes.
func quoteBareWords(raw []byte) []byte {
	out := make([]byte, 0, len(raw))
	inString := false
	for i := 0; i < len(raw); i++ {
		n := 1
		switch {
		case raw[i] == '"':
			inString = !inString
		case inString && raw[i] == '\\':
			n = min(2, len(raw)-i)
		case !inString:
			for _, word := range []string{"NaN", "Infinity", "-Infinity"} {
				if bytes.HasPrefix(raw[i:], []byte(word)) {
					out = strconv.AppendQuote(out, word)
					i, n = i+len(word), 0
					break
				}
			}
		}
		out = append(out, raw[i:i+n]...)
		i += n - 1
	}
	return out
}
