package dtype

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// numPyCodes holds the types that have a NumPy type string without parameters.
var numPyCodes = map[string]Type{
	"b1": Bool, "i1": Int8, "i2": Int16, "i4": Int32, "i8": Int64,
	"u1": Uint8, "u2": Uint16, "u4": Uint32, "u8": Uint64,
	"f2": Float16, "f4": Float32, "f8": Float64, "c8": Complex64, "c16": Complex128,
}

// parseTypeString parses a string such as "<f4". It gives the zero Type for one that
// is not known, which includes NumPy's strings of length 0.
func parseTypeString(name string) (t Type, big bool, err error) {
	if name != "" && strings.IndexByte("<>|=", name[0]) >= 0 {
		big, name = name[0] == '>', name[1:]
	}
	if t, ok := numPyCodes[name]; ok {
		return t, big, nil
	}
	if name == "?" {
		return Bool, false, nil
	}
	base, unit, hasUnit := strings.Cut(name, "[")
	if kind := timeKinds[base]; kind != KindUnknown {
		if !hasUnit {
			unit = "generic]"
		}
		unit, closed := strings.CutSuffix(unit, "]")
		if !closed {
			return Type{}, false, nil
		}
		letters := strings.TrimLeft(unit, "0123456789")
		scale, hasScale := parseLength(unit[:len(unit)-len(letters)])
		if !hasScale {
			scale = 1
		}
		t, err = timeType(kind, letters, scale)
		return t, big, err
	}
	if name == "" {
		return Type{}, false, nil
	}
	if n, ok := parseLength(name[1:]); ok && n > 0 {
		switch name[0] {
		case 'U':
			t, err = FixedString(n)
		case 'S', 'a':
			t, err = FixedBytes(n)
		case 'V':
			t, err = Raw(n)
		}
	}
	return t, big, err
}

var timeKinds = map[string]Kind{
	"M8": KindDateTime, "datetime64": KindDateTime, "m8": KindTimeDelta, "timedelta64": KindTimeDelta,
}

// ParseNumPy parses the dtype of a Zarr v2 array: a type string, a list of fields, or
// a name such as TensorStore's "bfloat16". One that it does not know gives a Type that
// is not [Type.Known] and that keeps its JSON. So does "|O", whose meaning depends on
// the array's filters.
func ParseNumPy(raw json.RawMessage) (Type, ByteOrder, error) {
	var parser numPyParser
	t, err := parser.parse(raw, 0)
	if err != nil {
		return Type{}, ByteOrder{}, err
	}
	if !t.Known() {
		return t, ByteOrder{}, nil
	}
	return t, orderOf(string(parser.marks)), nil
}

type numPyParser struct {
	marks []byte // '<' or '>' for each type met that has a byte order
}

func (p *numPyParser) parse(raw json.RawMessage, depth int) (Type, error) {
	var name string
	if json.Unmarshal(raw, &name) == nil && name != "" {
		t, big, err := parseName(name)
		switch {
		case err != nil:
			return Type{}, err
		case t.Size() == 0:
			return unknown(name, raw, 2), nil
		case t.wordSize() > 1 && big:
			p.marks = append(p.marks, '>')
		case t.wordSize() > 1:
			p.marks = append(p.marks, '<')
		}
		return t, nil
	}
	if depth >= maxStructDepth {
		return Type{}, depthLimitError()
	}
	var entries [][]json.RawMessage
	if json.Unmarshal(raw, &entries) != nil || entries == nil {
		return Type{}, invalidf("data type %s is neither a type string nor a list of fields", excerpt(raw))
	}
	var fields []Field
	for i, entry := range entries {
		f, err := p.parseField(entry, depth)
		if err != nil {
			return Type{}, fmt.Errorf("struct field %d: %w", i, err)
		}
		if !f.Type.Known() {
			return unknown("struct of "+f.Type.String(), raw, 2), nil
		}
		if f.Name == "" { // Padding, which NumPy names so when it reads it back.
			f.Name = "f" + strconv.Itoa(i)
		}
		fields = append(fields, f)
	}
	return Struct(fields...)
}

func (p *numPyParser) parseField(entry []json.RawMessage, depth int) (f Field, err error) {
	if len(entry) != 2 && len(entry) != 3 {
		return f, invalidf("want a name, a type and optionally a shape")
	}
	var titleAndName []string
	if json.Unmarshal(entry[0], &titleAndName) == nil && len(titleAndName) == 2 {
		f.Name = titleAndName[1]
	} else if json.Unmarshal(entry[0], &f.Name) != nil {
		return f, invalidf("the name %s is not a string", excerpt(entry[0]))
	}
	if len(entry) == 3 && json.Unmarshal(entry[2], &f.Shape) != nil {
		f.Shape = make([]int, 1)
		if json.Unmarshal(entry[2], &f.Shape[0]) != nil {
			return f, invalidf("the shape %s is not a list of integers", excerpt(entry[2]))
		}
	}
	f.Type, err = p.parse(entry[1], depth+1)
	return f, err
}

// NumPy returns the type as the dtype of a Zarr v2 array. Variable-length types are
// "|O". A small float or integer that NumPy lacks goes by its v3 name if TensorStore
// reads that, and only little-endian. Any other type gives ErrUnsupported.
func (t Type) NumPy(o ByteOrder) (json.RawMessage, error) { return t.numPy(&orderCursor{order: o}) }

func (t Type) numPy(orders *orderCursor) (json.RawMessage, error) {
	d := t.describe()
	switch {
	case d.format == 2:
		return json.RawMessage(d.json), nil
	case t.Variable():
		return quote("|O"), nil
	case d.kind == KindStruct:
		return t.numPyFields(orders)
	}
	mark := "|"
	if t.wordSize() > 1 {
		if mark = "<"; orders.nextIsBig() {
			mark = ">"
		}
	}
	for code, coded := range numPyCodes {
		if coded == t {
			return quote(mark + code), nil
		}
	}
	switch d.kind {
	case KindDateTime:
		return quote(mark + "M8" + d.unit.suffix(d.scale)), nil
	case KindTimeDelta:
		return quote(mark + "m8" + d.unit.suffix(d.scale)), nil
	case KindFixedString, KindFixedBytes:
		return quote(mark + d.name), nil
	case KindRaw:
		return quote("|V" + strconv.Itoa(d.size)), nil
	}
	switch {
	case !slices.Contains(namedInV2, t):
		return nil, unsupportedf("data type %s in Zarr v2", t)
	case mark == ">":
		return nil, unsupportedf("big-endian %s in Zarr v2", t)
	}
	return quote(d.name), nil
}

// namedInV2 is the types that NumPy lacks and TensorStore writes by their v3 names.
var namedInV2 = []Type{
	Int2, Int4, BFloat16, Float4E2M1FN, Float8E3M4, Float8E4M3FN,
	Float8E4M3FNUZ, Float8E4M3B11FNUZ, Float8E5M2, Float8E5M2FNUZ,
}

func (t Type) numPyFields(orders *orderCursor) (json.RawMessage, error) {
	entries := make([]string, len(t.d.fields))
	for i, f := range t.d.fields {
		raw, err := f.Type.numPy(orders)
		if err != nil {
			return nil, err
		}
		if len(f.Shape) > 0 {
			raw = fmt.Appendf(raw, ",%s", strings.ReplaceAll(fmt.Sprint(f.Shape), " ", ","))
		}
		entries[i] = fmt.Sprintf("[%s,%s]", quote(f.Name), raw)
	}
	return json.RawMessage("[" + strings.Join(entries, ",") + "]"), nil
}
