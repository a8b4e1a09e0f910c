package npy

import (
	"bytes"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// smallBoxes makes even a small file take many boxes.
var smallBoxes = WithMaxMemory(128)

// counting returns a file of consecutive numbers.
func counting(t *testing.T, first int32, shape ...int) (*File, []int32) {
	t.Helper()
	values := make([]int32, shapes.Count(shape))
	for i := range values {
		values[i] = first + int32(i)
	}
	data, err := encodeHeader(dtype.Int32, shape)
	if err != nil {
		t.Fatal(err)
	}
	data = append(data, unsafecast.Bytes(values)...)
	file, err := NewFile(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return file, values
}

func stored(t *testing.T, st *blobstore.Store, sel ...array.Selector) ([]int32, error) {
	a, err := array.Open(t.Context(), st, "")
	if err != nil {
		return nil, err
	}
	block, err := array.Read[int32](t.Context(), a, sel...)
	return block.Data, err
}

func keys(t *testing.T, st *blobstore.Store) (all []string) {
	for entry, err := range st.List(t.Context(), "") {
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, entry.Key)
	}
	return all
}

func TestEachObjectIsWrittenOnceAndNeverRead(t *testing.T) {
	source, want := counting(t, 1, 21, 10, 7)
	for _, spec := range []array.Spec{{Chunks: []int{21, 2, 2}}, {Chunks: []int{2, 3, 50}}, {Chunks: []int{2, 2, 2}, Shards: []int{8, 4, 4}}} {
		var writes, reads atomic.Int64
		st := faultstore.New(false).Open(func(op faultstore.Op) error {
			if strings.HasPrefix(op.Key, "c/") && !op.After {
				map[bool]*atomic.Int64{true: &writes, false: &reads}[op.Kind == "write"].Add(1)
			}
			return nil
		})
		a, err := Import(t.Context(), source, st, spec, smallBoxes)
		if err != nil {
			t.Fatal(err)
		}
		objects := shapes.Count(a.Grid().Counts())
		if int(writes.Load()) != objects || reads.Load() != 0 || len(keys(t, st)) != objects+1 {
			t.Errorf("%+v: %d writes and %d reads for %d objects", spec, writes.Load(), reads.Load(), objects)
		}
		if got, err := stored(t, st); err != nil || !slices.Equal(got, want) {
			t.Errorf("%+v: got %v, %v", spec, got, err)
		}
	}
}

func TestAFaultLeavesTheWholeArrayOrNone(t *testing.T) {
	source, want := counting(t, 1, 6, 8)
	spec, fault := array.Spec{Chunks: []int{2, 8}}, errors.New("injected")
	for _, killed := range []bool{false, true} {
		for n, reached := 0, true; reached; n++ {
			faults := faultstore.New(false)
			var hit atomic.Bool
			_, err := Import(t.Context(), source, faults.Open(func(op faultstore.Op) error {
				if op.N == n/2 && op.After == (n%2 == 1) || killed && hit.Load() {
					hit.Store(true)
					return fault
				}
				return nil
			}), spec, smallBoxes)
			reached = hit.Load() || n%2 == 1

			st := faults.Open(nil)
			got, readErr := stored(t, st)
			if absent := errors.Is(readErr, gozarr.ErrNotFound); absent && err == nil || !absent && !slices.Equal(got, want) {
				t.Fatalf("fault %d: import gave %v, and reading %v, %v", n, err, got, readErr)
			}
			if left := keys(t, st); !killed && readErr != nil && slices.ContainsFunc(left, func(key string) bool { return strings.HasPrefix(key, "c/") }) {
				t.Fatalf("fault %d: %v left %q", n, err, left)
			}
			if _, err := Import(t.Context(), source, st, spec, smallBoxes, WithOverwrite()); err != nil {
				t.Fatalf("fault %d: overwriting: %v", n, err)
			}
		}
	}
}

func TestCancellingCleansUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	source, _ := counting(t, 1, 40, 8)
	progress := WithProgress(func(_, _ int64) { cancel() })
	st := blobstore.NewMemory()
	if _, err := Import(ctx, source, st, array.Spec{Chunks: []int{2, 8}}, smallBoxes, progress); !errors.Is(err, context.Canceled) || keys(t, st) != nil {
		t.Errorf("got %v, and %q is left", err, keys(t, st))
	}
}

