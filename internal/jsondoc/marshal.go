package jsondoc

import (
	"bytes"
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"
)

// Marshal is [json.Marshal] with floats written as Python writes them: 2.0 keeps
// its point, and NaN and the infinities are bare. If exact returns a Value for
// something met on the way, that Value is used.
func Marshal(v any, exact func(any) Value) (Value, error) {
	return marshaler{exact}.value(reflect.ValueOf(v), 0)
}

type marshaler struct{ exact func(any) Value }

func (m marshaler) value(v reflect.Value, depth int) (Value, error) {
	// A level of JSON can take an interface, a pointer and a container, and a cycle ends here.
	if depth > 3*MaxDepth {
		return nil, errTooDeep
	}
	if !v.IsValid() {
		return Null, nil
	}
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Map, reflect.Slice:
		if v.IsNil() {
			return Null, nil
		}
	}
	self := v.Interface()
	if exact := m.exact(self); exact != nil {
		return exact, nil
	}
	if v.CanAddr() && v.Kind() != reflect.Pointer && v.Kind() != reflect.Interface {
		self = v.Addr().Interface()
	}
	switch self := self.(type) {
	case json.Marshaler:
		data, err := self.MarshalJSON()
		if err != nil {
			return nil, err
		}
		return Parse(data)
	case encoding.TextMarshaler, json.Number, *json.Number:
		return json.Marshal(self)
	}
	switch v.Kind() {
	case reflect.Float32, reflect.Float64:
		return marshalFloat(v), nil
	case reflect.String:
		if !utf8.ValidString(v.String()) {
			return nil, fmt.Errorf("the text %q is not UTF-8", v.String())
		}
		return Text(v.String()), nil
	case reflect.Pointer, reflect.Interface:
		return m.value(v.Elem(), depth+1)
	case reflect.Slice, reflect.Array:
		if v.Kind() == reflect.Array || v.Type().Elem().Kind() != reflect.Uint8 {
			return m.list(v, depth+1)
		}
	case reflect.Map:
		if v.Type().Key().Kind() == reflect.String {
			return m.mapping(v, depth+1)
		}
	case reflect.Struct:
		if fields, ok := plainFields(v.Type()); ok {
			return m.structure(v, fields, depth+1)
		}
	}
	return json.Marshal(self)
}

func marshalFloat(v reflect.Value) Value {
	var text []byte
	switch f := v.Float(); {
	case math.IsNaN(f):
		return Value("NaN")
	case math.IsInf(f, 1):
		return Value("Infinity")
	case math.IsInf(f, -1):
		return Value("-Infinity")
	case v.Kind() == reflect.Float32:
		text, _ = json.Marshal(float32(f)) // A finite float always encodes.
	default:
		text, _ = json.Marshal(f)
	}
	if !bytes.ContainsAny(text, ".e") {
		text = append(text, ".0"...)
	}
	return text
}

func (m marshaler) list(v reflect.Value, depth int) (_ Value, err error) {
	items := make([]Value, v.Len())
	for i := range items {
		if items[i], err = m.value(v.Index(i), depth); err != nil {
			return nil, err
		}
	}
	return Values(items...), nil
}

func (m marshaler) mapping(v reflect.Value, depth int) (Value, error) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
	var o Object
	for _, key := range keys {
		if !utf8.ValidString(key.String()) {
			return nil, fmt.Errorf("the name %q is not UTF-8", key.String())
		}
		value, err := m.value(v.MapIndex(key), depth)
		if err != nil {
			return nil, err
		}
		o.Set(key.String(), value)
	}
	return o.Value(), nil
}

func (m marshaler) structure(v reflect.Value, fields []field, depth int) (Value, error) {
	var o Object
	for _, f := range fields {
		if f.omits(v.Field(f.index)) {
			continue
		}
		value, err := m.value(v.Field(f.index), depth)
		if err != nil {
			return nil, err
		}
		o.Set(f.name, value)
	}
	return o.Value(), nil
}

type field struct {
	index   int
	name    string
	options []string
}

// plainFields lists the fields that encoding/json would use. It declines a struct
// with embedded fields or the option "string", whose rules are left to that package.
func plainFields(t reflect.Type) (fields []field, ok bool) {
	for i := range t.NumField() {
		f := t.Field(i)
		tag := f.Tag.Get("json")
		parts := strings.Split(tag, ",")
		if f.Anonymous || slices.Contains(parts[1:], "string") {
			return nil, false
		}
		if f.IsExported() && tag != "-" {
			fields = append(fields, field{i, cmp.Or(parts[0], f.Name), parts[1:]})
		}
	}
	return fields, true
}

func (f field) omits(v reflect.Value) bool {
	if slices.Contains(f.options, "omitzero") {
		if v.IsZero() {
			return true
		}
		if z, ok := v.Interface().(interface{ IsZero() bool }); ok && z.IsZero() {
			return true
		}
	}
	if !slices.Contains(f.options, "omitempty") {
		return false
	}
	switch v.Kind() {
	case reflect.Array, reflect.Map, reflect.Slice:
		return v.Len() == 0
	case reflect.Struct:
		return false
	}
	return v.IsZero()
}
