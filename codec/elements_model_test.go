package codec_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func TestPackBitsAgreesWithABitByBitModel(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	names := []string{"bool", "int2", "uint4", "float6_e2m3fn", "complex_float4_e2m1fn", "int16", "bfloat16", "int64", "uint64", "complex64"}
	for range 2000 {
		typ := orPanic(dtype.Parse(names[rng.IntN(len(names))]))
		part := typ
		if typ.Kind() == dtype.KindComplex {
			part = typ.Elem()
		}
		first, last := 0, part.Bits()-1
		if rng.IntN(2) == 0 {
			first = rng.IntN(part.Bits())
			last = first + rng.IntN(part.Bits()-first)
		}
		elements := dtype.NewBuffer(typ, []int{1 + rng.IntN(20)})
		var want []byte
		count := 0
		for word := range slices.Chunk(elements.Bytes, part.Size()) {
			var bit byte
			for i := first; i < 8*len(word); i++ {
				if i <= last {
					if count%8 == 0 {
						want = append(want, 0)
					}
					bit = byte(rng.IntN(2))
					want[count/8] |= bit << (count % 8)
					count++
				} else if part.Kind() != dtype.KindInt {
					bit = 0
				}
				word[i/8] |= bit << (i % 8)
			}
		}
		where := []string{"none", "first_byte", "last_byte"}[rng.IntN(3)]
		switch padding := byte(8*len(want) - count); where {
		case "first_byte":
			want = slices.Insert(want, 0, padding)
		case "last_byte":
			want = append(want, padding)
		}
		config := fmt.Appendf(nil, `{"first_bit":%d,"last_bit":%d,"padding_encoding":%q}`, first, last, where)
		p := orPanic(codec.NewPipeline([]metadata.Codec{{Name: "packbits", Config: config}}, codec.Spec{Shape: elements.Shape, Type: typ}))
		if got, err := p.Encode(nil, elements); err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%s %s: %x encodes as %x, %v; want %x", typ, config, elements.Bytes, got, err, want)
		}
		if got, err := decodeElements(p, want); err != nil || !bytes.Equal(got.Bytes, elements.Bytes) {
			t.Fatalf("%s %s: %x decodes as %x, %v; want %x", typ, config, want, got.Bytes, err, elements.Bytes)
		}
	}
}

// The model lists every value of a one-byte type, and picks from the two around a number.
func TestCastValuePicksTheRightNeighbor(t *testing.T) {
	for _, name := range []string{"int8", "uint4", "float8_e4m3", "float8_e5m2fnuz", "float6_e3m2fn", "float4_e2m1fn"} {
		target := orPanic(dtype.Parse(name))
		var ladder []float64
		even := map[float64]bool{}
		for bits := range 256 {
			if value, err := target.ValueFromBytes([]byte{byte(bits)}); err == nil {
				if x := orPanic(strconv.ParseFloat(value.String(), 64)); math.Abs(x) < math.Inf(1) {
					ladder, even[x] = append(ladder, x), bits%2 == 0
				}
			}
		}
		slices.Sort(ladder)
		ladder = slices.Compact(ladder)
		for mode, roundsUp := range map[string]func(x, low, high float64) bool{
			"nearest-even":     func(x, low, high float64) bool { return high-x < x-low || high-x == x-low && even[high] },
			"nearest-away":     func(x, low, high float64) bool { return high-x < x-low || high-x == x-low && x > 0 },
			"towards-zero":     func(x, _, _ float64) bool { return x < 0 },
			"towards-positive": func(_, _, _ float64) bool { return true },
			"towards-negative": func(_, _, _ float64) bool { return false },
		} {
			var inputs, want []float64
			for i, high := range ladder[1:] {
				low := ladder[i]
				for quarter := range 4 {
					x := low + (high-low)*float64(quarter)/4
					if inputs, want = append(inputs, x), append(want, low); quarter > 0 && roundsUp(x, low, high) {
						want[len(want)-1] = high
					}
				}
			}
			// An element that only the scalar map can cast takes the chunk off the fast path.
			for _, extra := range [][]float64{nil, {1e300}} {
				config := fmt.Appendf(nil, `{"data_type":%q,"rounding":%q,"scalar_map":{"encode":[[1e300,0]]}}`, name, mode)
				values := slices.Concat(inputs, extra)
				p := orPanic(codec.NewPipeline([]metadata.Codec{{Name: "cast_value", Config: config}, {Name: "bytes"}}, codec.Spec{Shape: []int{len(values)}, Type: dtype.Float64}))
				view, _ := orPanic(dtype.Bind[float64](dtype.Float64)).View(values)
				if err := p.Decode(view, orPanic(p.Encode(nil, view))); err != nil {
					t.Fatal(err)
				}
				for i := range want {
					if values[i] != want[i] {
						t.Fatalf("%s %s: %v became %v, want %v", name, mode, inputs[i], values[i], want[i])
					}
				}
			}
		}
	}
}

// Filters work in blocks, and must carry their state from one to the next.
func TestDeltaAcrossBlocks(t *testing.T) {
	values := make([]complex64, 3000)
	for i := range values {
		values[i] = complex(float32(i+1), float32(-2*(i+1)))
	}
	view, _ := orPanic(dtype.Bind[complex64](dtype.Complex64)).View(values)
	p := orPanic(codec.NewPipeline([]metadata.Codec{{Name: "numcodecs.delta"}, {Name: "bytes"}}, codec.Spec{Shape: []int{len(values)}, Type: view.Type}))
	stored := orPanic(p.Encode(nil, view))
	if steps := (dtype.Buffer{Type: view.Type, Bytes: stored}); !steps.IsAll(view.At(0)) {
		t.Error("the differences are not all 1-2i")
	}
	if back := orPanic(decodeElements(p, stored)); !bytes.Equal(back.Bytes, view.Bytes) {
		t.Error("the sums differ from the input")
	}
}
