package cf_test

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

// xarrayValues is what xarray reads: text, durations, or else the digest of floats.
type xarrayValues struct {
	Dimensions  []string
	Shape       []int
	Text        []string
	Nanoseconds []time.Duration
	Digest      string
}

type xarrayRead struct {
	Store, Variable string
	Selectors       []string
	Values          *xarrayValues // nil if the selection is empty
	Coordinates     map[string]xarrayValues
}

func TestReadsAgreeWithXarray(t *testing.T) {
	t.Parallel()
	compareReadsWithXarray(t, 14, "sweep")
}

func TestRealFilesReadAsInXarray(t *testing.T) {
	t.Parallel()
	compareReadsWithXarray(t, 22, "real", peertest.MeasuredData(t))
}

func compareReadsWithXarray(t *testing.T, leastStores int, args ...string) {
	dir := t.TempDir()
	var cases []xarrayRead
	if err := json.Unmarshal(peertest.Zarr(t, "testdata/read.py", append([]string{dir}, args...)...), &cases); err != nil {
		t.Fatal(err)
	}
	st := noError(blobstore.Open(t.Context(), dir))
	defer st.Close()
	datasets := map[string]*cf.Dataset{}
	for _, c := range cases {
		if datasets[c.Store] == nil {
			datasets[c.Store] = noError(cf.Open(t.Context(), st, c.Store))
		}
		if err := c.check(t, datasets[c.Store]); err != nil {
			t.Errorf("%s/%s %q: %v", c.Store, c.Variable, c.Selectors, err)
		}
	}
	if t.Logf("%d reads of %d datasets", len(cases), len(datasets)); len(datasets) < leastStores {
		t.Errorf("xarray wrote %d datasets, and not %d", len(datasets), leastStores)
	}
}

func (c xarrayRead) check(t *testing.T, ds *cf.Dataset) error {
	v, err := noError(ds.Variable(c.Variable)).Select(t.Context(), parseSelectors(c.Selectors...)...)
	switch {
	case c.Values == nil && errors.Is(err, gozarr.ErrBounds):
		return nil
	case c.Values == nil:
		return fmt.Errorf("an empty selection gave %v", err)
	case err != nil:
		return err
	}
	if err := c.Values.check(t, v); err != nil {
		return err
	}
	if got := v.Coordinates(); len(got) != len(c.Coordinates) {
		return fmt.Errorf("the coordinates are %q; xarray has %d", variableNames(got), len(c.Coordinates))
	}
	for name, want := range c.Coordinates {
		if err := want.check(t, noError(v.Coordinate(name))); err != nil {
			return fmt.Errorf("coordinate %s: %w", name, err)
		}
	}
	return nil
}

func (want xarrayValues) check(t *testing.T, v *cf.Variable) error {
	if !slices.Equal(v.Dimensions(), want.Dimensions) || !slices.Equal(v.Shape(), want.Shape) {
		return fmt.Errorf("got %v %v; xarray has %v %v", v.Dimensions(), v.Shape(), want.Dimensions, want.Shape)
	}
	if want.Text != nil {
		return checkValues(t, v, func(i int) string { return want.Text[i] })
	}
	if want.Nanoseconds != nil {
		return checkValues(t, v, func(i int) time.Duration { return want.Nanoseconds[i] })
	}
	numbers, err := cf.Read[float64](t.Context(), v)
	if err != nil {
		return err
	}
	if digestOf(numbers.Data) != want.Digest {
		return fmt.Errorf("the values differ from xarray's; they start with %v", numbers.Data[:min(len(numbers.Data), 20)])
	}
	return errors.Join(checkStream(t, v, func(i int) float64 { return numbers.Data[i] }),
		checkValues(t, v, func(i int) float32 { return float32(numbers.Data[i]) }))
}

// digestOf hashes floats as read.py does: every NaN counts as the one with all bits set.
func digestOf(numbers []float64) string {
	hash := sha256.New()
	var encoded []byte
	for block := range slices.Chunk(numbers, 1<<12) {
		encoded = encoded[:0]
		for _, x := range block {
			word := math.Float64bits(x)
			if math.IsNaN(x) {
				word = math.MaxUint64
			}
			encoded = binary.LittleEndian.AppendUint64(encoded, word)
		}
		hash.Write(encoded)
	}
	return hex.EncodeToString(hash.Sum(nil))
}

// checkValues compares both a read and a stream with the wanted values, exactly.
func checkValues[T cf.Value](t *testing.T, v *cf.Variable, want func(i int) T) error {
	values, err := cf.Read[T](t.Context(), v)
	if err != nil {
		return err
	}
	if len(values.Data) != v.Len() {
		return fmt.Errorf("%d values for the shape %v", len(values.Data), v.Shape())
	}
	return errors.Join(checkPiece(values.Data, 0, want), checkStream(t, v, want))
}

func checkStream[T cf.Value](t *testing.T, v *cf.Variable, want func(i int) T) error {
	count := 0
	for piece, err := range cf.Stream[T](t.Context(), v) {
		if err == nil {
			err = checkPiece(piece, count, want)
		}
		if err != nil {
			return err
		}
		count += len(piece)
	}
	if count != v.Len() {
		return fmt.Errorf("a stream of %d values for the shape %v", count, v.Shape())
	}
	return nil
}

func checkPiece[T cf.Value](piece []T, start int, want func(i int) T) error {
	for i, got := range piece {
		if w := want(start + i); got != w && (!isNaN(got) || !isNaN(w)) {
			return fmt.Errorf("value %d is %T %v, and should be %v", start+i, got, got, w)
		}
	}
	return nil
}

func isNaN[T cf.Value](x T) bool {
	same := x
	return x != same
}
