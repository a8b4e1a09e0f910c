package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
)

func decoded(t *testing.T, data []byte) (v any) {
	t.Helper()
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("encoding/json refuses %q: %v", data, err)
	}
	return v
}

// rebuilt takes a value apart and puts it together again.
func rebuilt(v Value) Value {
	if items, ok := v.List(); ok {
		return List(items, rebuilt)
	}
	o, ok := v.Object()
	if !ok {
		return v
	}
	for i := range o.members {
		o.members[i].value = rebuilt(o.members[i].value)
	}
	return o.Value()
}

// FuzzParse holds the scanner to encoding/json.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		`{"a": [1, -2.5e+3, true, null, {}], "b\"\\": "\u00e9,]}", "a": {"c": [[]]}}`, `[NaN, -Infinity, "NaN", -1]`,
		`[{"a":1},{"b":[{"c":2}]}]`, "\"a\tb\"", `01`, `1.`, `-`, `[1,]`, `{"a"}`, `"\x"`, `"\u12"`, `nul`, `{} x`, "\xff\xfe1\x00",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := Parse(data)
		if err != nil {
			if json.Valid(data) && !errors.Is(err, gozarr.ErrTooLarge) {
				t.Fatalf("refused valid JSON: %v", err)
			}
			return
		}
		want := decoded(t, v.Strict())
		if json.Valid(data) && !reflect.DeepEqual(want, decoded(t, data)) {
			t.Fatalf("compacted to %s", []byte(v))
		}
		if utf8.Valid(v) && !reflect.DeepEqual(want, decoded(t, rebuilt(v).Strict())) {
			t.Fatalf("rebuilt as %s", []byte(rebuilt(v)))
		}
		formatted, err := v.Format(3)
		if again, _ := Parse(formatted); err != nil || !bytes.Equal(again, v) {
			t.Fatalf("formatted as %s, %v", formatted, err)
		}
		if list, _ := want.([]any); v.Len() != len(list) {
			t.Fatalf("counted %d elements", v.Len())
		}
		if err := v.Unmarshal(new(any)); err != nil {
			t.Fatal(err)
		}
	})
}

func TestLargeObjectKeepsOrderAndLastDuplicate(t *testing.T) {
	var members []string
	for i := range 40 {
		members = append(members, fmt.Sprintf(`"k%d":%d`, 39-i, i))
	}
	o, _ := Value("{" + strings.Join(members, ",") + `,"k\u0033":true}`).Object()
	changed := o.With("k39", Null).With("new", Int(1)).Without("k20")
	members[36] = `"k3":true`
	if got, want := string(o.Value()), "{"+strings.Join(members, ",")+"}"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if o.Get("new") != nil || changed.Get("k20") != nil || string(changed.Get("k0")) != "39" || !changed.Get("k39").IsNull() {
		t.Errorf("changed to %s", []byte(changed.Value()))
	}
}

func TestSizeLimit(t *testing.T) {
	if _, err := Parse(make([]byte, MaxBytes+1)); !errors.Is(err, gozarr.ErrTooLarge) || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
