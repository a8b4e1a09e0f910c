package dtype

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// Parse returns the type with a Zarr v3 name ("float32", "r16"), a NumPy name
// ("<f4", "U8", "datetime64[ms]"), or the JSON of either version. A byte order in the
// name is dropped. Unlike [ParseV3], it fails if the type is not known.
func Parse(name string) (Type, error) {
	var t Type
	var err error
	if inner, ok := strings.CutPrefix(name, "vlen-array["); ok && strings.HasSuffix(inner, "]") && !strings.HasPrefix(inner, "vlen-") {
		t, err = Parse(inner[:len(inner)-1])
		t = VarArray(t)
	} else if strings.HasPrefix(name, "{") {
		t, err = ParseV3(json.RawMessage(name))
	} else if strings.HasPrefix(name, "[") {
		t, _, err = ParseNumPy(json.RawMessage(name))
	} else {
		t, _, err = parseName(name)
	}
	if err != nil {
		return Type{}, err
	}
	if !t.Known() {
		return Type{}, unsupportedf("data type %q", excerpt(name))
	}
	return t, nil
}

// parseName takes a name of either version. It gives the zero Type for one that is
// not known.
func parseName(name string) (t Type, big bool, err error) {
	if t, err := parseV3Name(name); t.Known() || err != nil {
		return t, false, err
	}
	return parseTypeString(name)
}

// aliases holds the names that some writers use in place of the registered ones.
var aliases = map[string]Type{
	"variable_length_bytes": Bytes, "variable_length_utf8": String, // zarr-python
	"binary":     Bytes,                               // early zarrs
	"complexf32": Complex64, "complexf64": Complex128, // Zarr.jl
}

func parseV3Name(name string) (Type, error) {
	if t, ok := predefined[name]; ok {
		return t, nil
	}
	if t, ok := aliases[name]; ok {
		return t, nil
	}
	if part, ok := strings.CutPrefix(name, "complex_"); ok {
		return ComplexOf(predefined[part]), nil
	}
	digits, ok := strings.CutPrefix(name, "r")
	bits, isNumber := parseLength(digits)
	switch {
	case !ok || !isNumber:
		return Type{}, nil
	case bits/8 > maxSize:
		return Type{}, sizeLimitError(name)
	case bits == 0 || bits%8 != 0:
		return Type{}, invalidf("data type %s: the bits must be a positive multiple of 8", excerpt(name))
	}
	return intern(description{name: "r" + strconv.Itoa(bits), kind: KindRaw, size: bits / 8}), nil
}

// rawBits tells Zarr's r* from NumPy's V. They differ in name and in fill value.
func (t Type) rawBits() bool { return t.Kind() == KindRaw && t.d.name[0] == 'r' }

// parseLength parses decimal digits, giving the largest int for too many.
func parseLength(digits string) (int, bool) {
	n, err := strconv.ParseUint(digits, 10, 63)
	return int(n), err == nil || errors.Is(err, strconv.ErrRange)
}

// ParseV3 parses the data_type of a Zarr v3 array. A well-formed name that it does not
// know gives a Type that is not [Type.Known] and that keeps its JSON.
func ParseV3(raw json.RawMessage) (Type, error) { return parseV3(raw, 0) }

func parseV3(raw json.RawMessage, depth int) (Type, error) {
	var object struct {
		Name          string          `json:"name"`
		Configuration json.RawMessage `json:"configuration"`
	}
	if json.Unmarshal(raw, &object.Name) != nil && json.Unmarshal(raw, &object) != nil || object.Name == "" {
		return Type{}, invalidf("data type %s is neither a name nor an object with a name", excerpt(raw))
	}
	var t Type
	var err error
	switch object.Name {
	case "struct", "structured":
		t, err = parseV3Struct(object.Configuration, depth)
	case "numpy.datetime64":
		t, err = parseV3Time(KindDateTime, object.Configuration)
	case "numpy.timedelta64":
		t, err = parseV3Time(KindTimeDelta, object.Configuration)
	case "fixed_length_utf32":
		t, err = parseV3Sized(FixedString, 4, object.Configuration)
	case "null_terminated_bytes":
		t, err = parseV3Sized(FixedBytes, 1, object.Configuration)
	case "raw_bytes":
		t, err = parseV3Sized(Raw, 1, object.Configuration)
	default:
		t, err = parseV3Name(object.Name)
		if err == nil && !t.Known() {
			// Early writers put NumPy's names here. One that says big-endian could
			// contradict the bytes codec, so it stays unknown.
			var big bool
			if t, big, err = parseTypeString(object.Name); big {
				t = Type{}
			}
		}
	}
	switch {
	case err != nil:
		return Type{}, err
	case t == Type{}:
		return unknown(object.Name, raw, 3), nil
	case !t.Known():
		return unknown(object.Name+" of "+t.String(), raw, 3), nil
	}
	return t, nil
}

