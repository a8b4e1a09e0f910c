package zarrio_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/beam/zarrio"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	_ "github.com/gozarr/gozarr/blobstore/kerchunk"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/rechunk"
)

func wantBytes(t *testing.T, url string, want ...uint8) {
	t.Helper()
	if got := must(array.Read[uint8](t.Context(), must(array.Open(t.Context(), open(t, url), "")))).Data; !slices.Equal(got, want) {
		t.Errorf("%s has %v, want %v", url, got, want)
	}
}

func TestWorkersReadTheLaunchersSnapshot(t *testing.T) {
	onEachStore(t, func(t *testing.T, url func(string) string) {
		ctx := t.Context()
		repo := must(icechunk.Create(ctx, open(t, url("repo"))))
		commit := func(values ...uint8) {
			session := must(repo.Session(ctx, "main"))
			a := must(array.Create(ctx, session.Store(), "a", array.Spec{Shape: []int{4}, Chunks: []int{1}, Type: dtype.Uint8}, array.WithOverwrite()))
			check(t, array.Write(ctx, a, values))
			must(session.Commit(ctx, "values"))
		}
		commit(1, 2, 3, 4)
		branch := url("repo") + "|icechunk://branch.main/"
		p, s := beam.NewPipelineWithRoot()
		must(zarrio.Copy(ctx, s, url("repo/a"), url("copied"), rechunk.Spec{}))
		blocks, m, err := zarrio.Read(ctx, s, branch+"a")
		check(t, err)
		must(zarrio.Write(ctx, s, url("written"), m, blocks))
		commit(5, 6, 7, 8)
		check(t, execute(p))
		wantBytes(t, url("copied"), 1, 2, 3, 4)
		wantBytes(t, url("written"), 1, 2, 3, 4)

		for _, dst := range []string{branch + "b", url("repo/b")} {
			_, copyErr := zarrio.Copy(ctx, s, url("copied"), dst, rechunk.Spec{})
			_, writeErr := zarrio.Write(ctx, s, dst, m, blocks)
			for _, err := range []error{copyErr, writeErr} {
				if !errors.Is(err, gozarr.ErrUnsupported) || !strings.Contains(err.Error(), "one process") {
					t.Errorf("writing to %s gives %v", dst, err)
				}
			}
		}
	})
}

func TestWorkersFollowAllowedReferences(t *testing.T) {
	ctx, url, mirror := t.Context(), onDisk(t), t.TempDir()
	prefix := filepath.ToSlash(t.TempDir()) + "/"
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	set := filepath.Join(t.TempDir(), "refs.json")
	check(t, os.WriteFile(filepath.Join(mirror, "data.bin"), []byte{0, 7, 8}, 0o666))
	check(t, os.WriteFile(set, []byte(`{"0": ["`+prefix+`data.bin", 1, 2],
		".zarray": {"zarr_format": 2, "shape": [2], "chunks": [2], "dtype": "|u1", "fill_value": 0, "order": "C", "compressor": null, "filters": null}}`), 0o666))

	p, s := beam.NewPipelineWithRoot()
	_, err := zarrio.Copy(ctx, s, set, url("copied"), rechunk.Spec{})
	wantError(t, err, "blobstore.WithAllowedRefs")
	_, err = zarrio.CopyFrom(ctx, s, zarrio.Source{URL: set, AllowedRefs: map[string]string{prefix: server.URL + "/?token=x"}}, url("copied"), rechunk.Spec{})
	wantError(t, err, "may be a secret")

	must(zarrio.CopyFrom(ctx, s, zarrio.Source{URL: set, AllowedRefs: map[string]string{prefix: mirror}}, url("copied"), rechunk.Spec{}))
	blocks, m, err := zarrio.Read(ctx, s, set, zarrio.WithAllowedRefs(prefix, mirror))
	check(t, err)
	must(zarrio.Write(ctx, s, url("written"), m, blocks))
	check(t, execute(p))
	wantBytes(t, url("copied"), 7, 8)
	wantBytes(t, url("written"), 7, 8)
}
