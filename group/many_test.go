package group_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

func TestFillingAndEmptyingAreLinear(t *testing.T) {
	stores := map[string]func() *blobstore.Store{
		"a bucket": func() *blobstore.Store { return faultstore.New(true).Open(nil) },
		"a folder": func() *blobstore.Store { return onDisk(t, t.TempDir()) },
	}
	// costs returns what each step takes in a consolidated group of n members.
	costs := func(st *blobstore.Store, format, n int) map[string][2]int64 {
		ctx, g, spent := t.Context(), crowded(t, st, format, n), map[string][2]int64{}
		measure := func(step string, f func()) {
			before := st.Stats()
			f()
			after := st.Stats()
			spent[step] = [2]int64{after.Requests - before.Requests, after.BytesRead + after.BytesWritten - before.BytesRead - before.BytesWritten}
		}
		each := func(f func(name string)) func() {
			return func() {
				for _, name := range names("new", n) {
					f(name)
				}
			}
		}
		measure("creating", each(func(name string) { must(g.CreateArray(ctx, name, spec)) }))
		measure("overwriting", each(func(name string) { must(g.CreateArray(ctx, name, spec, array.WithOverwrite())) }))
		measure("deleting what has no copy", each(func(name string) { check(t, g.Delete(ctx, name)) }))
		measure("emptying", func() { check(t, g.DeleteMany(ctx, names("old", n))) })
		wantListing(t, g.Walk(ctx), "")
		wantListing(t, must(group.Open(ctx, st, "")).Walk(ctx), "")
		return spent
	}
	for name, open := range stores {
		if name == "a folder" && runtime.GOOS == "windows" {
			continue // Its files have no versions.
		}
		for _, format := range map[string][]int{"a bucket": {2, 3}, "a folder": {3}}[name] {
			few, many := costs(open(), format, 64), costs(open(), format, 192)
			for step := range few {
				for i, what := range []string{"requests", "bytes"} {
					if few[step][i] == 0 || many[step][i] > few[step][i]*7/2 {
						t.Errorf("v%d in %s: %s takes %d %s, and for three times the members %d", format, name, step, few[step][i], what, many[step][i])
					}
				}
			}
		}
	}
}

func TestALongParentIsReadAgainOnceItChanges(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		dir, faults := t.TempDir(), faultstore.New(true)
		for _, stores := range [][2]*blobstore.Store{{faults.Open(nil), faults.Open(nil)}, {onDisk(t, dir), onDisk(t, dir)}} {
			ctx, other := t.Context(), stores[1]
			g := crowded(t, stores[0], format, 64)
			warm := func(prefix string) {
				for _, name := range names(prefix, 3) {
					must(g.CreateArray(ctx, name, spec, array.WithOverwrite()))
				}
			}
			warm("new")
			check(t, must(group.Open(ctx, other, "")).Consolidate(ctx))
			check(t, g.Delete(ctx, "new1"))
			warm("newer")
			check(t, g.Delete(ctx, "new2"))
			if got := must(listing(must(group.Open(ctx, other, "")).Members(ctx))); !strings.HasPrefix(got, "new0 old0 ") {
				t.Errorf("the copy has %s", got)
			}
			warm("newest")
			must(array.Create(ctx, other, "", array.Spec{Format: format, Shape: []int{1}, Type: spec.Type}, array.WithOverwrite()))
			wantError(t, errorOf(g.CreateArray(ctx, "late", spec)), gozarr.ErrInvalid, "is an array")
		}
	})
}

type fullDriver interface {
	blobstore.Driver
	blobstore.Writer
	blobstore.Lister
}

// markedAsGzip is a bucket whose objects have a Content-Encoding if their version is the marked one.
type markedAsGzip struct {
	fullDriver
	version string
}

func (m *markedAsGzip) Traits() blobstore.Traits {
	traits := m.fullDriver.Traits()
	traits.Remote = true
	return traits
}

func (m *markedAsGzip) Read(ctx context.Context, key string, r blobstore.Range) (blobstore.Object, error) {
	object, err := m.fullDriver.Read(ctx, key, r)
	if err == nil && object.Version == m.version {
		object.ContentEncoding = "gzip"
	}
	return object, err
}

func TestALongParentMayHaveBeenUploadedAsGzip(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, bucket := t.Context(), &markedAsGzip{fullDriver: blobstore.NewMemoryDriver().(fullDriver)}
		st, key := blobstore.New(bucket), map[int]string{2: ".zmetadata", 3: "zarr.json"}[format]
		g := crowded(t, st, format, 64)
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		must(w.Write([]byte(contents(t, st)[key])))
		check(t, w.Close())
		check(t, st.Put(ctx, key, compressed.Bytes()))
		bucket.version = must(st.Stat(ctx, key)).Version

		for _, name := range names("new", 3) {
			must(g.CreateArray(ctx, name, spec, array.WithOverwrite()))
		}
		check(t, g.Delete(ctx, "old0"))
		wantError(t, errorOf(must(group.Open(ctx, st, "")).Array(ctx, "old0")), gozarr.ErrNotFound, "no Zarr array or group")
	})
}

func TestDeleteMany(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, st := t.Context(), blobstore.NewMemory()
		g := populate(t, st, format)
		check(t, must(g.Group(ctx, "a")).Consolidate(ctx))
		check(t, g.Consolidate(ctx))
		put(t, st, map[string]string{"notes/todo.txt": "keep"})
		before := contents(t, st)
		wantError(t, g.DeleteMany(ctx, []string{"a-x", "notes"}), gozarr.ErrExists, "notes/todo.txt")
		wantError(t, g.DeleteMany(ctx, []string{"a-x", "../x"}), gozarr.ErrInvalid, "..")
		check(t, g.DeleteMany(ctx, nil))
		wantContents(t, st, before)

		check(t, g.DeleteMany(ctx, []string{"a/b/z", "/a/b/", "empty", "absent", "empty"}))
		wantListing(t, g.Walk(ctx), "a/ a/y a-x")
		wantListing(t, must(group.Open(ctx, st, "")).Walk(ctx), "a/ a/y a-x")
		wantListing(t, must(group.Open(ctx, st, "a")).Walk(ctx), "y")
	})
}

func TestRacingDeletionsAndUpdatesAllCount(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		for seed := range uint64(10) {
			ctx, faults := context.Background(), faultstore.New(true)
			st := faults.Open(nil)
			crowded(t, st, format, 7)
			interleave(t, faults, seed, 3, func(st *blobstore.Store, id int) {
				g := must(group.Open(ctx, st, ""))
				if err := g.DeleteMany(ctx, names("old", 7)[2*id:][:2]); err != nil {
					t.Error(err)
				}
				if err := g.UpdateAttributes(ctx, setting(fmt.Sprint("writer", id), id)); err != nil {
					t.Error(err)
				}
			})
			g := must(group.Open(ctx, st, ""))
			wantListing(t, g.Walk(ctx), "old6")
			if stale := must(g.Stale(ctx)); len(stale) > 0 || g.Attributes().Len() != 3 {
				t.Errorf("seed %d: stale %q, attributes %s", seed, stale, g.Attributes())
			}
		}
	})
}

func BenchmarkDeleteMany(b *testing.B) {
	inCrowds(b, func(b *testing.B, open func() *group.Group, members int) {
		for b.Loop() {
			b.StopTimer()
			g := open()
			b.StartTimer()
			if err := g.DeleteMany(b.Context(), names("old", members)); err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*members), "ns/member")
	})
}
