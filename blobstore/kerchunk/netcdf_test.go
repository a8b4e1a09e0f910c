package kerchunk_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/rechunk"
)

func TestCopiesOfSetsHoldWhatNetCDFAndXarrayRead(t *testing.T) {
	t.Parallel()
	const script = "testdata/netcdf_sets.py"
	dir := t.TempDir()
	names := strings.Fields(string(peertest.Zarr(t, script, "make", dir, "1")))
	base := openFolder(t, dir)
	for _, name := range names {
		for format := 2; format <= 3; format++ {
			dst := openFolder(t, filepath.Join(dir, fmt.Sprintf("%s.v%d", name, format)), blobstore.WithoutSync())
			if err := rechunk.Copy(t.Context(), openSet(t, base, name), dst, rechunk.Spec{Format: format}); err != nil {
				t.Fatalf("%s to v%d: %v", name, format, err)
			}
		}
	}
	peertest.Zarr(t, script, "check", dir)
}
