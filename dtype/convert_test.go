package dtype_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// exactly returns a finite element of a bool, integer, float32 or float64 type.
func exactly(v dtype.Value) *big.Float {
	switch v.Type() {
	case dtype.Bool:
		return big.NewFloat(float64(v.Bytes()[0]))
	case dtype.Float32:
		return big.NewFloat(float64(must(dtype.As[float32](v))))
	case dtype.Float64:
		return big.NewFloat(must(dtype.As[float64](v)))
	}
	x, _ := new(big.Float).SetPrec(64).SetString(v.String())
	return x
}

// modelConvert returns what x becomes in a type, or nil if it does not fit.
func modelConvert(x *big.Float, to dtype.Type) *big.Float {
	switch to {
	case dtype.Float32:
		if y, _ := x.Float32(); !math.IsInf(float64(y), 0) {
			return big.NewFloat(float64(y))
		}
		return nil
	case dtype.Float64:
		y, _ := x.Float64()
		return big.NewFloat(y)
	}
	low, end := 0.0, math.Ldexp(1, to.Bits())
	if to.Kind() == dtype.KindInt {
		low, end = -end/2, end/2
	}
	if !x.IsInt() || x.Cmp(big.NewFloat(low)) < 0 || x.Cmp(big.NewFloat(end)) >= 0 {
		return nil
	}
	return x
}

func TestConvertAgreesWithExactArithmetic(t *testing.T) {
	types := []dtype.Type{
		dtype.Bool, dtype.Int2, dtype.Uint4, dtype.Int8, dtype.Uint8, dtype.Int16, dtype.Uint16,
		dtype.Int32, dtype.Uint32, dtype.Int64, dtype.Uint64, dtype.Float32, dtype.Float64,
	}
	rng := rand.New(rand.NewPCG(1, 2))
	for _, from := range types {
		for range 400 {
			// Numbers around powers of two, and around float32's midpoints above them.
			power := uint64(1) << rng.IntN(64)
			word := (power + power>>24*rng.Uint64N(2) + rng.Uint64N(3) - 1) * (1 - 2*rng.Uint64N(2))
			x := math.Ldexp(float64(int64(word)), []int{0, 0, 1, -1, 64}[rng.IntN(5)])
			switch from {
			case dtype.Float32:
				word = uint64(math.Float32bits(float32(x)))
			case dtype.Float64:
				word = math.Float64bits(x * float64(1+rng.IntN(2)))
			}
			src := dtype.Buffer{Type: from, Bytes: binary.LittleEndian.AppendUint64(nil, word)[:from.Size()]}
			if normalize := from.Normalizer(dtype.LittleEndian); normalize != nil {
				normalize(src.Bytes)
			}
			for _, to := range types {
				dst := dtype.NewBuffer(to, nil)
				err, want := dtype.Convert(dst, src), modelConvert(exactly(src.At(0)), to)
				if want == nil && !errors.Is(err, gozarr.ErrType) || want != nil && (err != nil || exactly(dst.At(0)).Cmp(want) != 0) {
					t.Fatalf("%s %s to %s: got %s, %v; want %v", from, src.At(0), to, dst.At(0), err, want)
				}
			}
		}
	}
}

func TestConvertSpecialValues(t *testing.T) {
	for _, c := range []struct{ from, value, to, want string }{
		{"float64", `"NaN"`, "int32", refused}, {"float64", `"NaN"`, "float4_e2m1fn", refused},
		{"float32", `"-Infinity"`, "float16", "-inf"}, {"float32", `"Infinity"`, "uint64", refused},
		{"float32", "65520", "float16", refused}, {"float32", "0", "float8_e8m0fnu", refused},
		{"int8", "-3", "complex_float16", "(-3+0j)"}, {"bool", "true", "complex128", "(1+0j)"},
		{"float64", "0.1", "complex64", "(0.1+0j)"}, {"uint8", "3", "complex_float4_e2m1fn", "(3+0j)"},
		{"complex64", "[2,-0.0]", "uint8", "2"},
		{"complex64", "[2,1]", "float64", refused}, {"complex_bfloat16", "[1.5,-2]", "complex128", "(1.5-2j)"},
		{"M8[s]", `"NaT"`, "float64", "nan"}, {"float32", `"NaN"`, "m8[s]", "NaT"}, {"M8[D]", "3", "int8", "3"},
		{"M8[s]", "0", "M8[ms]", refused}, {"string", `"1"`, "int8", refused}, {"string", `"a"`, "string", "a"},
	} {
		from := must(dtype.Parse(c.from))
		src, dst := dtype.NewBuffer(from, []int{700}), dtype.NewBuffer(must(dtype.Parse(c.to)), []int{700})
		src.Fill(must(from.ParseFill([]byte(c.value), 3, dtype.LittleEndian)))
		err := dtype.Convert(dst, src)
		if c.want == refused && !errors.Is(err, gozarr.ErrType) || c.want != refused && (err != nil || dst.At(0).String() != c.want || !dst.IsAll(dst.At(0))) {
			t.Errorf("%v: got %s, %v", c, dst.At(699), err)
		}
	}
}

