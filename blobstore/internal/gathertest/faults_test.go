package gathertest

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/rechunk"
)

// checkFails expects every way of reading to fail, and Verify to blame just some chunks.
func checkFails(t *testing.T, st *blobstore.Store, kind error, text string, chunks ...int) {
	t.Helper()
	ctx, cached := t.Context(), openArray(t, st, array.WithCache(array.NewCache(1<<20)))
	_, plainErr := array.Read[uint8](ctx, openArray(t, st))
	_, cachedErr := array.Read[uint8](ctx, cached)
	_, againErr := array.Read[uint8](ctx, cached) // It would hang on a claim that was left.
	for i, err := range []error{
		plainErr, cachedErr, againErr,
		rechunk.Copy(ctx, st, blobstore.NewMemory(), rechunk.Spec{}),
		rechunk.Copy(ctx, st, blobstore.NewMemory(), rechunk.Spec{Chunks: lengths(t, "4,8")}),
	} {
		if !errors.Is(err, kind) || errors.Is(err, gozarr.ErrNotFound) || !strings.Contains(err.Error(), text) {
			t.Errorf("way %d: got %v, want %v with %q", i, err, kind, text)
		}
	}
	report, err := inspect.Verify(ctx, st)
	must(t, err)
	var got, want []string
	for _, f := range report.Findings {
		got = append(got, f.Key)
	}
	for _, chunk := range chunks {
		want = append(want, keyOf(chunk))
	}
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("Verify blames %v, want %v", got, want)
	}
}

func TestShortTarget(t *testing.T) {
	archive := backwards(t)
	archive.files["f"] = archive.files["f"][:(chunkCount-1)*chunkBytes-1]
	st := archive.kerchunk()
	checkFails(t, st, gozarr.ErrCorrupt, "it has 471 bytes, too few for 8 at offset", 0, 1)
	archive.requests()
	_, err := inspect.Verify(t.Context(), st)
	if got := archive.requests(); err != nil || len(got) != 2 {
		t.Errorf("the requests are %v, %v, want one that fails and one for what is there", got, err)
	}
}

func TestEmptiedTarget(t *testing.T) {
	archive := backwards(t)
	archive.files["f"] = []byte{}
	checkFails(t, archive.kerchunk(), gozarr.ErrCorrupt, "it has 0 bytes", upTo(chunkCount)...)
}

func TestMissingTarget(t *testing.T) {
	archive := backwards(t)
	delete(archive.files, "f")
	checkFails(t, archive.kerchunk(), gozarr.ErrCorrupt, "it is missing", upTo(chunkCount)...)
}

func TestRefusedTargetIsNeverAsked(t *testing.T) {
	archive := backwards(t)
	st := open(t, archive.writeSet(), blobstore.WithAllowedRefs(origin+"other/", archive.url))
	checkFails(t, st, fs.ErrPermission, "not beneath an allowed prefix", upTo(chunkCount)...)
	archive.expect("refused references", nil)
}

// A table is an index whose references record what their target must be like.
type table map[string]blobstore.Reference

func (x table) Find(_ context.Context, key string) (blobstore.Reference, error) {
	if ref, ok := x[key]; ok {
		return ref, nil
	}
	return blobstore.Reference{}, gozarr.ErrNotFound
}

func (x table) List(_ context.Context, dir string, _ bool, visit func(blobstore.Entry) error) (err error) {
	for key, ref := range x {
		if err == nil && strings.HasPrefix(key, dir) {
			err = visit(blobstore.Entry{Key: key, Size: ref.Length})
		}
	}
	return err
}

func (table) Close() error { return nil }

func (a *archive) table() table {
	x := table{"zarr.json": {Data: []byte(document)}}
	for chunk, s := range a.chunks {
		x[keyOf(chunk)] = blobstore.Reference{
			URL: origin + s.file, Offset: int64(s.from), Length: chunkBytes, ETag: etag, Modified: modified.Add(time.Duration(chunk) * time.Second),
		}
	}
	return x
}

func (a *archive) indexed(x blobstore.Index) *blobstore.Store {
	st := blobstore.NewIndexed(open(a.t, a.t.TempDir(), blobstore.WithAllowedRefs(origin, a.url)), x, blobstore.IndexOptions{Adapter: "table:"})
	a.t.Cleanup(func() { _ = st.Close() })
	return st
}

func TestEachReferenceOfARunIsChecked(t *testing.T) {
	archive := backwards(t)
	archive.check("references that record different times", archive.indexed(archive.table()))
	archive.expect("references that record different times", upTo(chunkCount))

	for text, spoil := range map[string]func(*blobstore.Reference){
		`the reference records "second"`: func(r *blobstore.Reference) { r.ETag = "second" },
		"allows nothing after":           func(r *blobstore.Reference) { r.Modified = modified.Add(-time.Second) },
	} {
		x := archive.table()
		ref := x[keyOf(31)]
		spoil(&ref)
		x[keyOf(31)] = ref
		checkFails(t, archive.indexed(x), gozarr.ErrCorrupt, text, 31)
	}
}

type writableTable struct{ table }

func (x writableTable) Set(_ context.Context, key string, data []byte) error {
	x.table[key] = blobstore.Reference{Data: slices.Clone(data)}
	return nil
}

func (x writableTable) Delete(_ context.Context, key string) error {
	delete(x.table, key)
	return nil
}

func (writableTable) DeleteAll(context.Context, string) error { return errors.ErrUnsupported }

func TestWritesShowThroughAFetchedRun(t *testing.T) {
	archive := backwards(t)
	st := archive.indexed(writableTable{archive.table()})
	ctx, runs := st.Gather(t.Context(), []string{keyOf(0), "new", keyOf(1), keyOf(2), keyOf(0), "../invalid"}, longest)
	if len(runs) != 1 || !slices.Equal(runs[0].Keys, []int{0, 2, 3, 4}) || runs[0].Size != 3*chunkBytes {
		t.Fatalf("the runs are %+v", runs)
	}
	runs[0].Fetch(ctx)
	defer runs[0].Release()
	must(t, errors.Join(st.Put(ctx, keyOf(0), []byte("changed")), st.Put(ctx, "new", []byte("added")), st.Delete(ctx, keyOf(1))))
	untouched := archive.chunks[2]
	for key, want := range map[string]string{keyOf(0): "changed", "new": "added", keyOf(2): string(archive.files["f"][untouched.from:untouched.to])} {
		if got, err := st.Get(ctx, key, 100); err != nil || string(got) != want {
			t.Errorf("%s is %q, %v, want %q", key, got, err, want)
		}
	}
	if _, err := st.Get(ctx, keyOf(1), 100); !errors.Is(err, gozarr.ErrNotFound) {
		t.Errorf("a deleted key gives %v", err)
	}
	archive.expect("one run", []int{0, 1, 2})
}
