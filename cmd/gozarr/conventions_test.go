package main

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

type objects = map[string]string

func storeOf(t *testing.T, all ...objects) string {
	dir := filepath.Join(t.TempDir(), "a.zarr")
	for _, some := range all {
		for key, content := range some {
			putFile(t, dir, key, content)
		}
	}
	return dir
}

func groupDocument(attributes string) string {
	return `{"zarr_format":3,"node_type":"group","attributes":{` + attributes + `}}`
}

// variableDocument describes an uncompressed v3 array of one chunk. The lists come without brackets.
func variableDocument(dataType, shape, names, attributes string) string {
	fill, codec := "0", `{"name":"bytes","configuration":{"endian":"little"}}`
	switch dataType {
	case "string":
		fill, codec = `""`, `{"name":"vlen-utf8","configuration":{}}`
	case "complex64":
		fill = "[0,0]"
	case "bool":
		fill = "false"
	}
	if names != "" {
		names = `"dimension_names":[` + names + `],`
	}
	return fmt.Sprintf(`{"zarr_format":3,"node_type":"array","shape":[%s],"data_type":%q,"fill_value":%s,"codecs":[%s],%s"attributes":{%s},`+
		`"chunk_grid":{"name":"regular","configuration":{"chunk_shape":[%[1]s]}},"chunk_key_encoding":{"name":"default"}}`,
		shape, dataType, fill, codec, names, attributes)
}

func v2Variable(fill, attributes string) objects {
	return objects{
		".zgroup": `{"zarr_format":2}`, "v/.zattrs": "{" + attributes + "}",
		"v/.zarray": `{"zarr_format":2,"shape":[2],"chunks":[2],"dtype":"<f4","fill_value":` + fill + `,"order":"C","compressor":null,"filters":null}`,
		"v/0":       twoFloats,
	}
}

// twoFloats is 1 and 1e20 as float32.
const twoFloats = "\x00\x00\x80\x3f\xec\x78\xad\x60"

func openWithXarray(t *testing.T, dirs ...string) []map[string]string {
	return decodeJSON[[]map[string]string](t, string(peertest.Zarr(t, "testdata/open_with_xarray.py", dirs...)))
}

// findingKinds tells what verify finds, missing chunks aside.
func findingKinds(t *testing.T, dir string, flags ...string) (kinds string, fatal bool) {
	for _, f := range decodeJSON[verifyReport](t, run(t, append([]string{"verify", dir, "--json"}, flags...)...).stdout).Findings {
		if f.Kind != "missing" {
			kinds, fatal = strings.TrimSpace(kinds+" "+f.Kind), fatal || f.Fatal
		}
	}
	return kinds, fatal
}

