package main

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAnAbsentParquetFileIsNeverSilent(t *testing.T) {
	const set = "../../blobstore/kerchunk/testdata/sets/pyarrow.parq/unwritten"
	for _, args := range [][]string{{"cat", set}, {"stats", set}, {"verify", set}, {"copy", set, filepath.Join(t.TempDir(), "plain")}} {
		if r := run(t, args...); r.code != 0 || !strings.Contains(r.stderr, `warning: unwritten: there is no "pyarrow.parq/unwritten/refs.0.parq"`) {
			t.Errorf("gozarr %q: exit %d with %q", args, r.code, r.stderr)
		}
	}
	for _, args := range [][]string{{"verify", set}, {"diff", set, set}, {"copy", set, filepath.Join(t.TempDir(), "plain")}} {
		if r := run(t, append(args, "--json")...); !strings.Contains(r.stdout, `"kind": "absent"`) {
			t.Errorf("gozarr %q --json: %s", args, r.stdout)
		}
	}
}

func TestADamagedZmetadataNeverMakesASetPlainZarr(t *testing.T) {
	const sound = "../../blobstore/kerchunk/testdata/sets/pyarrow.parq"
	text, err := os.ReadFile(sound + "/.zmetadata")
	if err != nil {
		t.Fatal(err)
	}
	for damaged, cause := range map[string]string{
		strings.Replace(string(text), "record_size", "record_sise", 1): `"record_size"`,
		string(text[:len(text)/2]):                                     "cut short",
		"":                                                             "empty",
	} {
		set := filepath.Join(t.TempDir(), "refs.parq")
		if err := errors.Join(os.CopyFS(set, os.DirFS(sound)), os.WriteFile(set+"/.zmetadata", []byte(damaged), 0o600)); err != nil {
			t.Fatal(err)
		}
		mustFail(t, 1, cause, "copy", set, filepath.Join(t.TempDir(), "plain"))
		mustFail(t, 1, cause, "cat", set+"/inline")
	}
}

func TestASetWithoutNodesIsNotCalledSomeOtherFile(t *testing.T) {
	set := filepath.Join(t.TempDir(), "refs.json")
	if err := os.WriteFile(set, []byte(`{"0":"xx"}`), 0o600); err != nil {
		t.Fatal(err)
	}
	if r := run(t, "info", set); r.code != 1 || !strings.Contains(r.stderr, "no Zarr array or group") || strings.Contains(r.stderr, "JSON file") {
		t.Errorf("exit %d with %q", r.code, r.stderr)
	}
}

func TestKerchunksOwnCodecsAreRefusedByName(t *testing.T) {
	for _, id := range []string{"grib", "fill_hdf_strings", "record_member", "deflate", "FITSAscii"} {
		set := filepath.Join(t.TempDir(), "refs.json")
		zarray := func(filters string) string {
			return `{"zarr_format":2,"shape":[1],"chunks":[1],"dtype":">i2","fill_value":null,"order":"C","compressor":null,"filters":` + filters + `}`
		}
		text := `{"a/.zarray":` + zarray(`[{"id":"`+id+`"}]`) + `,"a/0":"xx","b/.zarray":` + zarray("null") + `,"b/0":"base64:AQI="}`
		if err := os.WriteFile(set, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		mustFail(t, 1, id, "cat", set+"/a")
		if got := mustRun(t, "cat", set+"/b"); !strings.Contains(got, "258") {
			t.Errorf("beside %s: got %q", id, got)
		}
	}
}