// unknown returns a type that is only its name and its JSON, which must be valid.
func unknown(name string, raw json.RawMessage, format int) Type {
	var compact bytes.Buffer
	_ = json.Compact(&compact, raw)
	return intern(description{name: excerpt(name), json: compact.String(), format: format})
}

func parseV3Sized(build func(int) (Type, error), unit int, raw json.RawMessage) (Type, error) {
	var config struct {
		Bytes json.Number `json:"length_bytes"`
	}
	err := json.Unmarshal(raw, &config)
	n, ok := parseLength(strings.TrimSuffix(string(config.Bytes), ".0"))
	switch {
	case err != nil || !ok || n <= maxSize && n%unit != 0:
		return Type{}, invalidf("data type configuration %q: length_bytes must be a whole multiple of %d", excerpt(raw), unit)
	case n == 0:
		return Type{}, nil
	}
	return build(n / unit)
}

func parseV3Time(kind Kind, raw json.RawMessage) (Type, error) {
	var config struct {
		Unit  string `json:"unit"`
		Scale int    `json:"scale_factor"`
	}
	config.Scale = 1
	if err := json.Unmarshal(raw, &config); err != nil {
		return Type{}, invalidf("data type configuration %q: want a unit and a scale_factor", excerpt(raw))
	}
	return timeType(kind, config.Unit, config.Scale)
}

type v3Field struct {
	Name string          `json:"name"`
	Type json.RawMessage `json:"data_type"`
}

// parseV3Struct returns the type of the first field that is not known, if any.
func parseV3Struct(raw json.RawMessage, depth int) (Type, error) {
	if depth >= maxStructDepth {
		return Type{}, depthLimitError()
	}
	var config struct {
		Fields []json.RawMessage `json:"fields"`
	}
	if err := json.Unmarshal(raw, &config); err != nil {
		return Type{}, invalidf("data type configuration %q: want a list of fields", excerpt(raw))
	}
	var fields []Field
	for _, entry := range config.Fields {
		var field v3Field
		var pair []json.RawMessage
		if json.Unmarshal(entry, &pair) == nil && len(pair) == 2 && json.Unmarshal(pair[0], &field.Name) == nil {
			field.Type = pair[1]
		} else if json.Unmarshal(entry, &field) != nil {
			return Type{}, invalidf("struct field %s: want a name and a data_type", excerpt(entry))
		}
		t, err := parseV3(field.Type, depth+1)
		if err != nil {
			return Type{}, fmt.Errorf("struct field %q: %w", excerpt(field.Name), err)
		}
		if !t.Known() {
			return t, nil
		}
		fields = append(fields, Field{Name: field.Name, Type: t})
	}
	return Struct(fields...)
}

// V3 returns the type as the data_type of a Zarr v3 array. Sub-arrays and VarArray
// have no such form, and give ErrUnsupported.
func (t Type) V3() (json.RawMessage, error) {
	d := t.describe()
	configured := func(name, format string, args ...any) (json.RawMessage, error) {
		return fmt.Appendf(nil, `{"name":%q,"configuration":{%s}}`, name, fmt.Sprintf(format, args...)), nil
	}
	switch {
	case d.format == 3:
		return json.RawMessage(d.json), nil
	case d.kind == KindUnknown || d.kind == KindVarArray:
		return nil, unsupportedf("data type %s in Zarr v3", t)
	case d.kind == KindDateTime:
		return configured("numpy.datetime64", `"unit":%q,"scale_factor":%d`, d.unit.name, d.scale)
	case d.kind == KindTimeDelta:
		return configured("numpy.timedelta64", `"unit":%q,"scale_factor":%d`, d.unit.name, d.scale)
	case d.kind == KindFixedString:
		return configured("fixed_length_utf32", `"length_bytes":%d`, d.size)
	case d.kind == KindFixedBytes:
		return configured("null_terminated_bytes", `"length_bytes":%d`, d.size)
	case d.kind == KindRaw && !t.rawBits():
		return configured("raw_bytes", `"length_bytes":%d`, d.size)
	case d.kind != KindStruct:
		return quote(d.name), nil
	}
	fields := make([]string, len(d.fields))
	for i, f := range d.fields {
		if len(f.Shape) > 0 {
			return nil, unsupportedf("struct field %q is a sub-array, which Zarr v3 cannot express", f.Name)
		}
		raw, err := f.Type.V3()
		if err != nil {
			return nil, err
		}
		fields[i] = fmt.Sprintf(`{"name":%s,"data_type":%s}`, quote(f.Name), raw)
	}
	return configured("struct", `"fields":[%s]`, strings.Join(fields, ","))
}

// quote returns s as a JSON string, leaving the < and > of NumPy's names readable.
func quote(s string) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // A string always encodes.
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}
