package rechunk_test

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

// fillFixture returns a writable copy of a store that another program, or gozarr's first release, wrote.
func fillFixture(t *testing.T, name string) *blobstore.Store {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/fills/"+name)))
	return must(blobstore.Open(t.Context(), dir, blobstore.WithoutSync()))
}

// copyWarned returns a copy and its warnings, one on each line.
func copyWarned(t *testing.T, src *blobstore.Store, spec rechunk.Spec) (dst *blobstore.Store, warnings string) {
	t.Helper()
	dst = blobstore.NewMemory()
	check(t, rechunk.Copy(t.Context(), src, dst, spec, rechunk.WithWarnings(func(w gozarr.Warning) { warnings += w.String() + "\n" })))
	return dst, warnings
}

// migrateWarned migrates a store, and returns the warnings as copyWarned does.
func migrateWarned(t *testing.T, st *blobstore.Store) (_ *blobstore.Store, warnings string) {
	must(group.Migrate(t.Context(), st, "", group.WithWarnings(func(w gozarr.Warning) { warnings += w.String() + "\n" })))
	return st, warnings
}

// printed returns an array's values as text without quotes, with a space between them.
func printed(t *testing.T, st *blobstore.Store, path string) string {
	values := must(must(array.Open(t.Context(), st, path)).ReadBuffer(t.Context()))
	var texts []string
	for i := range values.Len() {
		texts = append(texts, strings.Trim(strings.TrimPrefix(values.At(i).String(), "b'"), "'"))
	}
	return strings.Join(texts, " ")
}

// storedField returns a member of a document as compact JSON.
func storedField(t *testing.T, st *blobstore.Store, key, field string) string {
	var doc map[string]json.RawMessage
	check(t, json.Unmarshal(must(st.Get(t.Context(), key, 1<<20)), &doc))
	return string(must(json.Marshal(doc[field])))
}

func wantWarning(t *testing.T, warnings, want string) {
	t.Helper()
	if (warnings == "") != (want == "") || !strings.Contains(warnings, want) {
		t.Errorf("the warnings are %q, want %q", warnings, want)
	}
}

func TestAbsentChunksKeepTheirValues(t *testing.T) {
	const epoch = "1970-01-01T00:00:00 "
	for _, c := range []struct{ store, path, want string }{
		{"nat", "", "2020-01-01T00:00:00 2020-01-02T00:00:00 NaT NaT"},
		// That release stored every chunk that it wrote under a null fill value, also those of zeros.
		{"first-release-times", "", epoch + epoch + "1970-01-01T01:00:00 " + epoch + epoch + strings.TrimSpace(epoch)},
		{"nczarr", "a", "ab c none none none none"},
		{"nczarr", "b", "ab c n/a n/a n/a n/a"},
		{"nczarr", "c", "ab c missing missing missing missing"},
		{"nczarr", "d", "ab c NULL NULL NULL NULL"},
	} {
		src := fillFixture(t, c.store)
		migrated, _ := migrateWarned(t, fillFixture(t, c.store))
		v3 := copied(t, src, rechunk.Spec{Format: 3})
		for name, st := range map[string]*blobstore.Store{
			"source": src, "migrated": migrated, "v3": v3,
			"plain":        copied(t, src, rechunk.Spec{}),
			"rechunked":    copied(t, src, rechunk.Spec{Chunks: at(3)}),
			"rechunked v3": copied(t, src, rechunk.Spec{Chunks: at(1), Format: 3}),
			"back":         copied(t, v3, rechunk.Spec{Format: 2}),
		} {
			if got := printed(t, st, c.path); got != c.want {
				t.Errorf("%s/%s, %s: got %s, want %s", c.store, c.path, name, got, c.want)
			}
		}
	}
}

