package rechunk_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/rechunk"
)

func TestACopyThatAnEarlierReleaseBeganResumes(t *testing.T) {
	const fourBytes = `{"zarr_format":2,"shape":[4],"chunks":[4],"dtype":"|u1","fill_value":0,"order":"C","compressor":null,"filters":null}`
	const names = `{"_ARRAY_DIMENSIONS":["x"]}`
	src := putAll(t, onDisk(t, t.TempDir()), map[string]string{
		".zgroup": v2Group, "README": "which that release did not copy",
		"v/.zarray": fourBytes, "v/.zattrs": names, "v/0": "\x01\x02\x03\x04",
		"x/.zarray": fourBytes, "x/.zattrs": names, "x/0": "\x01\x02\x03\x04",
	})
	// Release dc64a67 left this after --chunks x=2 --stage 0 --share 0/2, but for the 9, which shows
	// that the finished task is not done again.
	const run = "MMPM5XIPBARJHHC5AMEOFESI7B"
	unfinished := map[string]string{
		"v/0": "\x09\x02", "v/1": "\x03\x04",
		"__gozarr_copy/runs/" + run + "/live": run, "__gozarr_copy/runs/" + run + "/done/0/0-1": "done",
		"__gozarr_copy/claim.json": fmt.Sprintf(`{"run":%q,"source":%q,"plan":%q,"sample":%q}`, run, src.URL(),
			"b8c31ad987428e77d24e61923c7ed140b70efbd3c123b31d9e902b3ce841b277", "cbd3031bcca68c275e717352797dbefebb601aa101a7ee65afe1b39db9a5d233"),
	}
	byX := func(length int) rechunk.Spec {
		return rechunk.Spec{Chunks: rechunk.Lengths{ByName: map[string]int{"x": length}}}
	}
	dst := putAll(t, blobstore.NewMemory(), unfinished)
	wantError(t, rechunk.Copy(t.Context(), src, dst, byX(3)), gozarr.ErrExists, "another layout")
	if !maps.Equal(contents(t, dst), unfinished) {
		t.Errorf("a refused copy left %q", keys(t, dst))
	}
	wantSaid(t, warningsOf(t, src, dst, byX(2)), `left-out left out: 1 file, such as "README"`)
	wantValues(t, dst, "v", []uint8{9, 2, 3, 4})
	wantValues(t, dst, "x", []uint8{1, 2, 3, 4})
}
