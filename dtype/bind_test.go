package dtype_test

import (
	"encoding/hex"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// binds checks that v is the given element both ways, and whether T can be viewed.
func binds[T any](t *testing.T, name string, v T, element string, viewable bool) {
	t.Helper()
	typ := must(dtype.Parse(name))
	binding, err := dtype.Bind[T](typ)
	if err != nil {
		t.Errorf("%s: %v", name, err)
		return
	}
	b := dtype.NewBuffer(typ, []int{2})
	for i := range b.Bytes {
		b.Bytes[i] = 0xaa
	}
	if err := binding.Encode(b, []T{v, v}); err != nil || hex.EncodeToString(b.At(1).Bytes()) != element {
		t.Errorf("%s: %v encodes as %x, %v; want %s", name, v, b.At(1).Bytes(), err, element)
	}
	back := make([]T, 2)
	if err := binding.Decode(back, b); err != nil || !reflect.DeepEqual(back[1], v) {
		t.Errorf("%s: %s decodes as %v, %v; want %v", name, element, back[1], err, v)
	}
	if view, ok := binding.View(back); ok != viewable || ok && !view.At(1).Equal(b.At(1)) {
		t.Errorf("%s: View as %T gives %v, %v", name, v, view, ok)
	}
}

func TestBindings(t *testing.T) {
	type celsius float32
	type label string
	binds(t, "bool", true, "01", true)
	binds(t, "int64", -2, "feffffffffffffff", true)
	binds(t, "float32", celsius(1.5), "0000c03f", true)
	binds(t, "int4", int8(-8), "f8", false)
	binds(t, "float16", dtype.Round[dtype.F16](1), "003c", true)
	binds(t, "float4_e2m1fn", dtype.Round[dtype.F4E2M1FN](-6), "0f", false)
	binds(t, "complex_bfloat16", dtype.RoundComplex[dtype.BF16](1-2i), "803f00c0", true)
	binds(t, "string", label("é"), "c3a9", true)
	binds(t, "U3", "\x00😀", "0000000000f6010000000000", false)
	binds(t, "S3", "é", "c3a900", false)
	binds(t, "S3", []byte{0, 1}, "000100", false)
	binds(t, "S2", [2]byte{1, 0}, "0100", true)
	binds(t, "r16", []byte{1, 0}, "0100", false)
	binds(t, "bytes", []byte{0xff, 0}, "ff00", false)
	binds(t, "bytes", []byte{}, "", false)
	binds(t, "vlen-array[int16]", []int16{1, -1}, "0100ffff", false)
	binds(t, "vlen-array[U1]", []string{"a", ""}, "6100000000000000", false)

	type point struct{ X, Y uint8 }
	type record struct {
		Wait   time.Duration `zarr:"t"`
		Name   string
		Path   [2][1]point
		Cached int `zarr:"-"`
	}
	binds(t, `[["x","|u1"],["y","|u1"]]`, point{1, 2}, "0102", true)
	binds(t, `[["y","|u1"],["x","|u1"]]`, point{1, 2}, "0201", false)
	binds(t, `[["name","|S2"],["path",[["y","|u1"],["x","|u1"]],[2,1]],["t","<m8[s]"]]`,
		record{time.Minute, "a", [2][1]point{{{1, 2}}, {{3, 4}}}, 0}, "6100020104033c00000000000000", false)
}

func refuses[T any](t *testing.T, name string, v T, cause string) {
	t.Helper()
	typ := must(dtype.Parse(name))
	binding, err := dtype.Bind[T](typ)
	if err == nil {
		err = binding.Encode(dtype.NewBuffer(typ, nil), []T{v})
	}
	if !errors.Is(err, gozarr.ErrType) || !strings.Contains(err.Error(), cause) {
		t.Errorf("%T %v as %s: got %v, want an error about %q", v, v, name, err, cause)
	}
}

func TestBindingsRefuse(t *testing.T) {
	type embedded struct{ dtype.F16 }
	refuses(t, "int32", float32(0), "float32 does not match data type int32")
	refuses(t, "float32", 0.0, "use float32")
	refuses(t, "float16", uint16(0), "use dtype.F16")
	refuses(t, "float16", embedded{}, "use dtype.F16")
	refuses(t, "uint16", dtype.F16(0), "use uint16")
	refuses(t, "float8_e4m3fn", dtype.F8E4M3(0), "use dtype.F8E4M3FN")
	refuses(t, "int64", time.Second, "use int64")
	refuses(t, "M8[ns]", time.Second, "time.Time")
	refuses(t, "bytes", "", "[]byte")
	refuses[any](t, "int8", nil, "interface")
	refuses[*dtype.F16](t, "float16", nil, "*dtype.F16")
	refuses(t, "int4", int8(8), "8 does not fit")
	refuses(t, "float6_e2m3fn", dtype.F6E2M3FN(64), "does not fit")
	refuses(t, "vlen-array[uint2]", []uint8{0, 4}, "4 does not fit")
	refuses(t, `[["a","int2"]]`, struct{ A int8 }{-3}, `field "a"`)
	refuses(t, "string", "\xff", "UTF-8")
	refuses(t, "U2", "\xff", "UTF-8")
	refuses(t, "U2", "abc", "too long")
	refuses(t, "S1", "é", "too long")
	refuses(t, "S4", []byte{1, 0}, "padding")
	refuses(t, "V2", []byte{1}, "1 bytes")
	refuses(t, "V2", [3]byte{}, "[3]uint8")
	refuses(t, `[["a","|u1"],["b","|u1"]]`, struct{ A uint8 }{}, `no Go field for "b"`)
	refuses(t, `[["a","|u1"]]`, struct{ A, B uint8 }{}, "B matches nothing")
	refuses(t, `[["a","|u1",[2]]]`, struct{ A [3]uint8 }{}, "shape [2]")
	refuses(t, "M8[ns]", time.Time{}, "out of range")
	refuses(t, "M8[s]", time.Unix(1, 1), "between two ticks")
	refuses(t, "M8[M]", time.Unix(86400, 0), "between two ticks")
	refuses(t, "M8[2Y]", time.Date(1969, 1, 1, 0, 0, 0, 0, time.UTC), "between two ticks")
	refuses(t, "M8[ns]", time.Unix(0, math.MinInt64), "out of range")
	refuses(t, "m8[as]", 10*time.Second, "out of range")
}

// Value.String, which the vectors check against NumPy, does its own calendar arithmetic.
func TestTimesAgreeWithTheirText(t *testing.T) {
	const epoch = "1970-01-01T00:00:00.000000000"
	for _, unit := range []string{"Y", "3M", "W", "D", "h", "m", "25s", "ms", "10us", "ns", "1000ps", "2000000fs", "2000000000as"} {
		typ := must(dtype.Parse("M8[" + unit + "]"))
		for _, ticks := range []int64{-1969, -1, 0, 1, 7777} {
			value := must(dtype.ValueOf(typ, ticks))
			at := must(dtype.As[time.Time](value))
			want := (value.String() + epoch[min(len(value.String()), len(epoch)):])[:len(epoch)]
			if got := at.Format("2006-01-02T15:04:05.000000000"); got != want {
				t.Errorf("%d of %s is %s, want %s", ticks, typ, got, want)
			}
			if back := must(dtype.ValueOf(typ, at.In(time.FixedZone("", -3600)))); !back.Equal(value) {
				t.Errorf("%s came back as %s", value, back)
			}
		}
		if nat := must(dtype.ValueOf(typ, dtype.NaT())); nat.String() != "NaT" || !dtype.IsNaT(must(dtype.As[time.Time](nat))) {
			t.Errorf("NaT in %s is %s", typ, nat)
		}
	}
}

func TestTimesAtTheirLimits(t *testing.T) {
	binds(t, "M8[ns]", time.Unix(0, math.MinInt64+1).UTC(), "0100000000000080", false)
	binds(t, "M8[ns]", time.Unix(0, math.MaxInt64).UTC(), "ffffffffffffff7f", false)
	binds(t, "M8[D]", time.Time{}, "c606f5ffffffffff", false)
	binds(t, "m8[ns]", time.Duration(-1), "ffffffffffffffff", true)
	binds(t, "m8[ps]", -time.Nanosecond, "18fcffffffffffff", false)
	binds(t, "m8[Y]", 31556952*time.Second, "0100000000000000", false)
	binds(t, "m8[h]", dtype.NaTDuration, "0000000000000080", false)
	binds(t, "M8[as]", int64(1), "0100000000000000", true)
	for name, ticks := range map[string]int64{
		"M8[s]": -1 << 62, "M8[Y]": math.MaxInt64, "M8[W]": math.MaxInt64, "M8[ps]": 1, "M8": 1,
		"m8[2ns]": -1 << 62, "m8[Y]": 293, "m8[fs]": -1,
	} {
		value := must(dtype.ValueOf(must(dtype.Parse(name)), ticks))
		_, err := dtype.As[time.Time](value)
		if name[0] == 'm' {
			_, err = dtype.As[time.Duration](value)
		}
		if !errors.Is(err, gozarr.ErrType) || !strings.Contains(err.Error(), "use int64") {
			t.Errorf("%d of %s: %v", ticks, name, err)
		}
	}
}

func TestOf(t *testing.T) {
	type row struct {
		ID    [4]byte
		RGB   [3]uint8 `zarr:"rgb,dtype=uint8"`
		City  string   `zarr:",dtype=U8"`
		At    time.Time
		Inner struct{ W [2][2]dtype.F16 }
	}
	for want, got := range map[string]dtype.Type{
		"int64": must(dtype.Of[int]()), "bytes": must(dtype.Of[[]byte]()), "string": must(dtype.Of[string]()),
		"vlen-array[float8_e5m2]": must(dtype.Of[[]dtype.F8E5M2]()), "timedelta64[ns]": must(dtype.Of[time.Duration]()),
		"struct{ID V4, rgb [3]uint8, City U8, At datetime64[ns], Inner struct{W [2][2]float16}}": must(dtype.Of[row]()),
	} {
		if got.String() != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	type tree struct{ Children []tree }
	for i, of := range []func() (dtype.Type, error){dtype.Of[tree], dtype.Of[[]string], dtype.Of[struct{ S string }], dtype.Of[any], dtype.Of[[2]int]} {
		if typ, err := of(); !errors.Is(err, gozarr.ErrType) {
			t.Errorf("case %d: %s, %v", i, typ, err)
		}
	}
}

func TestNumbersBindWithoutAllocating(t *testing.T) {
	values, halves := make([]float32, 4), make([]dtype.F16, 4)
	allocations := testing.AllocsPerRun(10, func() {
		view, _ := must(dtype.Bind[float32](dtype.Float32)).View(values)
		view.Bytes[3] = 0x40
		must(dtype.Bind[dtype.F16](dtype.Float16)).View(halves)
	})
	if allocations != 0 || values[0] != 2 {
		t.Errorf("%v allocations; the view wrote %v", allocations, values[0])
	}
}
