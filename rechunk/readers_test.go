package rechunk_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/rechunk"
)

// v2Array returns a .zarray of 4 x 4 elements, given its other members.
func v2Array(members string) string {
	return `{"zarr_format":2,"shape":[4,4],"chunks":[2,2],"order":"C",` + members + `}`
}

// v3Array returns the zarr.json of 4 x 4 uncompressed elements, given its other members.
func v3Array(members string) string {
	return `{"zarr_format":3,"node_type":"array","shape":[4,4],"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2,2]}},
		"chunk_key_encoding":{"name":"default"},"codecs":[{"name":"bytes","configuration":{"endian":"little"}}],` + members + `}`
}

func TestOddMarksKeepTheirMeaningOrWarn(t *testing.T) {
	v2 := func(dtype, attributes string) map[string]string {
		return map[string]string{".zarray": v2Array(`"fill_value":null,"dtype":"` + dtype + `"`), ".zattrs": `{"_ARRAY_DIMENSIONS":["a","b"],` + attributes + `}`}
	}
	v3 := func(members string) map[string]string {
		return map[string]string{"zarr.json": v3Array(`"data_type":"float32","fill_value":0,` + members)}
	}
	for _, c := range []struct {
		source       map[string]string
		format       int
		want, warned string
	}{
		{v2("<i2", `"_FillValue":NaN`), 3, `{}`, ""},
		{v2("<f4", `"_FillValue":"NaN"`), 3, `{"_FillValue":"AAAAAAAA+H8="}`, ""},
		{v2("<i2", `"_FillValue":"7"`), 3, `{"_FillValue":7}`, "xarray masks nothing in the source, but 7 in the result"},
		{v3(`"dimension_names":[null,""],"attributes":{"_FillValue":"AAAAAAAAHEA="}`), 2, `{"_FillValue":7.0,"_ARRAY_DIMENSIONS":[null,""]}`, ""},
		{v3(`"dimension_names":["a","b"],"attributes":{"_ARRAY_DIMENSIONS":["a","b"]}`), 2, `{"_ARRAY_DIMENSIONS":["a","b"]}`, ""},
		{v3(`"dimension_names":["a","b"],"attributes":{"_ARRAY_DIMENSIONS":["c","d"]}`), 2, `{"_ARRAY_DIMENSIONS":["a","b"]}`, `(["c","d"]) gives way`},
	} {
		dst, warnings := copyWarned(t, storeOf(t, c.source), rechunk.Spec{Format: c.format})
		wantWarning(t, warnings, c.warned)
		if got := must(array.Open(t.Context(), dst, "")).Metadata().Attributes().String(); got != c.want {
			t.Errorf("%v: the attributes are %s, want %s", c.source, got, c.want)
		}
	}
}

func TestARasterThatGDALCanNoLongerOpenGetsAWarning(t *testing.T) {
	raster := func(members string) *blobstore.Store {
		return storeOf(t, map[string]string{".zarray": v2Array(`"dtype":"<i2","fill_value":9,` + members), ".zattrs": `{"_ARRAY_DIMENSIONS":["Y","X"]}`})
	}
	const zstd, lzma = `"compressor":{"id":"zstd","level":1}`, `"compressor":{"id":"lzma","preset":6}`
	for _, c := range []struct {
		codecs string
		spec   rechunk.Spec
		warned string
	}{
		{zstd, rechunk.Spec{Format: 3}, ""},
		{lzma, rechunk.Spec{Chunks: at(3, 3)}, ""},
		{lzma, rechunk.Spec{Format: 3}, "does not read the codec numcodecs.lzma in Zarr v3"},
		{lzma, rechunk.Spec{Format: 3, Shards: at(4, 4)}, "numcodecs.lzma"},
		{zstd + `,"filters":[{"id":"delta","dtype":"<i2"}]`, rechunk.Spec{Format: 3}, "numcodecs.delta"},
		{lzma, rechunk.Spec{Format: 3, Compression: "zstd"}, "GDAL before 3.13"},
		{lzma, rechunk.Spec{Format: 3, Compression: "zstd:nocrc32c"}, ""},
		{`"compressor":{"id":"bz2","level":1}`, rechunk.Spec{Format: 3}, ""}, // It could not open the source.
	} {
		_, warnings := copyWarned(t, raster(c.codecs), c.spec)
		wantWarning(t, warnings, c.warned)
	}
	_, warnings := migrateWarned(t, raster(lzma))
	wantWarning(t, warnings, "numcodecs.lzma")
}

