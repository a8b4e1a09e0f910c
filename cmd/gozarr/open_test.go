package main

import (
	"archive/zip"
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr/array"
)

func TestDestinationsThatAreArchives(t *testing.T) {
	src := putArray(t, t.TempDir(), "", array.Spec{}, oneToN(2)...)
	npy := filepath.Join(t.TempDir(), "a.npy")
	noError(t, os.WriteFile(npy, []byte(mustRun(t, "cat", src, "--format", "npy")), 0o666))
	var photos bytes.Buffer
	w := zip.NewWriter(&photos)
	_, err := w.Create("holiday.jpg")
	noError(t, err)
	noError(t, w.Close())

	for command, from := range map[string]string{"copy": src, "import": npy} {
		dir := t.TempDir()
		in := func(name string) string { return filepath.Join(dir, name) }
		putFile(t, dir, "photos.zip", photos.String())
		putFile(t, dir, "torn.zip", photos.String()[:20])
		noError(t, os.Mkdir(in("folder.zip"), 0o777))
		for _, name := range []string{"new.zip/group/array", "torn.zip", "absent.zip", "absent.zip", "folder.zip/array"} {
			mustRun(t, command, from, in(name), "--overwrite")
			wantOutput(t, "1\n2\n", "cat", in(name))
		}
		before := filesIn(t, dir)
		mustFail(t, 1, "holiday.jpg", command, from, in("photos.zip"), "--overwrite")
		mustFail(t, 1, "replaced whole", command, from, in("new.zip/other"), "--overwrite")
		mustFail(t, 2, "one run", "copy", src, in("staged.zip/array"), "--stage", "start")
		if !maps.Equal(filesIn(t, dir), before) {
			t.Errorf("a refused %s changed files", command)
		}
	}
}