func TestConvertNamesTheElement(t *testing.T) {
	values := make([]complex128, 700)
	values[613] = complex(1, 1e300)
	err := dtype.Convert(dtype.NewBuffer(dtype.Complex64, []int{700}), bufferOf(dtype.Complex128, values...))
	if err == nil || !strings.Contains(err.Error(), "element 613") || !strings.Contains(err.Error(), "(1+1e+300j)") {
		t.Errorf("got %v", err)
	}
	if err := dtype.Convert(dtype.NewBuffer(dtype.Int8, []int{1}), dtype.NewBuffer(dtype.Int16, []int{2})); !errors.Is(err, gozarr.ErrBounds) {
		t.Errorf("unequal lengths: %v", err)
	}
}

func TestFillAndIsAll(t *testing.T) {
	for _, size := range []int{1, 3, 8, 2000} {
		typ := must(dtype.Raw(size))
		element := make([]byte, size)
		element[size/2] = 7
		for _, value := range []dtype.Value{must(typ.ValueFromBytes(element)), typ.Zero()} {
			b := dtype.Buffer{Type: typ, Bytes: bytes.Repeat([]byte{9}, 50000/size*size)}
			if b.Fill(value); !bytes.Equal(b.Bytes, bytes.Repeat(value.Bytes(), b.Len())) || !b.IsAll(value) {
				t.Fatalf("size %d: not filled", size)
			}
			for _, at := range []int{0, size - 1, size, len(b.Bytes) - 1} {
				if b.Bytes[at]++; b.IsAll(value) {
					t.Errorf("size %d: a change at %d went unseen", size, at)
				}
				b.Bytes[at]--
			}
		}
	}
}

func TestNormalizersOfEveryByte(t *testing.T) {
	for name, want := range map[string]func(x, neighbor byte) byte{
		"bool":          func(x, _ byte) byte { return min(x, 1) },
		"uint2":         func(x, _ byte) byte { return x % 4 },
		"int4":          func(x, _ byte) byte { return x%8 - x&8 },
		"float6_e3m2fn": func(x, _ byte) byte { return x % 64 },
		"bfloat16":      func(_, neighbor byte) byte { return neighbor },
	} {
		b := make([]byte, 262)
		for i := range b {
			b[i] = byte(i)
		}
		must(dtype.Parse(name)).Normalizer(dtype.BigEndian)(b)
		for i, got := range b {
			if got != want(byte(i), byte(i^1)) {
				t.Errorf("%s: byte %d became %d", name, i, got)
			}
		}
	}
}

func BenchmarkConvert(b *testing.B) {
	for _, pair := range [][2]dtype.Type{
		{dtype.Float64, dtype.Int16}, {dtype.Float64, dtype.Float16}, {dtype.Int64, dtype.Uint8},
		{dtype.Complex128, dtype.Float32}, {dtype.Complex128, dtype.Complex64}, {dtype.Float16, dtype.Float32},
	} {
		b.Run(pair[1].String()+"-"+pair[0].String(), func(b *testing.B) {
			dst, src := dtype.NewBuffer(pair[0], []int{1 << 16}), dtype.NewBuffer(pair[1], []int{1 << 16})
			for b.Loop() {
				if err := dtype.Convert(dst, src); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N<<16), "ns/element")
		})
	}
}
