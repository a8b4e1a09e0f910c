package rechunk_test

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/rechunk"
)

// wantOneToTwelve checks every array of a group, whatever its type, and that there are many.
func wantOneToTwelve(t *testing.T, st *blobstore.Store) {
	t.Helper()
	arrays := 0
	for member, err := range must(group.Open(t.Context(), st, "")).Members(t.Context()) {
		check(t, err)
		values, err := must(array.Open(t.Context(), st, member.Path)).ReadBuffer(t.Context())
		check(t, err)
		for i := range 12 {
			text := strings.Trim(string(values.AppendText(nil, i)), `b'"`)
			if got, _ := strconv.ParseFloat(text, 64); got != float64(i+1) {
				t.Fatalf("%s/%s: element %d is %s", st.URL(), member.Path, i, text)
			}
		}
		arrays++
	}
	if arrays < 20 {
		t.Fatalf("%s has only %d arrays", st.URL(), arrays)
	}
}

func TestPeersReadTheCodecsOfCopies(t *testing.T) {
	const script = "testdata/codecs/peers.py"
	ctx, sources, copies := t.Context(), t.TempDir(), t.TempDir()
	peertest.Zarr(t, script, "write", sources)
	copyTo := func(name string, src *blobstore.Store, spec rechunk.Spec) *blobstore.Store {
		dst := must(blobstore.Open(ctx, filepath.Join(copies, name)))
		check(t, rechunk.Copy(ctx, src, dst, spec))
		return dst
	}
	open := func(name string) *blobstore.Store { return must(blobstore.Open(ctx, filepath.Join(sources, name))) }

	// numcodecs cannot undo a shuffle that follows a compressor, so only gozarr reads these.
	for _, src := range []*blobstore.Store{open("zarr"), open("nczarr")} {
		wantOneToTwelve(t, src)
		for _, spec := range []rechunk.Spec{{}, {Format: 3}} {
			wantOneToTwelve(t, copied(t, src, spec))
		}
	}
	wantOneToTwelve(t, copyTo("netcdf-rechunked", open("zarr"), rechunk.Spec{Chunks: at(7)}))

	src := open("numcodecs")
	wantOneToTwelve(t, src)
	v3 := copyTo("v3", src, rechunk.Spec{Format: 3})
	copyTo("back-to-v2", v3, rechunk.Spec{Format: 2})
	copyTo("rechunked-v3", src, rechunk.Spec{Format: 3, Chunks: at(5), Shards: at(10)})
	copyTo("rechunked-v2", v3, rechunk.Spec{Format: 2, Chunks: at(5)})

	for i, spec := range []rechunk.Spec{
		{Compression: "zstd:nocrc32c", Format: 3}, {Compression: "blosc:zstd,3,nocrc32c", Format: 3},
		{Compression: "gzip", Format: 3}, {Compression: "zstd", Format: 2},
	} {
		for key, data := range contents(t, copyTo(fmt.Sprint("gdal", i), src.Sub("zstd"), spec)) {
			if strings.Contains(data, "crc32c") {
				t.Errorf("%+v: %s names crc32c", spec, key)
			}
		}
	}
	peertest.Zarr(t, script, "read", copies)
}
