package dtype_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// vectors is what testdata/generate.py got from NumPy, ml_dtypes and zarr-python.
type vectors struct {
	Floats []struct {
		Name, Decoded, Rounded, Shortest, OverflowOut string
		OverflowIn                                    float64
	}
	Elements []struct {
		V2, V3, Fill2, Fill3 json.RawMessage
		Stored, Little, Text string
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func loadVectors(t testing.TB) (v vectors) {
	if err := json.Unmarshal(must(os.ReadFile("testdata/vectors.json")), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

func bufferOf[T any](t dtype.Type, values ...T) dtype.Buffer {
	return dtype.Buffer{Type: t, Bytes: unsafecast.Bytes(values)}
}

func digest(values []float64) string {
	hash := sha256.New()
	for _, x := range values {
		bits := math.Float64bits(x)
		if math.IsNaN(x) {
			bits = 0x7ff8 << 48
		}
		hash.Write(binary.LittleEndian.AppendUint64(nil, bits))
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func widen(t *testing.T, b dtype.Buffer) []float64 {
	t.Helper()
	wide := make([]float64, b.Len())
	if err := dtype.Convert(bufferOf(dtype.Float64, wide...), b); err != nil {
		t.Fatal(err)
	}
	return wide
}

func TestSmallFloatsAgreeWithMLDtypes(t *testing.T) {
	for _, c := range loadVectors(t).Floats {
		t.Run(c.Name, func(t *testing.T) {
			typ := must(dtype.Parse(c.Name))
			all := dtype.Buffer{Type: typ}
			for bits := range 1 << typ.Bits() {
				all.Bytes = append(all.Bytes, []byte{byte(bits), byte(bits >> 8)}[:typ.Size()]...)
			}
			values := widen(t, all)
			if digest(values) != c.Decoded {
				t.Error("bit patterns decode to other numbers")
			}
			var printed []float64
			for i, x := range values {
				printed = append(printed, must(strconv.ParseFloat(all.At(i).String(), 64)))
				if back := must(dtype.ValueOf(typ, printed[i])); !math.IsNaN(x) && !back.Equal(all.At(i)) {
					t.Fatalf("%v prints as %s, which is another number", x, all.At(i))
				}
			}
			if c.Shortest != "" && digest(printed) != c.Shortest {
				t.Error("numbers print with other digits")
			}

			ladder := slices.DeleteFunc(values, func(x float64) bool { return !(math.Abs(x) < math.Inf(1)) || math.Abs(x) == 0x1p-127 })
			slices.Sort(ladder)
			ladder = slices.Compact(ladder)
			var between []float32
			for i := range ladder[1:] {
				middle, inf := float32((ladder[i]+ladder[i+1])/2), float32(math.Inf(1))
				between = append(between, math.Nextafter32(middle, -inf), middle, math.Nextafter32(middle, inf))
			}
			rounded := dtype.NewBuffer(typ, []int{len(between)})
			if err := dtype.Convert(rounded, bufferOf(dtype.Float32, between...)); err != nil {
				t.Fatal(err)
			}
			if digest(widen(t, rounded)) != c.Rounded {
				t.Error("numbers near midpoints round differently")
			}

			format := minifloat.Named(c.Name)
			bits, fits := format.Encode(c.OverflowIn)
			if got, want := fmt.Sprint(format.Decode(bits)), fmt.Sprint(must(strconv.ParseFloat(c.OverflowOut, 64))); fits || got != want {
				t.Errorf("%v rounds to %s (fits: %v), want %s", c.OverflowIn, got, fits, want)
			}
		})
	}
}

func sameJSON(a, b []byte) bool {
	decode := func(raw []byte) (v any) {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		if decoder.Decode(&v) != nil {
			return string(raw)
		}
		return v
	}
	return reflect.DeepEqual(decode(a), decode(b))
}

func TestElementsAgreeWithNumPyAndZarrPython(t *testing.T) {
	for _, c := range loadVectors(t).Elements {
		t.Run(fmt.Sprint(string(c.V2), c.Text), func(t *testing.T) {
			typ, order, err := dtype.ParseNumPy(c.V2)
			if err != nil {
				t.Fatal(err)
			}
			if got := must(typ.NumPy(order)); !sameJSON(got, c.V2) {
				t.Errorf("NumPy() = %s", got)
			}
			element := must(hex.DecodeString(c.Stored))
			if normalize := typ.Normalizer(order); normalize != nil {
				normalize(element)
			}
			if hex.EncodeToString(element) != c.Little {
				t.Errorf("normalized to %x, want %s", element, c.Little)
			}
			value := must(typ.ValueFromBytes(element))
			if value.String() != c.Text {
				t.Errorf("String() = %s", value)
			}
			if c.V3 == nil {
				return
			}
			if got := must(dtype.ParseV3(c.V3)); got != typ || !sameJSON(must(typ.V3()), c.V3) {
				t.Errorf("%s parses as %s, and V3() = %s", c.V3, got, must(typ.V3()))
			}
			for format, fill := range map[int]json.RawMessage{2: c.Fill2, 3: c.Fill3} {
				if got := must(typ.ParseFill(fill, format, order)); !got.Equal(value) {
					t.Errorf("v%d fill %s parses as %s", format, fill, got)
				}
				if got := must(value.FillJSON(format, order)); !sameJSON(got, fill) {
					t.Errorf("v%d fill is written %s, want %s", format, got, fill)
				}
			}
		})
	}
}