func TestASecondImportIsRefusedWhileTheFirstRuns(t *testing.T) {
	first, want := counting(t, 1, 8, 8)
	second, _ := counting(t, 100, 8, 8)
	st, spec := blobstore.NewMemory(), array.Spec{Chunks: []int{2, 8}}
	during := func(_, _ int64) {
		if _, err := Import(t.Context(), second, st, spec); !errors.Is(err, gozarr.ErrExists) {
			t.Errorf("the second gave %v", err)
		}
	}
	if _, err := Import(t.Context(), first, st, spec, smallBoxes, WithProgress(during)); err != nil {
		t.Fatal(err)
	}
	if got, err := stored(t, st); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAppendersKeepTheirFilesInOnePiece(t *testing.T) {
	st := blobstore.NewMemory()
	if _, err := array.Create(t.Context(), st, "", array.Spec{Shape: []int{0, 4}, Type: dtype.Int32, Chunks: []int{3, 4}}); err != nil {
		t.Fatal(err)
	}
	const rows = 17
	var appenders sync.WaitGroup
	var starts [4]int
	var values [4][]int32
	for i := range starts {
		var source *File
		source, values[i] = counting(t, int32(1000*i+1), rows, 4)
		appenders.Go(func() {
			a, err := array.Open(t.Context(), st, "")
			if err == nil {
				starts[i], err = Append(t.Context(), source, a, 0, smallBoxes)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	appenders.Wait()
	for i, start := range starts {
		if got, err := stored(t, st, array.Range(start, start+rows)); err != nil || !slices.Equal(got, values[i]) {
			t.Errorf("appender %d at %d: got %v, %v", i, start, got, err)
		}
	}
}

func TestWriteIntoASelection(t *testing.T) {
	st := blobstore.NewMemory()
	a, err := array.Create(t.Context(), st, "", array.Spec{Shape: []int{30, 2, 9}, Type: dtype.Int32, Chunks: []int{4, 2, 2}})
	if err != nil {
		t.Fatal(err)
	}
	source, values := counting(t, 1, 10, 3)
	columns := []int{8, 0, 3}
	if err := Write(t.Context(), source, a, []array.Selector{array.All().Step(-3), array.At(1), array.Indices(columns...)}, smallBoxes); err != nil {
		t.Fatal(err)
	}
	want := make([]int32, 30*2*9)
	for i, v := range values {
		want[(29-i/3*3)*18+9+columns[i%3]] = v
	}
	if got, err := stored(t, st); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestWriteAtPoints(t *testing.T) {
	st := blobstore.NewMemory()
	a, err := array.Create(t.Context(), st, "", array.Spec{Shape: []int{2, 2, 3}, Type: dtype.Int32, Chunks: []int{1, 1, 2}})
	if err != nil {
		t.Fatal(err)
	}
	source, _ := counting(t, 1, 2, 3)
	if err := Write(t.Context(), source, a, []array.Selector{array.Points([]int{1, 0}, []int{0, 1})}, WithMaxMemory(1)); err != nil {
		t.Fatal(err)
	}
	if got, err := stored(t, st); err != nil || !slices.Equal(got, []int32{0, 0, 0, 4, 5, 6, 1, 2, 3, 0, 0, 0}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAppendTakesAnAxisAsArrayAppendDoes(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	source, _ := counting(t, 1, 2, 1)
	a, err := Import(ctx, source, st, array.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	if start, err := Append(ctx, source, a, -1); start != 1 || err != nil {
		t.Errorf("the last axis: got %d, %v", start, err)
	}
	for _, axis := range []int{-3, 2} {
		if start, err := Append(ctx, source, a, axis); start != -1 || !errors.Is(err, gozarr.ErrBounds) {
			t.Errorf("axis %d: got %d, %v", axis, start, err)
		}
	}
	if got, err := stored(t, st); err != nil || !slices.Equal(got, []int32{1, 1, 2, 2}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestAppendChecksTheStoredShape(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	source, _ := counting(t, 1, 1, 2)
	stale, err := Import(ctx, source, st, array.Spec{})
	if err != nil {
		t.Fatal(err)
	}
	other, err := array.Open(ctx, st, "")
	if err == nil {
		err = other.Resize(ctx, []int{1, 3})
	}
	if err != nil {
		t.Fatal(err)
	}
	if start, err := Append(ctx, source, stale, 0); start != -1 || !errors.Is(err, gozarr.ErrBounds) {
		t.Errorf("rows of 2 after rows of 3: got %d, %v", start, err)
	}
}

func TestOverwritingSparesTheFileHoweverItWasOpened(t *testing.T) {
	content, err := os.ReadFile("testdata/float32.npy")
	if err != nil {
		t.Fatal(err)
	}
	ctx, folder := t.Context(), t.TempDir()
	st, err := blobstore.Open(ctx, folder)
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	first, _ := counting(t, 1, 2)
	_, err = Import(ctx, first, st, array.Spec{})
	if err := errors.Join(err, st.Put(ctx, "input.npy", content)); err != nil {
		t.Fatal(err)
	}

	t.Chdir(folder)
	input, err := os.Open("input.npy")
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	byReader, readerErr := NewFile(input, int64(len(content)))
	byName, nameErr := Open(ctx, "input.npy")
	if err := errors.Join(readerErr, nameErr); err != nil {
		t.Fatal(err)
	}
	defer byName.Close()
	t.Chdir(t.TempDir())

	for i, f := range []*File{byName, byReader} {
		if _, err := Import(ctx, f, st, array.Spec{}, WithOverwrite()); !errors.Is(err, gozarr.ErrInvalid) {
			t.Errorf("file %d: got error %v", i, err)
		}
	}
	if !slices.Contains(keys(t, st), "input.npy") {
		t.Error("the file was deleted")
	}
}
