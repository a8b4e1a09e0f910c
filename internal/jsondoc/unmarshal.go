package jsondoc

import (
	"bytes"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// Unmarshal is [json.Unmarshal], except that a float also takes NaN and the
// infinities, bare or quoted, and that an interface gets an integer exactly: as an
// int64, or failing that as a uint64 or a [json.Number].
func (v Value) Unmarshal(into any) error {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() {
		return fmt.Errorf("cannot decode into %T, which is no pointer to a variable", into)
	}
	return v.decode(target.Elem())
}

// decode walks the containers that may hold floats and interfaces. The rest, and
// every mismatch, goes to encoding/json.
func (v Value) decode(target reflect.Value) error {
	pointer := target.Addr().Interface()
	if u, ok := pointer.(json.Unmarshaler); ok {
		return u.UnmarshalJSON(v.Raw())
	}
	if _, ok := pointer.(encoding.TextUnmarshaler); ok || v.IsNull() {
		return json.Unmarshal(v.Strict(), pointer)
	}
	t := target.Type()
	switch t.Kind() {
	case reflect.Float32, reflect.Float64:
		if word := strings.Trim(string(v), `"`); slices.Contains(nonFinite, word) {
			f, err := strconv.ParseFloat(word, 64)
			target.SetFloat(f)
			return err
		}
	case reflect.Interface:
		if t.NumMethod() == 0 {
			target.Set(reflect.ValueOf(v.generic()))
			return nil
		}
	case reflect.Pointer:
		if target.IsNil() {
			target.Set(reflect.New(t.Elem()))
		}
		return v.decode(target.Elem())
	case reflect.Slice, reflect.Array:
		if items, ok := v.List(); ok {
			return decodeList(items, target)
		}
	case reflect.Map:
		if o, ok := v.Object(); ok && t.Key().Kind() == reflect.String {
			return o.decodeMap(target)
		}
	case reflect.Struct:
		fields, plain := plainFields(t)
		if o, ok := v.Object(); ok && plain {
			return o.decodeStruct(target, fields)
		}
	}
	return json.Unmarshal(v.Strict(), pointer)
}

func decodeList(items []Value, target reflect.Value) error {
	if target.Kind() == reflect.Slice {
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
	} else if target.Len() != len(items) {
		return fmt.Errorf("a list of %d does not fit %s", len(items), target.Type())
	}
	for i, item := range items {
		if err := item.decode(target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (o Object) decodeMap(target reflect.Value) error {
	t := target.Type()
	if target.IsNil() {
		target.Set(reflect.MakeMap(t))
	}
	for name, value := range o.All() {
		element := reflect.New(t.Elem()).Elem()
		if err := value.decode(element); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
		target.SetMapIndex(reflect.ValueOf(name).Convert(t.Key()), element)
	}
	return nil
}

func (o Object) decodeStruct(target reflect.Value, fields []field) error {
	for name, value := range o.All() {
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == name })
		if i < 0 {
			i = slices.IndexFunc(fields, func(f field) bool { return strings.EqualFold(f.name, name) })
		}
		if i < 0 {
			continue
		}
		if err := value.decode(target.Field(fields[i].index)); err != nil {
			return fmt.Errorf("%q: %w", name, err)
		}
	}
	return nil
}

func (v Value) generic() any {
	switch v[0] {
	case 'n':
		return nil
	case 't', 'f':
		return v[0] == 't'
	case '"':
		s, _ := v.Text()
		return s
	case '[':
		items, _ := v.List()
		list := make([]any, len(items))
		for i, item := range items {
			list[i] = item.generic()
		}
		return list
	case '{':
		o, _ := v.Object()
		members := make(map[string]any, o.Len())
		for name, value := range o.All() {
			members[name] = value.generic()
		}
		return members
	}
	if bytes.ContainsAny(v, ".eENI") {
		if f, err := strconv.ParseFloat(string(v), 64); err == nil {
			return f
		}
	} else if n, err := strconv.ParseInt(string(v), 10, 64); err == nil {
		return n
	} else if n, err := strconv.ParseUint(string(v), 10, 64); err == nil {
		return n
	}
	return json.Number(v)
}

// Same reports whether two values decode alike, whatever the order of their members and the
// spelling of their scalars. NaN is the same as NaN.
func Same(a, b Value) bool {
	var x, y any
	// Printing sorts a map's keys, and shows every NaN alike.
	return a.Unmarshal(&x) == nil && b.Unmarshal(&y) == nil && fmt.Sprintf("%#v", x) == fmt.Sprintf("%#v", y)
}
