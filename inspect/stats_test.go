package inspect

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func summarize[T any](t *testing.T, spec array.Spec, values []T) Stats {
	t.Helper()
	a := arrayOf(t, spec, values)
	s, err := Summarize(t.Context(), a, nil, WithMask(NoDataValues(a.Metadata())...))
	noError(t, err)
	return s
}

// checkMoments compares with arithmetic of 2,400 bits, which is exact for these sums.
func checkMoments[T int64 | uint64 | float64](t *testing.T, name string, values []T) {
	t.Helper()
	wide := func() *big.Float { return new(big.Float).SetPrec(2400) }
	exact := make([]*big.Float, len(values))
	mean, variance, n := wide(), wide(), wide().SetInt64(int64(len(values)))
	for i, v := range values {
		switch v := any(v).(type) {
		case int64:
			exact[i] = wide().SetInt64(v)
		case uint64:
			exact[i] = wide().SetUint64(v)
		case float64:
			exact[i] = wide().SetFloat64(v)
		}
		mean.Add(mean, exact[i])
	}
	mean.Quo(mean, n)
	for _, v := range exact {
		v.Sub(v, mean)
		variance.Add(variance, v.Mul(v, v))
	}
	s := summarize(t, array.Spec{}, values)
	for i, want := range []*big.Float{mean, wide().Sqrt(variance.Quo(variance, n))} {
		got := []float64{s.Mean, s.Std}[i]
		if want, _ := want.Float64(); !(math.Abs(got-want) <= []float64{1e-15, 1e-9}[i]*math.Abs(want)) {
			t.Errorf("%s: moment %d is %v, want %v", name, i+1, got, want)
		}
	}
	low, _ := dtype.As[T](s.Min)
	high, _ := dtype.As[T](s.Max)
	if low != slices.Min(values) || high != slices.Max(values) {
		t.Errorf("%s: from %v to %v", name, low, high)
	}
}

func generate[T any](f func(i int) T) []T {
	values := make([]T, 3*blockLength+3)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

func TestStatsAreNumericallySound(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	checkMoments(t, "offset", generate(func(int) float64 { return 1e9 + random.NormFloat64() }))
	checkMoments(t, "trend", generate(func(i int) float64 { return float64(i) }))
	checkMoments(t, "cancelling", generate(func(i int) float64 { return []float64{1e17, 1, -1e17}[i%3] }))
	checkMoments(t, "huge", generate(func(int) float64 { return math.MaxFloat64 * (1 - 1.5*random.Float64()) }))
	checkMoments(t, "tiny", generate(func(int) float64 { return 1e-300 * random.Float64() }))
	checkMoments(t, "constant", generate(func(int) float64 { return 0.1 }))
	checkMoments(t, "large and close", generate(func(int) uint64 { return math.MaxUint64 - random.Uint64N(10) }))
	checkMoments(t, "all of int64", generate(func(int) int64 { return int64(random.Uint64()) }))
	checkMoments(t, "ends of int64", []int64{math.MinInt64, math.MaxInt64})
}

func TestStatsOfSpecialValues(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	days, _ := dtype.DateTime("D", 1)
	fill, _ := dtype.ValueOf(dtype.Int16, -9)
	// The base64 is that of -9999 as a float64.
	markers, _ := metadata.NewAttributes(map[string]any{"_FillValue": "AAAAAICHw8A=", "missing_value": []float64{1e20, nan}})
	for want, s := range map[string]Stats{
		"3 1 0 0 1.0 3.0 2 1":                   summarize(t, array.Spec{}, []float64{1, nan, 3}),
		"1 1 0 0 None None NaN NaN":             summarize(t, array.Spec{}, []float64{nan}),
		"0 0 0 0 None None NaN NaN":             summarize(t, array.Spec{}, []int8{}),
		"2 0 1 0 1.0 inf +Inf NaN":              summarize(t, array.Spec{}, []float64{1, inf}),
		"2 0 2 0 -inf inf NaN NaN":              summarize(t, array.Spec{}, []float64{-inf, inf}),
		"2 0 0 0 False True 0.5 0.5":            summarize(t, array.Spec{}, []bool{true, false}),
		"3 1 0 0 1969-12-31 1970-01-03 NaN NaN": summarize(t, array.Spec{Type: days}, []int64{math.MinInt64, 2, -1}),
		"3 0 0 1 0 2 1 1":                       summarize(t, array.Spec{Format: 2, Fill: fill}, []int16{0, -9, 2}),
		"2 0 0 0 -9 1 -4 5":                     summarize(t, array.Spec{Fill: fill}, []int16{-9, 1}),
		"4 1 0 2 5.0 5.0 5 0":                   summarize(t, array.Spec{Attributes: markers}, []float32{-9999, 5, 1e20, float32(nan)}),
	} {
		got := ""
		for _, n := range []int64{s.Count, s.NaN, s.Infinite, s.Masked} {
			got += strconv.FormatInt(n, 10) + " "
		}
		if got += fmt.Sprintf("%s %s %v %v", s.Min, s.Max, s.Mean, s.Std); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSummarizeASelection(t *testing.T) {
	a := arrayOf(t, array.Spec{Shape: []int{2, 3}, Chunks: []int{1, 2}}, []int16{1, 2, 3, 4, 5, 9})
	var done, total int64
	s, err := Summarize(t.Context(), a, []array.Selector{array.Points([]int{1, 2}, []int{0, 0})}, WithProgress(func(d, n int64) { done, total = d, n }))
	if err != nil || s.Count != 2 || s.Mean != 5 || done != 4 || total != 4 {
		t.Errorf("got %+v, %v, after %d of %d bytes", s, err, done, total)
	}
	if _, err := Summarize(t.Context(), a, nil, WithMask(dtype.Uint16.Zero())); !errors.Is(err, gozarr.ErrType) {
		t.Errorf("a mask of another type gave %v", err)
	}
	if _, err := Summarize(t.Context(), arrayOf(t, array.Spec{}, []string{"a"}), nil); !errors.Is(err, gozarr.ErrType) {
		t.Errorf("text gave %v", err)
	}
}

func TestAGroupHasNoNoDataValues(t *testing.T) {
	if got := NoDataValues(nil); got != nil {
		t.Errorf("got %v", got)
	}
}