func TestRechunkingKeepsNetCDFsSpellings(t *testing.T) {
	src := fillFixture(t, "nczarr")
	dst, warnings := copyWarned(t, src, rechunk.Spec{Chunks: at(3)})
	wantWarning(t, warnings, "")
	for _, name := range []string{"a", "b", "c", "d", "ch"} {
		for _, field := range []string{"dtype", "fill_value"} {
			if got, want := storedField(t, dst, name+"/.zarray", field), storedField(t, src, name+"/.zarray", field); got != want {
				t.Errorf("%s has the %s %s, want %s", name, field, got, want)
			}
		}
	}
	_, warnings = copyWarned(t, src, rechunk.Spec{Format: 3})
	wantWarning(t, warnings, "netCDF wrote the source")
	if _, warnings = migrateWarned(t, src); strings.Contains(warnings, "netCDF wrote") {
		t.Errorf("netCDF still has its v2 documents, but the warnings are %q", warnings)
	}
}

// netCDFVariable returns a store as ncgen 4.10 writes it, with one variable v and no chunks.
func netCDFVariable(t *testing.T, fill, attributes string) *blobstore.Store {
	st := blobstore.NewMemory()
	for key, doc := range map[string]string{
		".zgroup":   `{"zarr_format": 2}`,
		".zattrs":   `{"_NCProperties": "version=2,netcdf=4.10.1,nczarr=2.0.0"}`,
		"v/.zarray": `{"zarr_format": 2, "shape": [1], "chunks": [1], "order": "C", "compressor": null, "filters": null, "dtype": "<f4", "fill_value": ` + fill + `}`,
		"v/.zattrs": `{` + attributes + `}`,
	} {
		check(t, st.Put(t.Context(), key, []byte(doc)))
	}
	return st
}

const netCDFVector = `"_ARRAY_DIMENSIONS": ["x"], "_nczarr_array": {"dimension_references": ["/x"], "storage": "chunked"}`

// ncdump 4.10.1 fails on just those of these copies that are warned of.
func TestCodecsThatNetCDFCannotReadAreWarnedOf(t *testing.T) {
	const scalar = `"_ARRAY_DIMENSIONS": ["_scalar_"], "_nczarr_array": {"dimension_references": [], "scalar": 1, "storage": "chunked"}`
	for _, c := range []struct{ marks, codec, want string }{
		{netCDFVector, "zstd", ""},
		{netCDFVector, "blosc", ""},
		{netCDFVector, "none", ""},
		{netCDFVector, "gzip", "does not read the codec gzip"},
		{netCDFVector, "crc32c", "does not read the codec crc32c"},
		{scalar, "zstd", ""},
		{scalar, "blosc", "a scalar has the codec blosc"},
	} {
		src := netCDFVariable(t, "-9", c.marks)
		_, warnings := copyWarned(t, src, rechunk.Spec{Compression: c.codec})
		wantWarning(t, warnings, c.want)
	}
}

func TestNetCDFsMaskComesBackFromV3(t *testing.T) {
	const declared = `, "_nczarr_attr": {"types": {"_FillValue": "<f4"}}`
	for _, c := range []struct{ fill, attributes, want string }{
		{"-9.5", `, "_FillValue": -9.5` + declared, "-9.5"},
		{`"NaN"`, `, "_FillValue": "NaN"` + declared, `"NaN"`},
		{"9.96921e+36", "", "null"},
	} {
		v3 := copied(t, netCDFVariable(t, c.fill, netCDFVector+c.attributes), rechunk.Spec{Format: 3})
		if got := storedField(t, copied(t, v3, rechunk.Spec{Format: 2}), "v/.zattrs", "_FillValue"); got != c.want {
			t.Errorf("with the fill value %s, _FillValue is %s, want %s", c.fill, got, c.want)
		}
	}
}

// The fill value of these arrays is no mask in v3, so it becomes null on the way back.
func TestNetCDFsArraysKeepTheirDimensionsWithAnotherFill(t *testing.T) {
	v3 := copied(t, fillFixture(t, "nczarr"), rechunk.Spec{Format: 3})
	back := copied(t, v3, rechunk.Spec{Format: 2})
	for _, name := range []string{"a", "ch"} {
		if got := storedField(t, back, name+"/.zattrs", "_ARRAY_DIMENSIONS"); got != `["x"]` {
			t.Errorf("%s has the dimensions %s, want x", name, got)
		}
	}
}

