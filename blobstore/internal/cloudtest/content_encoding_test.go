package cloudtest

import (
	"bytes"
	"compress/gzip"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"gocloud.dev/blob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/testserver"
	"github.com/gozarr/gozarr/rechunk"
)

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	z, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = z.Write(data)
	_ = z.Close()
	return packed.Bytes()
}

func unchanged(data []byte) []byte { return data }

// noisyArray returns an array of two objects whose values do not compress, so gzip lengthens them.
func noisyArray(t *testing.T, spec array.Spec, length int) (*blobstore.Store, []int32) {
	random, values := rand.New(rand.NewPCG(3, 4)), make([]int32, 2*length)
	for i := range values {
		values[i] = int32(random.Uint32())
	}
	if spec.Shape, spec.Chunks = []int{2 * length}, []int{length}; spec.Shards != nil {
		spec.Shards, spec.Chunks = spec.Chunks, []int{length / 8}
	}
	s := blobstore.NewMemory()
	must(t, array.Write(t.Context(), create(t, s, "", spec), values))
	return s, values
}

// uploadMarked copies a store to a bucket as an uploader would that marks each object with a coding.
func uploadMarked(t *testing.T, from *blobstore.Store, b testserver.Bucket, coding string, encode func(key string, data []byte) []byte) {
	bucket := gocloudBucket(t, b)
	for e, err := range from.List(t.Context(), "") {
		must(t, err)
		data, err := from.Get(t.Context(), e.Key, noLimit)
		must(t, err)
		must(t, bucket.WriteAll(t.Context(), e.Key, encode(e.Key, data), &blob.WriterOptions{ContentEncoding: coding, ContentType: "application/octet-stream"}))
	}
}

func wantNoise(t *testing.T, s *blobstore.Store, want []int32) {
	t.Helper()
	a := openArray(t, s, "")
	for _, span := range [][2]int{{5, 6}, {len(want) - 2, len(want)}, {0, len(want)}} {
		got, err := array.Read[int32](t.Context(), a, array.Range(span[0], span[1]))
		if err != nil || !slices.Equal(got.Data, want[span[0]:span[1]]) {
			t.Errorf("elements %v are wrong, or: %v", span, err)
		}
	}
}

func TestArraysMarkedAsGzip(t *testing.T) {
	layouts := map[string]struct {
		spec   array.Spec
		length int
	}{
		"zstd":        {array.Spec{}, 64},
		"v2 gzip":     {array.Spec{Format: 2, Compression: "gzip"}, 64},
		"gzip":        {array.Spec{Compression: "gzip"}, 64},
		"gzip shards": {array.Spec{Compression: "gzip", Shards: []int{}}, 64},
		"ranges":      {array.Spec{Compression: "none"}, 66 << 10},
	}
	each(t, servers, func(t *testing.T, start server) {
		for layout, c := range layouts {
			for uploader, encode := range map[string]func([]byte) []byte{"compressed": gzipped, "only marked": unchanged} {
				t.Run(layout+", "+uploader, func(t *testing.T) {
					ctx, b := t.Context(), start(t, nil)
					source, values := noisyArray(t, c.spec, c.length)
					uploadMarked(t, source, b, "gzip", func(_ string, data []byte) []byte { return encode(data) })
					s := b.Open(t)
					wantNoise(t, s, values)
					wantNoise(t, fromBucket(t, gocloudBucket(t, b)), values)

					copied := blobstore.NewMemory()
					must(t, rechunk.Copy(ctx, s, copied, rechunk.Spec{}))
					wantNoise(t, copied, values)

					a := openArray(t, s, "")
					must(t, array.Write(ctx, a, []int32{7}, array.At(5)))
					_, err := array.Append(ctx, a, 0, []int32{8})
					must(t, err)
					values[5] = 7
					wantNoise(t, s, append(values, 8))
				})
			}
		}
	})
}

func TestAzureArrayCompressedOnUpload(t *testing.T) {
	source, values := noisyArray(t, array.Spec{Shards: []int{}}, 64)
	b := mocks["azure"](t, answering(func(w http.ResponseWriter, r *http.Request) {
		data, err := source.Get(r.Context(), strings.SplitN(r.URL.Path, "/", 4)[3], noLimit)
		if err != nil {
			refusing(http.StatusNotFound, "BlobNotFound")(nil).ServeHTTP(w, r)
			return
		}
		r.Header.Set("Range", r.Header.Get("X-Ms-Range"))
		packed := gzipped(data)
		w.Header().Set("Etag", `"1"`)
		http.ServeContent(markingWriter{w}, r, "", time.Time{}, bytes.NewReader(packed))
	}))
	wantNoise(t, b.Open(t), values)
}

// A markingWriter adds the mark late, since http.ServeContent sends no length with one.
type markingWriter struct{ http.ResponseWriter }

func (w markingWriter) WriteHeader(status int) {
	w.Header().Set("Content-Encoding", "gzip")
	w.ResponseWriter.WriteHeader(status)
}

func TestACodingThatIsNotUndoneIsNamed(t *testing.T) {
	source, _ := noisyArray(t, array.Spec{}, 64)
	scrambled := func(_ string, data []byte) []byte { return gzipped(data)[1:] }

	b := testserver.S3Bucket(t, nil)
	uploadMarked(t, source, b, "br", scrambled)
	_, err := array.Open(t.Context(), b.Open(t), "")
	wantError(t, err, gozarr.ErrUnsupported, `Content-Encoding "br"`)

	uploadMarked(t, source, b, "br", func(key string, data []byte) []byte {
		if key == "zarr.json" {
			return data
		}
		return scrambled(key, data)
	})
	_, err = array.Read[int32](t.Context(), openArray(t, b.Open(t), ""))
	wantError(t, err, gozarr.ErrCorrupt, "Content-Encoding: br")
}

func TestAMarkedDocumentKeepsToItsLimit(t *testing.T) {
	source, b := blobstore.NewMemory(), testserver.S3Bucket(t, nil)
	must(t, source.Put(t.Context(), "zarr.json", make([]byte, 1<<16)))
	uploadMarked(t, source, b, "gzip", func(_ string, data []byte) []byte { return gzipped(data) })
	_, err := b.Open(t).Get(t.Context(), "zarr.json", 1<<10)
	wantError(t, err, gozarr.ErrTooLarge, "Content-Encoding: gzip")
}
