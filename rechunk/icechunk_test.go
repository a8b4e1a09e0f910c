package rechunk_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/rechunk"
)

func TestCopyIntoASession(t *testing.T) {
	ctx := t.Context()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	const group = `{"zarr_format":3,"node_type":"group"}`
	v3 := func(encoding, attributes string) string {
		return `{"zarr_format":3,"node_type":"array","shape":[1,4],"data_type":"uint8","fill_value":0,"codecs":[{"name":"bytes"}],"attributes":` + attributes +
			`,"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[1,2]}},"chunk_key_encoding":` + encoding + `}`
	}
	const native = `{"name":"default"}`
	for obstacle, c := range map[string]struct {
		objects map[string]string
		warning gozarr.WarningKind
	}{
		"Zarr v2": {objects: map[string]string{".zgroup": `{"zarr_format":2}`, "a/0.1": "xy",
			"a/.zarray": `{"zarr_format":2,"shape":[1,4],"chunks":[1,2],"dtype":"|u1","fill_value":null,"order":"C","compressor":null,"filters":null}`}},
		"chunk keys": {objects: map[string]string{"zarr.json": group, "a/zarr.json": v3(`{"name":"v2"}`, `{}`), "a/0.1": "xy"}},
		"notes.txt":  {map[string]string{"zarr.json": group, "a/zarr.json": v3(native, `{}`), "a/c/0/1": "xy", "notes.txt": "x"}, gozarr.WarnLeftOut},
		"Infinity":   {map[string]string{"zarr.json": group, "a/zarr.json": v3(native, `{"a":{"b":-Infinity}}`), "a/c/0/1": "xy"}, gozarr.WarnMeaningChanged},
		"NaN":        {map[string]string{"zarr.json": group, "a/zarr.json": v3(native, `{"missing_value":NaN}`), "a/c/0/1": "xy"}, gozarr.WarnLeftOut},
	} {
		src := blobstore.NewMemory()
		for key, text := range c.objects {
			ok(src.Put(ctx, key, []byte(text)))
		}
		repo, err := icechunk.Create(ctx, blobstore.NewMemory())
		ok(err)
		session, err := repo.Session(ctx, "main")
		ok(err)
		dst := session.Store().Sub("x/y")

		plan, err := rechunk.NewPlan(ctx, src, rechunk.Spec{})
		ok(err)
		if _, err := plan.Start(ctx, src, dst); !errors.Is(err, gozarr.ErrUnsupported) || !strings.Contains(err.Error(), obstacle) {
			t.Errorf("a plan with %s starts with %v", obstacle, err)
		}
		var warned gozarr.WarningKind
		ok(rechunk.Copy(ctx, src, dst, rechunk.Spec{}, rechunk.WithWarnings(func(w gozarr.Warning) { warned += w.Kind })))
		_, err = session.Commit(ctx, "copy")
		ok(err)
		var keys []string
		for entry, err := range session.Store().List(ctx, "") {
			ok(err)
			keys = append(keys, entry.Key)
		}
		slices.Sort(keys)
		chunk, _ := dst.Get(ctx, "a/c/0/1", 2)
		if warned != c.warning || string(chunk) != "xy" || !slices.Equal(keys, []string{"x/y/a/c/0/1", "x/y/a/zarr.json", "x/y/zarr.json", "x/zarr.json", "zarr.json"}) {
			t.Errorf("with %s the copy has %q and the chunk %q, and warns of %q", obstacle, keys, chunk, warned)
		}
	}
}

// The few chunks that a resumed copy compares would not show every commit.
func TestACopyOfABranchResumesOnlyFromTheSameSnapshot(t *testing.T) {
	ctx, dst := t.Context(), blobstore.NewMemory()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	repo, err := icechunk.Create(ctx, blobstore.NewMemory())
	ok(err)
	commit := func() (*blobstore.Store, icechunk.SnapshotID) {
		session, err := repo.Session(ctx, "main")
		ok(err)
		ok(session.Store().Put(ctx, "zarr.json", []byte(`{"zarr_format":3,"node_type":"group"}`)))
		id, err := session.Commit(ctx, "", icechunk.WithAllowEmpty())
		ok(err)
		st, err := repo.Store(ctx, icechunk.Branch("main"))
		ok(err)
		return st, id
	}
	src, id := commit()
	plan, err := rechunk.NewPlan(ctx, src, rechunk.Spec{})
	ok(err)
	_, err = plan.Start(ctx, src, dst)
	ok(err)
	src, _ = commit()
	if err := rechunk.Copy(ctx, src, dst, rechunk.Spec{}); !errors.Is(err, gozarr.ErrExists) || !strings.Contains(err.Error(), id.String()) {
		t.Errorf("resuming from a later commit gives %v", err)
	}
	src, err = repo.Store(ctx, icechunk.Snapshot(id))
	ok(err)
	ok(rechunk.Copy(ctx, src, dst, rechunk.Spec{}))
}

// xarray masks nothing by a missing_value that mixes numbers and text.
func TestMissingValuesStayNumbersInARepository(t *testing.T) {
	ctx := t.Context()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	for source, want := range map[string]struct {
		value   string
		warning gozarr.WarningKind
	}{
		`[NaN, -999.0]`:     {`[-999.0]`, gozarr.WarnLeftOut},
		`[NaN]`:             {``, gozarr.WarnLeftOut},
		`[1, -Infinity, 2]`: {`[1,2]`, gozarr.WarnMeaningChanged},
		`Infinity`:          {``, gozarr.WarnMeaningChanged},
		`{"a": NaN}`:        {`{"a":"NaN"}`, gozarr.WarnMeaningChanged},
	} {
		src := blobstore.NewMemory()
		ok(src.Put(ctx, ".zarray", []byte(`{"zarr_format":2,"shape":[4],"chunks":[4],"dtype":"<f8","fill_value":null,"order":"C","compressor":null,"filters":null}`)))
		ok(src.Put(ctx, ".zattrs", []byte(`{"missing_value":`+source+`}`)))
		repo, err := icechunk.Create(ctx, blobstore.NewMemory())
		ok(err)
		session, err := repo.Session(ctx, "main")
		ok(err)
		var warned gozarr.WarningKind
		ok(rechunk.Copy(ctx, src, session.Store(), rechunk.Spec{}, rechunk.WithWarnings(func(w gozarr.Warning) { warned += w.Kind })))
		a, err := array.Open(ctx, session.Store(), "")
		ok(err)
		got, _ := a.Metadata().Attributes().Raw("missing_value")
		if strings.Join(strings.Fields(string(got)), "") != want.value || warned != want.warning {
			t.Errorf("%s became %s with the warning %q, want %+v", source, got, warned, want)
		}
	}
}