func TestMasksAndNoDataBetweenVersions(t *testing.T) {
	for _, c := range []struct {
		store                         string
		spec                          rechunk.Spec
		fill, attribute, want, warned string
	}{
		{"gdal-v3none", rechunk.Spec{Chunks: at(3, 2)}, "null", "_FillValue", "", ""},
		{"gdal-v3none", rechunk.Spec{Format: 2}, "null", "_FillValue", "", ""},
		{"gdal-v3zero", rechunk.Spec{Format: 2}, "null", "_FillValue", "", "v: GDAL finds the nodata value 0 in the source, but no nodata"},
		{"gdal-v2none", rechunk.Spec{Format: 3}, "0", "_FillValue", "", "v: GDAL finds no nodata value in the source, but the nodata value 0"},
		{"xarray-v3bool", rechunk.Spec{Format: 2}, "null", "missing_value", "", ""},
		{"xarray-v3u8", rechunk.Spec{Format: 2, Chunks: at(1)}, "null", "missing_value", "", ""},
		{"xarray-v2text", rechunk.Spec{Format: 3}, `"NA"`, "missing_value", `"NA"`, ""},
		{"xarray-v2both", rechunk.Spec{Format: 3}, `"NaN"`, "missing_value", "", "v: the attribute _FillValue (-9999.0) gives way"},
	} {
		t.Run(c.store, func(t *testing.T) {
			src := fillFixture(t, c.store)
			verify := func(dst *blobstore.Store, warnings string) {
				wantWarning(t, warnings, c.warned)
				m := must(array.Open(t.Context(), dst, "v")).Metadata()
				if got := storedField(t, dst, map[int]string{2: "v/.zarray", 3: "v/zarr.json"}[m.Format()], "fill_value"); got != c.fill {
					t.Errorf("the fill value is %s, want %s", got, c.fill)
				}
				if got, _ := m.Attributes().Raw(c.attribute); string(got) != c.want {
					t.Errorf("%s is %q, want %q", c.attribute, got, c.want)
				}
				if got, want := printed(t, dst, "v"), printed(t, src, "v"); got != want {
					t.Errorf("got %s, want %s", got, want)
				}
			}
			verify(copyWarned(t, src, c.spec))
			if c.spec.Format == 3 {
				verify(migrateWarned(t, fillFixture(t, c.store)))
			}
		})
	}
}

// sparseVariable returns a v3 array of 255s with named dimensions, of which only the first row is stored.
func sparseVariable(t *testing.T, shape, chunks []int) *blobstore.Store {
	st := blobstore.NewMemory()
	a := must(array.Create(t.Context(), st, "", array.Spec{
		Shape: shape, Chunks: chunks, Type: dtype.Uint8, Fill: must(dtype.ValueOf(dtype.Uint8, 255)),
		DimensionNames: []string{"time", "station"}, Compression: "none", NoChecksum: true,
	}))
	check(t, array.Fill(t.Context(), a, uint8(7), array.At(0)))
	return st
}

func TestACopyWithAnotherFillStoresWhatTheSourceLeftOut(t *testing.T) {
	src := sparseVariable(t, []int{128, 128}, []int{1, 128})
	want := slices.Concat(slices.Repeat([]uint8{7}, 128), slices.Repeat([]uint8{255}, 127*128))
	for _, c := range []struct {
		spec      rechunk.Spec
		undecoded bool
		hops      int
	}{
		{rechunk.Spec{Format: 2}, true, 1},
		{rechunk.Spec{Format: 2, MaxMemory: 4096}, true, 1},
		{rechunk.Spec{Format: 2, Chunks: at(5, 7)}, false, 1},
		{rechunk.Spec{Format: 2, Chunks: at(128, 1), MaxMemory: 4096}, false, 2},
	} {
		// Workers get the plan as JSON.
		var plan rechunk.Plan
		check(t, json.Unmarshal(must(json.Marshal(must(rechunk.NewPlan(t.Context(), src, c.spec)))), &plan))
		stages := plan.Stages()
		if stages[0].Passes[0].Undecoded != c.undecoded || min(len(stages), 2) != c.hops || len(plan.Warnings()) > 0 {
			t.Errorf("%+v: the plan is %+v, with the warnings %v", c.spec, stages, plan.Warnings())
		}
		dst := blobstore.NewMemory()
		job := must(plan.Start(t.Context(), src, dst))
		for stage := range stages {
			check(t, job.RunShare(t.Context(), stage, 0, 1))
		}
		check(t, job.Finish(t.Context()))
		if wantValues(t, dst, "", want).Metadata().HasFill() {
			t.Errorf("%+v: xarray would mask the fill value", c.spec)
		}
	}
}

