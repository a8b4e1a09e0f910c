package rechunk_test

import (
	"encoding/json"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/rechunk"
)

func TestXarrayFindsRandomSubsetsIdentical(t *testing.T) { checkSubsets(t, 40, "sweep") }

func TestXarrayFindsSubsetsOfRealFilesIdentical(t *testing.T) {
	checkSubsets(t, 20, "real", peertest.MeasuredData(t))
}

// checkSubsets has the script write stores and choose selections, copies those, and has it judge the copies.
func checkSubsets(t *testing.T, least int, args ...string) {
	dir, script := t.TempDir(), "testdata/subsets.py"
	var cases []struct {
		Store string
		Spec  rechunk.Spec
	}
	check(t, json.Unmarshal(peertest.Zarr(t, script, append([]string{dir}, args...)...), &cases))
	if len(cases) < least {
		t.Errorf("only %d cases", len(cases))
	}
	for i, c := range cases {
		src, dst := onDisk(t, filepath.Join(dir, c.Store)), onDisk(t, filepath.Join(dir, "copy"+strconv.Itoa(i)))
		if err := rechunk.Copy(t.Context(), src, dst, c.Spec); err != nil {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if verdict := strings.TrimSpace(string(peertest.Zarr(t, script, dir, "check"))); verdict != strconv.Itoa(len(cases))+" identical" {
		t.Error(verdict)
	}
}