func TestWhatXarrayRefusesIsFoundAndWarnedOf(t *testing.T) {
	const packedNaN = `"AAAAAAAA+H8="`
	v3 := func(members ...string) objects {
		all := objects{"zarr.json": groupDocument("")}
		for i := 0; i < len(members); i += 2 {
			all[members[i]+"/zarr.json"] = members[i+1]
		}
		return all
	}
	ints := func(shape, names string) string { return variableDocument("int8", shape, names, "") }
	with := func(dataType, attributes string) objects {
		return v3("v", variableDocument(dataType, "2", `"x"`, attributes))
	}
	cases := []struct {
		store objects
		kinds string
	}{
		{v3("time", ints("3", `"time"`), "v", ints("3,2", `"time","x"`), "height", ints("", "")), ""},
		{v3("time", ints("4", `"time"`), "v", ints("3,2", `"time","x"`)), "dimension"},
		{v3("a", groupDocument(""), "a/v", ints("2", `"x"`), "b", groupDocument(""), "b/v", ints("3", `"x"`)), ""},
		{v3("a", groupDocument(""), "a/v", ints("2", `"x"`), "a/w", ints("0", `"x"`)), "dimension"},
		{v3("v", ints("2,3", `"x","x"`)), "dimension"},
		{v3("v", ints("2", `"x"`), "x", ints("", "")), "dimension"},
		{v3("x", ints("2", `"x"`), "v", ints("2", "")), "dimension"},
		{with("float32", `"_FillValue":`+packedNaN), ""},
		{with("float32", `"_FillValue":-9999`), "attribute"},
		{with("float64", `"_FillValue":"NaN"`), "attribute"},
		{with("float64", `"_FillValue":"AAAA"`), "attribute"},
		{with("float64", `"_FillValue":null`), "attribute"},
		{with("int16", `"_FillValue":-1`), ""},
		{with("int16", `"_FillValue":"-1"`), "attribute"},
		{with("int16", `"_FillValue":NaN`), "attribute"},
		{with("bool", `"_FillValue":true`), ""},
		{with("complex64", `"_FillValue":[`+packedNaN+","+packedNaN+"]"), ""},
		{with("complex64", `"_FillValue":[1,2]`), "attribute"},
		{with("string", `"_FillValue":"none"`), "attribute"},
		{with("int16", `"scale_factor":[0.5]`), ""},
		{with("int16", `"scale_factor":"0.5"`), "attribute"},
		{with("int16", `"add_offset":[1,2]`), "attribute"},
		{with("int16", `"units":"months since 2000-01-01"`), "attribute"},
		{with("int16", `"units":"months since 2000-01-01","calendar":"360_day"`), ""},
		{with("int16", `"units":"years since 2000-01-01","calendar":"noleap"`), "attribute"},
		{with("int16", `"units":"common_years since 2000-01-01","calendar":"365_day"`), ""},
		{with("int16", `"units":"days since the flood"`), "attribute"},
		{with("int16", `"units":"days since 2000-01-01","calendar":"none"`), "attribute"},
		{with("int16", `"units":"Hrs since 2000-01-01","calendar":"Julian"`), ""},
		{with("int16", `"units":"days since 1 Jan 2000"`), ""},
		{with("int16", `"units":"days Since then"`), ""},
		{with("int16", `"units":"ns since 2000-01-01"`), "attribute"},
		{with("int16", `"units":"nanoseconds since 2000-01-01"`), ""},
		{v2Variable("null", `"_ARRAY_DIMENSIONS":["x"],"_FillValue":-9999`), ""},
		{v2Variable("null", `"_ARRAY_DIMENSIONS":["x","y"]`), "attribute"},
	}
	var dirs []string
	for _, c := range cases {
		dir := storeOf(t, c.store)
		dirs = append(dirs, dir)
		if kinds, fatal := findingKinds(t, dir); kinds != c.kinds || fatal {
			t.Errorf("verify finds %q, fatal %v, want %q in %v", kinds, fatal, c.kinds, c.store)
		}
		if _, fatal := findingKinds(t, dir, "--strict"); fatal != (c.kinds != "") {
			t.Errorf("verify --strict: fatal is %v for %v", fatal, c.store)
		}
		for _, args := range [][]string{{"copy", dir, "mem://", "--dry-run"}, {"copy", dir, "mem://"}, {"consolidate", dir}} {
			r := run(t, append(args, "--json")...)
			warnings := decodeJSON[struct{ Warnings []gozarr.Warning }](t, r.stdout).Warnings
			want := len(strings.Fields(c.kinds))
			if r.code != 0 || len(warnings) != want || strings.Count(r.stderr, "xarray refuses") != want {
				t.Errorf("%s: exit %d with %v and %q for %v", args[0], r.code, warnings, r.stderr, c.store)
			}
		}
	}
	if r := run(t, "verify", dirs[1]); !strings.Contains(r.stdout, `"time" has the length 4 in time, but 3 in v`) || r.code != 0 {
		t.Errorf("verify: %+v", r)
	}
	t.Run("xarray agrees", func(t *testing.T) {
		for i, values := range openWithXarray(t, dirs...) {
			if refused := values == nil; refused != (cases[i].kinds != "") {
				t.Errorf("xarray gives %v for %v", values, cases[i].store)
			}
		}
	})
}

func TestTheLevelsOfAPyramidAreNoFinding(t *testing.T) {
	level := func(length string) string { return variableDocument("int8", length, `"x"`, "") }
	levels := objects{"0/zarr.json": level("4"), "1/zarr.json": level("2")}
	const listed = `"multiscales":[{"datasets":[{"path":"0"},{"path":"1"}]}]`
	for _, attributes := range []string{listed, `"ome":{` + listed + `}`, `"multiscales":{"layout":[]}`} {
		if kinds, _ := findingKinds(t, storeOf(t, levels, objects{"zarr.json": groupDocument(attributes)})); kinds != "" {
			t.Errorf("%q with %s", kinds, attributes)
		}
	}
	nested := objects{
		"zarr.json":   groupDocument(`"multiscales":[{"datasets":[{"path":"s/0"},{"path":"s/1"}]}]`),
		"s/zarr.json": groupDocument(""), "s/0/zarr.json": level("4"), "s/1/zarr.json": level("2"),
	}
	if kinds, _ := findingKinds(t, storeOf(t, nested)); kinds != "" {
		t.Errorf("%q in levels further down", kinds)
	}
	if r := run(t, "attrs", storeOf(t, nested)+"/s/1", "--set", "a=1"); r != (result{}) {
		t.Errorf("a change to a level further down: %+v", r)
	}
	beside := objects{"zarr.json": groupDocument(listed), "a/zarr.json": level("4"), "b/zarr.json": level("3")}
	if kinds, _ := findingKinds(t, storeOf(t, levels, beside)); kinds != "dimension" {
		t.Errorf("%q for arrays beside the levels", kinds)
	}
}

