package inspect_test

import (
	"errors"
	"math"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
)

// sparseVariable has 2^40 bytes, of which the first three are written and the others are 0.
func sparseVariable(t *testing.T, attributes string) *cf.Variable {
	t.Helper()
	st, err := blobstore.Open(t.Context(), "mem://")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	spec := array.Spec{Shape: []int{1 << 40}, Chunks: []int{100_000}, Type: dtype.Int8}
	if err := spec.Attributes.UnmarshalJSON([]byte(attributes)); err != nil {
		t.Fatal(err)
	}
	a, err := array.Create(t.Context(), st, "v", spec)
	if err == nil {
		err = array.Write(t.Context(), a, []int8{-2, 4, 10}, array.To(3))
	}
	if err != nil {
		t.Fatal(err)
	}
	return cf.FromArray(a)
}

func TestSummarizeDecoded(t *testing.T) {
	const absent = 1<<40 - 3
	for attributes, want := range map[string]struct {
		low, high string
		missing   int64
		mean      float64
	}{
		`{"scale_factor": -0.5, "add_offset": 1, "_FillValue": 0}`: {"-4.0", "2.0", absent, -1},
		`{"add_offset": 8, "missing_value": [-2, 10]}`:             {"8.0", "12.0", 2, 8 + 4.0/(absent+1)},
		`{"_Unsigned": "true"}`:                                    {"0", "254", 0, 268.0 / (absent + 3)},
	} {
		s, err := inspect.SummarizeDecoded(t.Context(), sparseVariable(t, attributes))
		if err != nil || s.Count != 1<<40 || s.NaN != want.missing || s.Min.String() != want.low || s.Max.String() != want.high ||
			!(math.Abs(s.Mean-want.mean) <= 1e-15*math.Abs(want.mean)) {
			t.Errorf("%s: got %+v, %v; want %+v", attributes, s, err, want)
		}
	}

	s, err := inspect.SummarizeDecoded(t.Context(), sparseVariable(t, `{"units": "days since 2001-03-01", "calendar": "360_day", "_FillValue": 0}`))
	if err != nil || s.Count != 1<<40 || s.NaN != absent || s.Earliest.String() != "2001-02-29T00:00:00" || s.Latest.String() != "2001-03-11T00:00:00" {
		t.Errorf("dates: got %+v, %v", s, err)
	}
	if _, err := inspect.SummarizeDecoded(t.Context(), sparseVariable(t, `{"scale_factor": "x"}`)); !errors.Is(err, gozarr.ErrCorrupt) {
		t.Errorf("a scale that is no number: got %v", err)
	}
}
