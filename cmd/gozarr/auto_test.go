package main

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
)

func TestCodecAutoPrintsWhatCanBePastedBack(t *testing.T) {
	dir := t.TempDir()
	url := func(name string) string { return folderStore(t, filepath.Join(dir, name)).URL() + "?sync=false" }
	values := dtype.NewBuffer(dtype.Int32, []int{4096})
	for i := range values.Len() {
		binary.LittleEndian.PutUint32(values.Bytes[4*i:], uint32(i))
	}
	a, err := array.Create(t.Context(), folderStore(t, filepath.Join(dir, "src")), "n", array.Spec{Shape: values.Shape, Type: values.Type})
	noError(t, err)
	noError(t, a.WriteBuffer(t.Context(), values))

	chosen := decodeJSON[planReport](t, mustRun(t, "copy", url("src"), url("dst"), "--codec", "auto", "--dry-run", "--json")).Codecs["n"]
	line := "chose --codec " + chosen + "\n"
	if plan := mustRun(t, "copy", url("src"), url("dst"), "--codec", "auto", "--dry-run"); !strings.HasPrefix(chosen, "blosc:") || !strings.Contains(plan, "\nn: "+line) {
		t.Errorf("the choice is %q, and the plan %s", chosen, plan)
	}
	if r := run(t, "copy", url("src"), url("dst"), "--codec", "auto"); r != (result{stderr: "n: " + line}) {
		t.Errorf("copy: %+v", r)
	}
	piped := func(app *app) { app.stdin = strings.NewReader(mustRun(t, "cat", url("src/n"), "--format", "npy")) }
	if r := runWith(t, piped, "import", "-", url("imported"), "--codec", "auto", "--shards", "none"); r != (result{stderr: line}) {
		t.Errorf("import: %+v", r)
	}
	mustRun(t, "copy", url("src/n"), url("named"), "--codec", chosen)
	want, err := os.ReadFile(filepath.Join(dir, "named", "zarr.json"))
	noError(t, err)
	for _, name := range []string{"dst/n", "imported"} {
		if got, err := os.ReadFile(filepath.Join(dir, name, "zarr.json")); string(got) != string(want) {
			t.Errorf("%s has the metadata %s: %v", name, got, err)
		}
		wantOutput(t, string(values.Bytes), "cat", url(name), "--format", "raw")
	}

	for _, codec := range []string{"auto:5", "auto,crc32c", "zstd+auto"} {
		mustFail(t, 2, "takes no settings or other codecs", "copy", url("src"), url("other"), "--codec", codec)
	}
	mustFail(t, 2, "--codec is for a new array", "import", "-", url("imported"), "--append", "--codec", "auto")
}

func TestCodecAutoSaysWhenItGivesUpTheChecksum(t *testing.T) {
	dir := t.TempDir()
	url := func(name string) string { return folderStore(t, filepath.Join(dir, name)).URL() + "?sync=false" }
	putArray(t, filepath.Join(dir, "src"), "n", array.Spec{Format: 2}, oneToN(4096)...)
	putArray[int32](t, filepath.Join(dir, "src"), "blank", array.Spec{Format: 2, Shape: []int{4}})
	piped := func(app *app) { app.stdin = strings.NewReader(mustRun(t, "cat", url("src/n"), "--format", "npy")) }
	for command, output := range map[string]string{
		"copy":    run(t, "copy", url("src"), url("dst"), "--codec", "auto").stderr,
		"dry run": mustRun(t, "copy", url("src"), url("none"), "--codec", "auto", "--dry-run"),
		"import":  runWith(t, piped, "import", "-", url("imported"), "--codec", "auto", "--zarr-format", "2").stderr,
	} {
		if strings.Count(output, "no checksum") != 1 || !strings.Contains(output, "shuffle (no checksum in Zarr v2; zstd has one)\n") {
			t.Errorf("%s printed %s", command, output)
		}
	}
	for format, want := range map[string][]string{"2": {"n"}, "3": nil} {
		report := mustRun(t, "copy", url("src"), url("v"+format), "--codec", "auto", "--zarr-format", format, "--json")
		if got := decodeJSON[planReport](t, report).NoChecksum; !slices.Equal(got, want) {
			t.Errorf("v%s: %q have no checksum", format, got)
		}
	}
}