func TestALostMaskOfTextIsWarnedOfOnce(t *testing.T) {
	text := v2Variable("null", `"_ARRAY_DIMENSIONS":["x"],"_FillValue":"none"`)
	text["v/.zarray"] = strings.Replace(text["v/.zarray"], "<f4", "|S4", 1)
	r := run(t, "copy", storeOf(t, text), "mem://", "--zarr-format", "3")
	if r.code != 0 || strings.Count(r.stderr, "warning") != 1 || !strings.Contains(r.stderr, `xarray masks "none" in the source`) {
		t.Errorf("copy: %+v", r)
	}
}

func TestSetFillValue(t *testing.T) {
	v3 := func(dataType string) string {
		return storeOf(t, objects{"zarr.json": groupDocument(""), "v/zarr.json": variableDocument(dataType, "2", `"x"`, ""), "v/c/0": twoFloats})
	}
	const names = `"_ARRAY_DIMENSIONS":["x"]`
	var masked []string
	for _, c := range []struct{ dir, value, stored, warning string }{
		{v3("float32"), "1e20", `"AAAAgB2vFUQ="`, ""},
		{storeOf(t, v2Variable("null", names)), "1e20", "100000002004087730000.0", ""},
		{storeOf(t, v2Variable("null", names)), "AAAAgB2vFUQ=", "100000002004087730000.0", ""},
		{storeOf(t, v2Variable("-1", names)), "5", "5.0", "ignores the attribute"},
		{v3("float64"), "nan", `"AAAAAAAA+H8="`, ""},
		{v3("float64"), "NaN", `"AAAAAAAA+H8="`, ""},
		{v3("float64"), "-inf", `"AAAAAAAA8P8="`, ""},
		{v3("complex64"), "1", `["AAAAAAAA8D8=","AAAAAAAAAAA="]`, ""},
		{v3("int32"), "-9999.0", "-9999", ""},
		{v3("uint64"), "18446744073709551615", "18446744073709551615", ""},
		{v3("string"), "none", `"none"`, "xarray refuses"},
	} {
		r := run(t, "attrs", c.dir+"/v", "--set", "_FillValue="+c.value, "--get", "_FillValue", "--json")
		if got := strings.Join(strings.Fields(r.stdout), ""); got != c.stored || !strings.Contains(r.stderr, c.warning) || c.warning == "" && r.stderr != "" {
			t.Errorf("_FillValue=%s: %+v, want %s", c.value, r, c.stored)
		}
		masked = append(masked, c.dir)
	}
	for dataType, value := range map[string]string{"uint8": "256", "int32": "1.5", "int64": "NaN", "float32": "1e39", "float64": "cold"} {
		mustFail(t, 1, "is no value of "+dataType, "attrs", v3(dataType)+"/v", "--set", "_FillValue="+value)
	}
	t.Run("xarray masks it", func(t *testing.T) {
		for i, values := range openWithXarray(t, masked[:3]...) {
			if values["/v"] != "[1.0, nan]" {
				t.Errorf("case %d: xarray reads %v", i, values)
			}
		}
	})
}

