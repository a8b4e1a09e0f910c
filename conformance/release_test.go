package conformance

import (
	"flag"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
)

var newRelease = flag.String("write-release", "", "write this version's stores to testdata/`releaseN`, which must not exist")

// Each release's stores hold these arrays, in a consolidated group for each format.
// They are never written again: what is in testdata is what users have on their disks.
var releasedArrays = []releasedArray{
	released("v2/default", array.Spec{Format: 2, Chunks: []int{8, 20}}, reading),
	released("v2/blosc", array.Spec{Format: 2, Compression: "blosc"}, count),
	released("v2/labels", array.Spec{Format: 2}, label),
	released("v3/default", array.Spec{Chunks: []int{8, 20}}, reading),
	released("v3/gzip", array.Spec{Compression: "gzip"}, count),
	released("v3/labels", array.Spec{}, label),
	released("v3/sharded", array.Spec{Chunks: []int{4, 10}, Shards: []int{8, 20}}, reading),
}

// The last row is never written.
const releasedRows, releasedColumns = 13, 30

func reading(row, column int) float32 {
	if row == releasedRows-1 {
		return float32(math.Inf(-1))
	}
	return float32(row*row) - float32(column)/4
}

func count(row, column int) int64 {
	if row == releasedRows-1 {
		return -1
	}
	return int64(row)<<40 + int64(column)
}

func label(row, column int) string {
	if row == releasedRows-1 {
		return "none"
	}
	return fmt.Sprintf("é%d/%d", row, column)
}

type releasedArray struct {
	write func(t *testing.T, st *blobstore.Store)
	check func(t *testing.T, st *blobstore.Store)
}

func released[T comparable](path string, spec array.Spec, formula func(row, column int) T) releasedArray {
	var values []T
	for i := range releasedRows * releasedColumns {
		values = append(values, formula(i/releasedColumns, i%releasedColumns))
	}
	spec.Shape, spec.DimensionNames = []int{releasedRows, releasedColumns}, []string{"y", "x"}
	write := func(t *testing.T, st *blobstore.Store) {
		var err error
		spec.Type, err = dtype.Of[T]()
		must(t, err)
		spec.Fill, err = dtype.ValueOf(spec.Type, values[len(values)-1])
		must(t, err)
		spec.Attributes, err = metadata.NewAttributes(map[string]any{"title": path})
		must(t, err)
		a, err := array.Create(t.Context(), st.Sub(path[:2]), path[3:], spec)
		must(t, err)
		must(t, array.Write(t.Context(), a, values[:len(values)-releasedColumns], array.Range(0, releasedRows-1)))
	}
	check := func(t *testing.T, st *blobstore.Store) {
		direct, err := array.Open(t.Context(), st, path)
		must(t, err)
		root, err := group.Open(t.Context(), st, path[:2])
		must(t, err)
		if root.Metadata().Consolidated() == nil {
			t.Errorf("%s: its group has no consolidated metadata", path)
		}
		member, err := root.Array(t.Context(), path[3:])
		must(t, err)
		for _, a := range []*array.Array{direct, member} {
			got, err := array.Read[T](t.Context(), a)
			must(t, err)
			var title string
			must(t, a.Attributes().Get("title", &title))
			if names := a.Metadata().DimensionNames(); title != path || !slices.Equal(names, spec.DimensionNames) {
				t.Errorf("%s: the title is %q and the dimensions are %q", path, title, names)
			}
			if !slices.Equal(got.Shape, spec.Shape) || !slices.Equal(got.Data, values) {
				t.Errorf("%s: got %v, want %v", path, got, values)
			}
		}
	}
	return releasedArray{write, check}
}

func writeRelease(t *testing.T, folder string) {
	must(t, os.Mkdir(folder, 0o777))
	st, err := blobstore.Open(t.Context(), folder)
	must(t, err)
	defer st.Close()
	for _, a := range releasedArrays {
		a.write(t, st)
	}
	for _, name := range []string{"v2", "v3"} {
		root, err := group.Open(t.Context(), st, name)
		must(t, err)
		must(t, root.Consolidate(t.Context()))
	}
}

func TestReleasedStoresStayReadable(t *testing.T) {
	if *newRelease != "" {
		writeRelease(t, filepath.Join("testdata", *newRelease))
	}
	folders, err := filepath.Glob("testdata/release*")
	if err != nil || len(folders) == 0 {
		t.Fatalf("found no release's stores: %v", err)
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			st, err := blobstore.Open(t.Context(), folder, blobstore.WithReadOnly())
			must(t, err)
			defer st.Close()
			for _, a := range releasedArrays {
				a.check(t, st)
			}
		})
	}
}
