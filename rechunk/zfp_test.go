package rechunk_test

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/rechunk"
)

// A copy in the other Zarr version keeps the chunks if that version can describe them, and
// otherwise encodes them anew and says so. Either way zarr-python must read the same values.
func TestZarrPythonReadsCopiesOfZFPArrays(t *testing.T) {
	const script = "testdata/zfp_arrays.py"
	ctx, folder := t.Context(), t.TempDir()
	peertest.Zarr(t, script, "write", folder)
	keepsChunks := map[string]bool{"v2": true, "v2-no-header": true, "v3": true, "v3-no-header": true, "v3-transposed": false, "v3-sharded": false}
	for name, keeps := range keepsChunks {
		src := must(blobstore.Open(ctx, filepath.Join(folder, name)))
		a, before := must(array.Open(ctx, src, "")), contents(t, src)
		if err := array.Write(ctx, a, must(array.Read[float32](ctx, a)).Data); !errors.Is(err, gozarr.ErrUnsupported) || !maps.Equal(contents(t, src), before) {
			t.Errorf("%s: a write gives %v, want it refused with nothing changed", name, err)
		}
		for suffix, spec := range map[string]rechunk.Spec{".converted": {Format: 5 - a.Metadata().Format()}, ".rechunked": {Chunks: at(4, 3, 7)}} {
			var warned bool
			dst := must(blobstore.Open(ctx, filepath.Join(folder, name+suffix)))
			check(t, rechunk.Copy(ctx, src, dst, spec, rechunk.WithWarnings(func(w gozarr.Warning) { warned = warned || w.Kind == gozarr.WarnCodecsChanged })))
			kept := slices.ContainsFunc(slices.Collect(maps.Values(contents(t, dst))), func(object string) bool { return strings.Contains(object, "imagecodecs_zfp") })
			if want := keeps && spec.Format != 0; kept != want || warned == kept {
				t.Errorf("%s%s: zfp is kept: %v, want %v; the change is reported: %v", name, suffix, kept, want, warned)
			}
		}
	}
	if compared := strings.Fields(string(peertest.Zarr(t, script, "compare", folder))); len(compared) != 2*len(keepsChunks) {
		t.Errorf("zarr-python compared only %q", compared)
	}
}
