package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr/array"
)

// A link from "T" to "t" stands for a disk that ignores case.
func TestNamesThatADiskJoinsAreNeverMerged(t *testing.T) {
	source, apart, joined := t.TempDir(), t.TempDir(), t.TempDir()
	putArray(t, source, "t", array.Spec{}, int32(1))
	upper := putArray(t, source, "T", array.Spec{}, int32(2))
	mustRun(t, "copy", source, apart)
	mustRun(t, "diff", source, apart)

	noError(t, os.Mkdir(filepath.Join(joined, "t"), 0o777))
	noError(t, os.Symlink("t", filepath.Join(joined, "T")))
	const message = `"T" and "t" are one name`
	mustFail(t, exitFailure, message, "copy", source, joined)
	mustFail(t, exitFailure, message, "copy", source, joined, "--dry-run")

	lower := putArray(t, joined, "t", array.Spec{}, int32(1))
	for _, address := range []string{filepath.Join(joined, "T"), "file://" + filepath.Join(joined, "T") + "?sync=false"} {
		mustFail(t, exitFailure, message, "copy", upper, address, "--overwrite")
		mustFail(t, exitFailure, message, "import", "--overwrite", putNPY(t, upper), address)
	}
	mustRun(t, "diff", filepath.Join(source, "t"), lower)
}

func putNPY(t *testing.T, address string) string {
	dir := t.TempDir()
	putFile(t, dir, "a.npy", mustRun(t, "cat", address, "--format", "npy"))
	return filepath.Join(dir, "a.npy")
}
