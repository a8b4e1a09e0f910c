package rechunk_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

// copiedWithWarning returns a copy that gives one warning, of some kind and with some texts. It
// must give none if the kind is empty.
func copiedWithWarning(t *testing.T, src *blobstore.Store, spec rechunk.Spec, kind gozarr.WarningKind, texts ...string) *blobstore.Store {
	t.Helper()
	var got []gozarr.Warning
	dst := blobstore.NewMemory()
	check(t, rechunk.Copy(t.Context(), src, dst, spec, rechunk.WithWarnings(func(w gozarr.Warning) { got = append(got, w) })))
	lacks := func(text string) bool { return !strings.Contains(got[0].Message, text) }
	if kind == "" && got != nil || kind != "" && (len(got) != 1 || got[0].Kind != kind || slices.ContainsFunc(texts, lacks)) {
		t.Errorf("%+v: the warnings are %q, want the kind %q with %q", spec, got, kind, texts)
	}
	return dst
}

// foreignStore returns a copy in memory of a store that another program wrote.
func foreignStore(t *testing.T, name string) *blobstore.Store {
	return storeOf(t, contents(t, must(blobstore.Open(t.Context(), "testdata/codecs/"+name+".zarr"))))
}

func v2Document(dataType, fill, filters, compressor string) string {
	return fmt.Sprintf(`{"zarr_format":2,"shape":[4],"chunks":[2],"dtype":%q,"fill_value":%s,"order":"C","filters":[%s],"compressor":%s}`,
		dataType, fill, filters, compressor)
}

func TestCRC32CDoesNotReachV2(t *testing.T) {
	dst := copiedWithWarning(t, foreignStore(t, "v2-keeps-crc32c"), rechunk.Spec{Format: 2}, "")
	wantCodecs(t, wantValues(t, dst, "", []int32{0, 1, 2, 3, 4, 5}), "bytes numcodecs.zstd")
	if descriptor := contents(t, dst)["0.0"][4]; descriptor&4 == 0 {
		t.Error("the zstd frame has no checksum")
	}
	for compression, want := range map[string]string{"blosc": "bytes numcodecs.blosc", "crc32c": "bytes"} {
		src := blobstore.NewMemory()
		createCounting(t, src, "", array.Spec{Shape: []int{4}, Compression: compression})
		dst := copiedWithWarning(t, src, rechunk.Spec{Format: 2}, gozarr.WarnCodecsChanged, "no checksum")
		wantCodecs(t, wantValues(t, dst, "", counting([]int{4})), want)
	}
	undecodable := storeOf(t, map[string]string{"zarr.json": v3Document(`"float32"`, `["bytes","numcodecs.frobnicate","numcodecs.crc32c"]`), "c/0": "opaque"})
	if got := contents(t, copiedWithWarning(t, undecodable, rechunk.Spec{Format: 2}, gozarr.WarnIncompatible, "crc32c"))["0"]; got != "opaque" {
		t.Errorf("the chunk is %q", got)
	}
}

func TestStoresOfOtherProgramsAreRechunked(t *testing.T) {
	for _, format := range []int{2, 3} {
		spec := func(lengths ...int) rechunk.Spec { return rechunk.Spec{Format: format, Chunks: at(lengths...)} }
		dst := copied(t, foreignStore(t, "gdal-lzma-rechunk"), spec(3, 2))
		a := wantValues(t, dst, "v", []uint16{0, 1, 2, 3, 4, 5, 0, 0, 0, 0, 0, 0})
		if lzma := a.Metadata().Codecs()[1]; lzma.Name != "numcodecs.lzma" || string(lzma.Config) != `{"preset":6}` {
			t.Errorf("the compressor is %s", lzma)
		}

		src := foreignStore(t, "json2-strings")
		wantValues(t, src, "ref", []string{"a", "b"})
		wantValues(t, copiedWithWarning(t, src, spec(1), gozarr.WarnCodecsChanged, "json2", "vlen-utf8 + blosc"), "ref", []string{"a", "b"})

		src = foreignStore(t, "netcdf-zlib-shuffle")
		for _, st := range []*blobstore.Store{src, copied(t, src, rechunk.Spec{Format: format}), copied(t, src, spec(3))} {
			wantValues(t, st, "v", []float32{1, 2, 3, 4})
		}

		src = foreignStore(t, "imagecodecs-plain")
		wantValues(t, src, "", []uint8{1, 1, 1, 1})
		wantCodecs(t, wantValues(t, copiedWithWarning(t, src, spec(1, 2), ""), "", []uint8{1, 1, 1, 1}), map[int]string{2: "bytes numcodecs.zstd", 3: "bytes zstd"}[format])
	}
}

