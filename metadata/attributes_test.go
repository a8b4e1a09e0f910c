package metadata_test

import (
	"encoding/json"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/metadata"
)

type calibration struct {
	Scale  float64            `json:"scale"`
	Limits [2]float32         `json:"limits"`
	Extra  map[string]float64 `json:"extra,omitempty"`
	Note   *string            `json:"note,omitzero"`
	Hidden int                `json:"-"`
	Count  int
}

func TestAttributesAreSpelledAsPythonDoes(t *testing.T) {
	for want, v := range map[string]any{
		`2.0`:                            2.0,
		`2`:                              2,
		`[-0.0,0.1,1e+21,NaN,-Infinity]`: []float64{math.Copysign(0, -1), 0.1, 1e21, math.NaN(), math.Inf(-1)},
		`[0.1,3.0]`:                      []float32{0.1, 3},
		`18446744073709551615`:           uint64(math.MaxUint64),
		`{"a":"<é>","b":[null,1.0]}`:     map[string]any{"b": []any{nil, 1.0}, "a": "<é>"},
		`"AQI="`:                         []byte{1, 2},
		`"2020-01-02T00:00:00Z"`:         time.Date(2020, 1, 2, 0, 0, 0, 0, time.UTC),
		`[1.00,NaN]`:                     json.RawMessage(`[1.00, NaN]`),
		`[{"z":NaN,"a":1}]`:              []metadata.Attributes{attributes(`{"z":NaN,"a":1}`)},
		`{"scale":1.0,"limits":[0.0,Infinity],"Count":0}`: &calibration{Scale: 1, Limits: [2]float32{0, float32(math.Inf(1))}, Hidden: 1},
	} {
		a, err := metadata.Attributes{}.With("v", v)
		if raw, _ := a.Raw("v"); err != nil || string(raw) != want {
			t.Errorf("got %s, %v; want %s", raw, err, want)
		}
	}
}

func TestAttributesRefuseWhatJSONCannotHold(t *testing.T) {
	cycle := map[string]any{}
	cycle["self"] = cycle
	_, err := metadata.NewAttributes(cycle)
	wantError(t, err, gozarr.ErrTooLarge, "limit")
	for _, v := range []any{make(chan int), "\xff", json.RawMessage("{"), 1i} {
		_, err := metadata.Attributes{}.With("bad", v)
		wantError(t, err, gozarr.ErrInvalid, `"bad"`)
	}
	deep := must(metadata.Attributes{}.With("a", json.RawMessage(nested(999))))
	_, err = must(parse(v3(""))).WithAttributes(deep).Documents()
	wantError(t, err, gozarr.ErrTooLarge, "limit")
}

func TestAttributesGet(t *testing.T) {
	a := attributes(`{"c":{"scale":NaN,"limits":["-Infinity",Infinity],"count":3,"extra":{"x":1},"other":NaN},
		"mixed":[9007199254740993,18446744073709551615,1e999,2.0,Infinity,"NaN",{"k":null}]}`)
	var c calibration
	if err := a.Get("c", &c); err != nil || !math.IsNaN(c.Scale) || !math.IsInf(float64(c.Limits[0]), -1) || !math.IsInf(float64(c.Limits[1]), 1) || c.Count != 3 || c.Extra["x"] != 1 {
		t.Errorf("got %+v, %v", c, err)
	}
	var mixed any
	want := []any{int64(9007199254740993), uint64(math.MaxUint64), json.Number("1e999"), 2.0, math.Inf(1), "NaN", map[string]any{"k": nil}}
	if err := a.Get("mixed", &mixed); err != nil || !reflect.DeepEqual(mixed, want) {
		t.Errorf("got %#v, %v", mixed, err)
	}
	wantError(t, a.Get("absent", &mixed), gozarr.ErrNotFound, `"absent"`)
	wantError(t, a.Get("mixed", new([]int8)), gozarr.ErrType, "int8")
	wantError(t, a.Get("mixed", mixed), gozarr.ErrType, "pointer")
}

func TestAttributesKeepOrderAndBareNaN(t *testing.T) {
	a := must(attributes(`{"z":NaN,"gone":1,"a":"\u00b0","z":-Infinity}`).With("m", "NaN")).Without("gone")
	if !slices.Equal(a.Keys(), []string{"z", "a", "m"}) {
		t.Errorf("keys %v", a.Keys())
	}
	if doc := stored(must(parse(v3(""))).WithAttributes(a)); !strings.Contains(doc, `"z": -Infinity`) {
		t.Errorf("stored %s", doc)
	}
	wantJSON(t, string(must(json.Marshal(a))), `{"z":"-Infinity","a":"°","m":"NaN"}`)
}