func TestAVastSparseArrayKeepsItsFillWithAWarning(t *testing.T) {
	dst, warnings := copyWarned(t, sparseVariable(t, []int{math.MaxInt32, 4}, []int{1, 4}), rechunk.Spec{Format: 2})
	wantWarning(t, warnings, "xarray masks nothing in the source, but 255 in the result")
	if got := keys(t, dst); len(got) != 3 || storedField(t, dst, ".zarray", "fill_value") != "255" {
		t.Errorf("the copy holds %q", got)
	}
}

func TestALargeArrayThatIsMostlyStoredGetsAnotherFill(t *testing.T) {
	src := sparseVariable(t, []int{2, 1}, []int{1, 1})
	m := must(array.Open(t.Context(), src, "")).Metadata().Spec()
	m.Shape, m.Grid.Chunks = []int{10, 1 << 27}, []int{1, 1 << 27} // Planning reads no chunk.
	check(t, src.Put(t.Context(), "zarr.json", must(must(metadata.NewArray(m)).Documents())[0].Data))
	plan := must(rechunk.NewPlan(t.Context(), src, rechunk.Spec{Format: 2}))
	if plan.Stages()[0].Passes[0].To.HasFill() || len(plan.Warnings()) > 0 {
		t.Errorf("the fill value stays, with the warnings %v", plan.Warnings())
	}
}

// xarray writes a _FillValue of NaN beside a missing_value, and then cannot save what it reads.
func TestANaNGivesWayToAMissingValue(t *testing.T) {
	src := blobstore.NewMemory()
	must(array.Create(t.Context(), src, "", array.Spec{
		Shape: []int{4}, Type: dtype.Float64, Fill: must(dtype.ValueOf(dtype.Float64, math.NaN())), DimensionNames: []string{"x"},
		Attributes: must(metadata.NewAttributes(map[string]any{"_FillValue": "AAAAAAAA+H8=", "missing_value": -9999.0})),
	}))
	_, warnings := copyWarned(t, src, rechunk.Spec{})
	wantWarning(t, warnings, "both the _FillValue NaN and the missing_value -9999.0")
	dst, warnings := copyWarned(t, src, rechunk.Spec{Format: 2})
	wantWarning(t, warnings, "")
	if fill, mask := storedField(t, dst, ".zarray", "fill_value"), storedField(t, dst, ".zattrs", "_FillValue"); fill != "null" || mask != "null" {
		t.Errorf("the fill value is %s, and _FillValue %s", fill, mask)
	}
	if got := printed(t, dst, ""); got != "nan nan nan nan" {
		t.Errorf("the values are %s", got)
	}
	if report := must(inspect.Diff(t.Context(), src, dst, inspect.WithAttributes())); len(report.Differences) > 0 {
		t.Errorf("a comparison finds %+v", report.Differences)
	}
}

// zarr-python 2 gave arrays of text the fill value 0, which xarray now takes for the mask "0".
func TestEmptyTextsDoNotBecomeMasked(t *testing.T) {
	src := blobstore.NewMemory()
	check(t, src.Put(t.Context(), ".zattrs", []byte(`{"_ARRAY_DIMENSIONS":["x"]}`)))
	check(t, src.Put(t.Context(), ".zarray", []byte(
		`{"zarr_format":2,"shape":[4],"chunks":[2],"dtype":"|O","fill_value":0,"order":"C","filters":[{"id":"vlen-utf8"}],"compressor":null}`)))
	_, warnings := copyWarned(t, src, rechunk.Spec{})
	wantWarning(t, warnings, "")
	for _, spec := range []rechunk.Spec{{Chunks: at(3)}, {Format: 3}} {
		_, warnings := copyWarned(t, src, spec)
		wantWarning(t, warnings, `xarray masks "0" in the source, but nothing in the result`)
	}
}