// Each chain is stored under strict settings, and then described with the foreign ones.
func TestForeignSettingsAreCorrected(t *testing.T) {
	const little = `{"name":"bytes","configuration":{"endian":"little"}}`
	named := func(name, config string) string { return `{"name":"` + name + `","configuration":` + config + `}` }
	for _, c := range []struct{ strict, foreign string }{
		{named("transpose", `{"order":[0]}`) + "," + little, named("transpose", `{"order":"F"}`) + `,"bytes"`},
		{little + "," + named("gzip", `{"level":6}`), little + "," + named("gzip", `{"level":-1}`)},
		{little + "," + named("numcodecs.zlib", `{"level":4}`), little + "," + named("zlib", `{"level":"4","threads":2}`)},
		{little + "," + named("zstd", `{"checksum":false,"level":22}`), little + "," + named("zstd", `{"level":99,"checksum":"NO"}`)},
		{
			little + "," + named("blosc", `{"blocksize":0,"clevel":5,"cname":"zstd","shuffle":"bitshuffle","typesize":4}`),
			little + "," + named("blosc", `{"cname":"zstd","shuffle":2}`),
		},
		{little + "," + named("numcodecs.blosc", `{"shuffle":2}`), little + "," + named("numcodecs.blosc", `{"shuffle":"BIT"}`)},
		{named("numcodecs.delta", `{"dtype":"<i4"}`) + "," + little, named("numcodecs.delta", `{"dtype":"<i4","axis":0}`) + "," + little},
	} {
		src, want := blobstore.NewMemory(), must(metadata.ParseCodecs([]byte("["+c.strict+"]")))
		createCounting(t, src, "", array.Spec{Shape: []int{4}, Chunks: []int{2}, Codecs: want})
		check(t, src.Put(t.Context(), "zarr.json", []byte(v3Document(`"int32"`, "["+c.foreign+"]"))))
		a := wantValues(t, copiedWithWarning(t, src, rechunk.Spec{Chunks: at(3)}, gozarr.WarnCodecsChanged, "corrected"), "", counting([]int{4}))
		if got, want := string(must(json.Marshal(a.Metadata().Codecs()))), string(must(json.Marshal(want))); got != want {
			t.Errorf("the codecs are %s, want %s", got, want)
		}
		wantValues(t, copiedWithWarning(t, src, rechunk.Spec{Chunks: at(1), Shards: at(2)}, gozarr.WarnCodecsChanged), "", counting([]int{4}))
	}
}

func TestFiltersAreKeptWhileTheyCanWriteTheCopy(t *testing.T) {
	const scaled = `{"id":"fixedscaleoffset","dtype":"<i4","astype":"|u1","offset":1000,"scale":1}`
	whole := map[string]string{".zarray": v2Document("<i4", "0", scaled, "null"), "0": "\x01\x02", "1": "\x03\x04"}
	sparse := map[string]string{".zarray": whole[".zarray"], "0": "\x01\x02"}
	delta := func(astype, first, second string) map[string]string {
		return map[string]string{".zarray": v2Document("<i4", "0", `{"id":"delta","dtype":"<i4","astype":"`+astype+`"}`, "null"), "0": first, "1": second}
	}
	for _, c := range []struct {
		objects map[string]string
		chunk   int
		values  []int32
		why     string // that the filter is dropped, if it is
	}{
		{whole, 4, []int32{1001, 1002, 1003, 1004}, ""},
		{whole, 3, []int32{1001, 1002, 1003, 1004}, "pads"},
		{sparse, 1, []int32{1001, 1002, 0, 0}, ""},
		{sparse, 4, []int32{1001, 1002, 0, 0}, "absent"},
		{delta("|i1", "\x64\x64", "\x9c\x9c"), 4, []int32{100, 200, -100, -200}, "neighbours"},
		{delta("<i4", "\x01\x00\x00\x00\x01\x00\x00\x00", "\xff\xff\xff\x7f\x01\x00\x00\x00"), 3, []int32{1, 2, 1<<31 - 1, -1 << 31}, ""},
	} {
		for _, format := range []int{2, 3} {
			var kind gozarr.WarningKind
			if c.why != "" {
				kind = gozarr.WarnCodecsChanged
			}
			a := wantValues(t, copiedWithWarning(t, storeOf(t, c.objects), rechunk.Spec{Chunks: at(c.chunk), Format: format}, kind, c.why), "", c.values)
			if chain := string(must(json.Marshal(a.Metadata().Codecs()))); strings.Contains(chain, "astype") != (c.why == "") {
				t.Errorf("chunks of %d in v%d: the codecs are %s", c.chunk, format, chain)
			}
		}
	}
}