func TestAChangeBeneathAConsolidatedGroupIsRemindedOf(t *testing.T) {
	file := storeOf(t, objects{"v.npy": mustRun(t, "cat", storeOf(t, v2Variable("null", ""))+"/v", "--format", "npy")}) + "/v.npy"
	for _, format := range []string{"2", "3"} {
		root := filepath.Join(t.TempDir(), "a.zarr")
		wantReminder := func(want bool, args ...string) {
			t.Helper()
			r := run(t, args...)
			if r.code != 0 || strings.Contains(r.stderr, "consolidated metadata of file://") != want || !want && strings.Contains(r.stderr, "warning") {
				t.Errorf("v%s, gozarr %q: %+v", format, args, r)
			}
			mustRun(t, "consolidate", root)
		}
		image := root + "/train/image"
		wantReminder(false, "import", file, image, "--zarr-format", format, "--dimension-names", "x")
		wantReminder(true, "import", file, root+"/test/deep/image", "--dimension-names", "x")
		wantReminder(true, "import", file, image, "--append")
		wantReminder(false, "import", file, image, "--select", ":2")
		wantReminder(true, "attrs", image, "--set", "units=K")
		wantReminder(false, "attrs", image, "--set", "units=K")
		wantReminder(true, "attrs", root+"/train", "--set", "size=1")
		wantReminder(false, "attrs", root, "--set", "size=1")
		wantReminder(true, "copy", image, root+"/more/image", "--dry-run")
		wantReminder(true, "copy", image, root+"/more/image")
		wantReminder(false, "copy", image, root+"2")
		mustRun(t, "verify", root, "--strict")
		archive := filepath.Join(t.TempDir(), "a.zip")
		mustRun(t, "copy", image, archive+"/train/image")
		mustRun(t, "copy", image, archive+".bin|zip:train/image")
		if both := filesIn(t, filepath.Dir(archive)); both["a.zip"] != both["a.zip.bin"] {
			t.Error("an archive of another name does not get the same groups")
		}
		t.Run("xarray opens the tree", func(t *testing.T) {
			const two = "1.0, 1.0000000200408773e+20"
			four := "[" + two + ", " + two + "]"
			got := openWithXarray(t, root, archive)
			if !maps.Equal(got[0], objects{"/train/image": four, "/more/image": four, "/test/deep/image": "[" + two + "]"}) || got[1]["/train/image"] != four {
				t.Errorf("xarray reads %v", got)
			}
		})
		if format == "2" {
			if r := run(t, "migrate", root+"/train"); r.code != 0 || strings.Count(r.stderr, "warning") != 1 || !strings.Contains(r.stderr, "one version") {
				t.Errorf("migrate: %+v", r)
			}
		}
	}
}

func TestAnImportChoosesItsCodecForTheVersionOfItsHierarchy(t *testing.T) {
	// Blosc and zstd store so few values equally well. Blosc is then faster, but has no checksum in v2.
	values := make([]byte, 12*8)
	for i := range 12 {
		values[8*i] = byte(i)
	}
	src := storeOf(t, objects{"zarr.json": variableDocument("int64", "3,4", "", ""), "c/0/0": string(values)})
	file := storeOf(t, objects{"v.npy": mustRun(t, "cat", src, "--format", "npy")}) + "/v.npy"
	choice := func(dst string, flags ...string) string {
		return run(t, append([]string{"import", file, dst, "--codec", "auto"}, flags...)...).stderr
	}
	inV2, inV3 := choice(storeOf(t), "--zarr-format", "2"), choice(storeOf(t))
	if got := choice(storeOf(t, objects{".zgroup": `{"zarr_format":2}`}) + "/a"); got != inV2 || inV2 == inV3 {
		t.Errorf("in a v2 group %q, in v2 %q and in v3 %q", got, inV2, inV3)
	}
}

func TestTheXMLOfAnImageIsCopiedAndCompared(t *testing.T) {
	const xml = "OME/METADATA.ome.xml"
	nodes := objects{".zattrs": `{"bioformats2raw.layout":3}`, "OME/.zgroup": `{"zarr_format":2}`}
	src := storeOf(t, v2Variable("0", ""), nodes, objects{xml: "<OME/>"})
	if plan := mustRun(t, "copy", src, src+"2", "--dry-run"); !strings.Contains(plan, "1 file, 6 B, as stored\n    "+xml) {
		t.Errorf("the plan is %s", plan)
	}
	for _, dst := range []string{src + "2", src + ".zip"} {
		if r := run(t, "copy", src, dst, "--zarr-format", "3"); r != (result{}) {
			t.Errorf("copy: %+v", r)
		}
		wantOutput(t, "", "diff", src, dst)
		mustRun(t, "verify", dst, "--strict")
	}
	if got := filesIn(t, src+"2")[xml]; got != "<OME/>" {
		t.Errorf("the copy has %q", got)
	}
	long := strings.Repeat("x", 3<<20)
	for _, c := range []struct {
		a, b objects
		want string
	}{
		{objects{xml: "<OME/>"}, nil, "/" + xml + ": a file of 6 bytes in A, absent in B\n"},
		{nil, objects{"docs/a/empty": ""}, "/docs/a/empty: absent in A, a file of 0 bytes in B\n"},
		{objects{"big": long + "a"}, objects{"big": long + "b"}, "/big: a file of 3,145,729 bytes in both, with different content\n"},
		{objects{"big": long}, objects{"big": long + "b"}, "/big: a file of 3,145,728 bytes in A, a file of 3,145,729 bytes in B\n"},
		{objects{"big": long, "v/notes": "a stray"}, objects{"big": long}, ""},
		{objects{"g/.zgroup": `{"zarr_format":2}`, "g/file": "x"}, nil, "/g: group in A, absent in B\n"},
	} {
		r := run(t, "diff", storeOf(t, v2Variable("0", ""), nodes, c.a), storeOf(t, v2Variable("0", ""), nodes, c.b), "--attrs")
		if r.stdout != c.want || (r.code == 0) != (c.want == "") {
			t.Errorf("diff: %+v, want %q", r, c.want)
		}
	}
}