func TestConsolidatedMetadataThatSaysOtherwiseGetsAWarning(t *testing.T) {
	zarray := v2Array(`"dtype":"<i2","fill_value":null`)
	for copied, warned := range map[string]string{
		`{"scale_factor":2.0,"_ARRAY_DIMENSIONS":["a","b"]}`: "",
		`{"_ARRAY_DIMENSIONS":["a","b"]}`:                    "g/v: the source's consolidated metadata",
		`{"_ARRAY_DIMENSIONS":["b","a"],"scale_factor":2.0}`: "g/v: the source's consolidated metadata",
	} {
		src := storeOf(t, map[string]string{
			".zgroup": `{"zarr_format":2}`, "g/.zgroup": `{"zarr_format":2}`,
			"g/v/.zarray": zarray, "g/v/.zattrs": `{"_ARRAY_DIMENSIONS":["a","b"],"scale_factor":2.0}`,
			".zmetadata": `{"zarr_consolidated_format":1,"metadata":{".zgroup":{"zarr_format":2},"g/.zgroup":{"zarr_format":2},
				"g/v/.zarray":` + zarray + `,"g/v/.zattrs":` + copied + `}}`,
		})
		_, warnings := copyWarned(t, src, rechunk.Spec{})
		wantWarning(t, warnings, warned)
		_, warnings = migrateWarned(t, src)
		wantWarning(t, warnings, warned)
	}
}

// Python sorts the members of what it consolidates, so there nothing shows that netCDF wrote the array.
func TestNetCDFsShuffleIsReadThroughConsolidatedMetadata(t *testing.T) {
	const shuffle = `{"id":"shuffle","elementsize":0}`
	for _, c := range []struct{ compressor, chunk string }{
		{`null`, "\x01\x02\x00\x00"},
		{`{"id":"zlib","level":4}`, "\x78\x9c\x63\x64\x62\x60\x00\x00\x00\x0e\x00\x04"},
	} {
		objects := map[string]string{
			".zgroup": `{"zarr_format":2}`, "v/0": c.chunk,
			"v/.zarray": `{"zarr_format":2,"shape":[2],"dtype":"<i2","chunks":[2],"fill_value":0,"order":"C","compressor":` + c.compressor + `,"filters":[` + shuffle + `]}`,
			".zmetadata": `{"zarr_consolidated_format":1,"metadata":{".zgroup":{"zarr_format":2},"v/.zarray":
				{"chunks":[2],"compressor":` + c.compressor + `,"dtype":"<i2","fill_value":0,"filters":[` + shuffle + `],"order":"C","shape":[2],"zarr_format":2}}}`,
		}
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if data, ok := objects[r.URL.Path[1:]]; ok {
				_, _ = w.Write([]byte(data))
			} else {
				http.NotFound(w, r)
			}
		}))
		defer server.Close()
		src := must(blobstore.Open(t.Context(), server.URL))
		a := must(must(group.Open(t.Context(), src, "")).Array(t.Context(), "v"))
		if got := must(array.Read[int16](t.Context(), a)).Data; got[0] != 1 || got[1] != 2 {
			t.Errorf("the values are %v, want 1 and 2", got)
		}
		for _, spec := range []rechunk.Spec{{}, {Chunks: at(1)}} {
			wantValues(t, copied(t, src, spec), "v", []int16{1, 2})
		}
	}
}

// zarr-python 2 leaves its buffer as it was where a chunk is absent and the fill value is null.
func TestChunksOfZerosAreStoredUnderANullFill(t *testing.T) {
	zeros := v3Array(`"data_type":"int16","fill_value":0,"dimension_names":["a","b"]`)
	for _, spec := range []rechunk.Spec{{Format: 2}, {Format: 2, Chunks: at(1, 4)}} {
		dst, warnings := copyWarned(t, storeOf(t, map[string]string{"zarr.json": zeros, "c/0/0": "\x07\x00\x00\x00\x00\x00\x00\x00"}), spec)
		wantWarning(t, warnings, "")
		wantValues(t, dst, "", append([]int16{7}, make([]int16, 15)...))
		if got := keys(t, dst); len(got) != 2+4 {
			t.Errorf("%+v: the copy holds %q, want two documents and four chunks", spec, got)
		}
	}
	vast := strings.Replace(zeros, "[4,4]", "[4000000,4]", 1)
	dst, warnings := copyWarned(t, storeOf(t, map[string]string{"zarr.json": vast}), rechunk.Spec{Format: 2})
	wantWarning(t, warnings, "zarr-python 2 reads those as arbitrary values")
	if got := keys(t, dst); len(got) != 2 {
		t.Errorf("the copy holds %q, want only its documents", got)
	}
}