func TestCodecsThatAreTiedToAChunkShapeGiveWay(t *testing.T) {
	little := metadata.Codec{Name: "bytes", Config: []byte(`{"endian":"little"}`)}
	gzip := metadata.Codec{Name: "gzip", Config: []byte(`{"level":1}`)}
	for _, codecs := range [][]metadata.Codec{
		{{Name: "reshape", Config: []byte(`{"shape":[24]}`)}, little, gzip},
		{little, {Name: "numcodecs.shuffle", Config: []byte(`{"elementsize":8}`)}, gzip},
	} {
		src := blobstore.NewMemory()
		createCounting(t, src, "", array.Spec{Shape: []int{8, 12}, Chunks: []int{4, 6}, Codecs: codecs})
		for format, want := range map[int]string{2: "bytes numcodecs.gzip", 3: "bytes gzip"} {
			dst := copiedWithWarning(t, src, rechunk.Spec{Chunks: at(5, 5), Format: format}, gozarr.WarnCodecsChanged)
			wantCodecs(t, wantValues(t, dst, "", counting([]int{8, 12})), want)
		}
	}
}

func TestCodecsThatOthersKnowOnlyInV2DoNotReachV3(t *testing.T) {
	for id, objects := range map[string]map[string]string{
		"base64":     {".zarray": v2Document("<U1", `""`, "", `{"id":"base64"}`), "0": "YQAAAGIAAAA="},
		"categorize": {".zarray": v2Document("<U1", `""`, `{"id":"categorize","dtype":"<U1","astype":"|u1","labels":["a","b"]}`, "null"), "0": "\x01\x02"},
		"json2":      {".zarray": v2Document("|O", "0", `{"id":"json2"}`, "null"), "0": `["a","b","|O",[2]]`},
	} {
		src := storeOf(t, objects)
		dst := copiedWithWarning(t, src, rechunk.Spec{Format: 3}, gozarr.WarnCodecsChanged, id, "only in Zarr v2")
		if wantValues(t, dst, "", []string{"a", "b", "", ""}); strings.Contains(contents(t, dst)["zarr.json"], id) {
			t.Errorf("the copy names %s", id)
		}
		_, err := group.Migrate(t.Context(), src, "")
		wantError(t, err, gozarr.ErrUnsupported, id, "copy")
		wantContents(t, src, objects)
	}
}

func TestPythonObjectsDoNotTurnIntoStringsUnannounced(t *testing.T) {
	objects := map[string]string{".zarray": v2Document("|O", "0", `{"id":"json2"}`, "null"), "0": `["1",2.5,"|O",[2]]`, "1": `[{"a":1},null,"|O",[2]]`}
	src := storeOf(t, objects)
	if got := contents(t, copiedWithWarning(t, src, rechunk.Spec{Chunks: at(3)}, gozarr.WarnLeftOut, "keeps its chunks")); got["0"] != objects["0"] {
		t.Errorf("the copy is %q", got)
	}
	spec := rechunk.Spec{Format: 3, Compression: array.AutoCompression}
	a := wantValues(t, copiedWithWarning(t, src, spec, gozarr.WarnMeaningChanged, "strings"), "", []string{"1", "2.5", `{"a":1}`, ""})
	if a.Type() != dtype.String {
		t.Errorf("the copy has the type %s", a.Type())
	}
	// zarr-python pads the last chunk with the number 0.
	padded := storeOf(t, map[string]string{".zarray": strings.Replace(objects[".zarray"], "[4]", "[3]", 1), "1": `["c",0,"|O",[2]]`})
	wantValues(t, copiedWithWarning(t, padded, rechunk.Spec{Chunks: at(3)}, gozarr.WarnCodecsChanged), "", []string{"", "", "c"})
}