func TestDiffFailsOnlyForFilesThatReadersNeed(t *testing.T) {
	image := objects{".zattrs": `{"bioformats2raw.layout":3}`, "OME/.zgroup": `{"zarr_format":2}`}
	bare := storeOf(t, v2Variable("0", ""), image)
	for _, c := range []struct {
		file             string
		plain, withAttrs int
		warned           bool
	}{
		{"OME/METADATA.ome.xml", 1, 1, false},
		{"README", 0, 1, true},
		{".DS_Store", 0, 0, false},
		{"OME/.git/config", 0, 0, false},
	} {
		other := storeOf(t, v2Variable("0", ""), image, objects{c.file: "x"})
		r := run(t, "diff", bare, other, "--json")
		warnings := decodeJSON[struct{ Warnings []gozarr.Warning }](t, r.stdout).Warnings
		if r.code != c.plain || strings.Contains(r.stderr, c.file) != c.warned || (len(warnings) == 1) != c.warned {
			t.Errorf("diff with %s: %+v", c.file, r)
		}
		if r := run(t, "diff", other, bare, "--attrs"); r.code != c.withAttrs || r.stderr != "" {
			t.Errorf("diff --attrs with %s: %+v", c.file, r)
		}
	}
}

func TestADamagedSetInParquetNeverReadsAsFill(t *testing.T) {
	set := objects{
		".zmetadata":    `{"metadata":{".zgroup":{"zarr_format":2},"v\/.zarray":` + v2Variable(`"NaN"`, "")["v/.zarray"] + `},"record_size":1000}`,
		"v/refs.0.parq": "PAR1",
	}
	for _, dir := range []string{storeOf(t, set), storeOf(t, set, objects{".zgroup": `{"zarr_format":2}`})} {
		server := httptest.NewServer(http.FileServer(http.Dir(dir)))
		defer server.Close()
		for _, url := range []string{dir, dir + "/v", server.URL, server.URL + "/v"} {
			commands := [][]string{{"verify"}, {"copy", "mem://"}, {"diff", url}}
			if strings.HasSuffix(url, "/v") {
				commands = append(commands, []string{"cat"}, []string{"stats"})
			}
			for _, args := range commands {
				if r := run(t, append([]string{args[0], url}, args[1:]...)...); r.code != 1 || !strings.Contains(r.stdout+r.stderr, "refs.0.parq") {
					t.Errorf("%s %s: %+v", args[0], url, r)
				}
			}
		}
		mustFail(t, 1, "kerchunk", "migrate", dir)
		mustFail(t, 1, "kerchunk", "consolidate", dir)
	}
	// The word alone does not make one.
	dir := storeOf(t, v2Variable("0", `"record_size":4`))
	mustRun(t, "consolidate", dir)
	mustRun(t, "verify", dir)
}

func TestAnArrayThatDoesNotFitItsGroupIsWarnedOf(t *testing.T) {
	series := func(length, names string) string {
		return storeOf(t, objects{"zarr.json": variableDocument("int8", length, names, "")})
	}
	root := storeOf(t, objects{"zarr.json": groupDocument(""), "time/zarr.json": variableDocument("int8", "3", `"time"`, "")})
	for _, c := range []struct{ src, want string }{
		{series("4", `"time"`), `"time" has the length 3 in time, but 4 in v`},
		{series("3", ""), "no dimension names on v"},
		{series("3", `"time"`), ""},
	} {
		r := run(t, "copy", c.src, root+"/v", "--overwrite")
		if r.code != 0 || !strings.Contains(r.stderr, c.want) || c.want == "" && r.stderr != "" {
			t.Errorf("copy: %+v, want %q", r, c.want)
		}
	}
	file := storeOf(t, objects{"v.npy": mustRun(t, "cat", series("1", ""), "--format", "npy")}) + "/v.npy"
	if r := run(t, "import", file, root+"/v", "--append"); !strings.Contains(r.stderr, "3 in time, but 4 in v") {
		t.Errorf("the first append: %+v", r)
	}
	if r := run(t, "import", file, root+"/time", "--append"); r != (result{}) {
		t.Errorf("the second append: %+v", r)
	}
}
