package cloudtest

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"gocloud.dev/blob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/testing/testserver"
	"github.com/gozarr/gozarr/metadata"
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

var markedLayouts = map[string]struct {
	spec   array.Spec
	length int
}{
	"zstd":        {array.Spec{}, 64},
	"v2 gzip":     {array.Spec{Format: 2, Compression: "gzip"}, 64},
	"gzip":        {array.Spec{Compression: "gzip"}, 64},
	"gzip twice":  {array.Spec{Codecs: []metadata.Codec{littleEndian, gzipCodec, gzipCodec}}, 64},
	"gzip shards": {array.Spec{Compression: "gzip", Shards: []int{}}, 64},
	"ranges":      {array.Spec{Compression: "none"}, 66 << 10},
}

var (
	littleEndian = metadata.Codec{Name: "bytes", Config: []byte(`{"endian":"little"}`)}
	gzipCodec    = metadata.Codec{Name: "gzip", Config: []byte(`{"level":1}`)}
	uploaders    = map[string]func([]byte) []byte{"compressed": gzipped, "only marked": unchanged}
)

func TestArraysMarkedAsGzip(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		for layout, c := range markedLayouts {
			for uploader, encode := range uploaders {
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
	wantError(t, rechunk.Copy(t.Context(), b.Open(t), blobstore.NewMemory(), rechunk.Spec{}), gozarr.ErrCorrupt, "Content-Encoding: br")

	uploadMarked(t, source, b, "zstd", func(_ string, data []byte) []byte { return data })
	must(t, rechunk.Copy(t.Context(), b.Open(t), blobstore.NewMemory(), rechunk.Spec{}))
}

func TestAnUndottedDocumentCompressedOnUpload(t *testing.T) {
	source, b := blobstore.NewMemory(), testserver.S3Bucket(t, nil)
	must(t, source.Put(t.Context(), "zmetadata", []byte("{}")))
	uploadMarked(t, source, b, "gzip", func(_ string, data []byte) []byte { return gzipped(data) })
	wantObject(t, b.Open(t), "zmetadata", "{}")
}

func TestAMarkedDocumentKeepsToItsLimit(t *testing.T) {
	source, b := blobstore.NewMemory(), testserver.S3Bucket(t, nil)
	must(t, source.Put(t.Context(), "zarr.json", make([]byte, 1<<16)))
	uploadMarked(t, source, b, "gzip", func(_ string, data []byte) []byte { return gzipped(data) })
	_, err := b.Open(t).Get(t.Context(), "zarr.json", 1<<10)
	wantError(t, err, gozarr.ErrTooLarge, "Content-Encoding: gzip")
}

// A markedSender answers a request for an object that is stored under Content-Encoding: gzip.
type markedSender func(w http.ResponseWriter, r *http.Request, stored []byte)

func sendAsStored(w http.ResponseWriter, r *http.Request, stored []byte) {
	w.Header().Set("Etag", `"1"`)
	http.ServeContent(markingWriter{w}, r, "", time.Time{}, bytes.NewReader(stored))
}

func sendWhole(w http.ResponseWriter, _ *http.Request, stored []byte) {
	w.Header().Set("Content-Encoding", "gzip")
	w.(http.Flusher).Flush()
	_, _ = w.Write(stored)
}

// sendTranscoded inflates an object for a client that does not take gzip, as GCS does.
func sendTranscoded(w http.ResponseWriter, r *http.Request, stored []byte) {
	if z, err := gzip.NewReader(bytes.NewReader(stored)); err == nil && r.Header.Get("Accept-Encoding") != "gzip" {
		if content, err := io.ReadAll(z); err == nil {
			_, _ = w.Write(content)
			return
		}
	}
	sendAsStored(w, r, stored)
}

// serveMarked returns the address of a web server that has a store's objects, each encoded.
func serveMarked(t *testing.T, source *blobstore.Store, encode func([]byte) []byte, send markedSender) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if data, err := source.Get(r.Context(), r.URL.Path[1:], noLimit); err != nil {
			http.NotFound(w, r)
		} else {
			send(w, r, encode(data))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestArraysMarkedAsGzipOverHTTP(t *testing.T) {
	t.Parallel()
	for layout, c := range markedLayouts {
		for uploader, encode := range uploaders {
			for server, send := range map[string]markedSender{"ranges": sendAsStored, "whole": sendWhole, "transcoded": sendTranscoded} {
				t.Run(layout+", "+uploader+", "+server, func(t *testing.T) {
					source, values := noisyArray(t, c.spec, c.length)
					s, copied := open(t, serveMarked(t, source, encode, send), quickRetries), blobstore.NewMemory()
					wantNoise(t, s, values)
					must(t, rechunk.Copy(t.Context(), s, copied, rechunk.Spec{}))
					wantNoise(t, copied, values)
					_, err := s.Stat(t.Context(), openArray(t, s, "").Metadata().ChunkKey([]int{0}))
					must(t, err)
				})
			}
		}
	}
}

func TestZipCompressedOnUploadOverHTTP(t *testing.T) {
	source, values := noisyArray(t, array.Spec{Compression: "none"}, 66<<10)
	var archive bytes.Buffer
	z := zip.NewWriter(&archive)
	for e, err := range source.List(t.Context(), "") {
		must(t, err)
		data, err := source.Get(t.Context(), e.Key, noLimit)
		must(t, err)
		w, err := z.CreateHeader(&zip.FileHeader{Name: e.Key})
		must(t, err)
		_, _ = w.Write(data)
	}
	must(t, z.Close())
	must(t, source.Put(t.Context(), "a.zip", gzipped(archive.Bytes())))
	wantNoise(t, open(t, serveMarked(t, source, unchanged, sendWhole)+"/a.zip", quickRetries), values)
}

// Nothing but its length would show that a range of an uncompressed chunk is one of the gzip.
func TestGzipAsLongAsItsChunk(t *testing.T) {
	const length = 1 << 18
	source, values := noisyArray(t, array.Spec{Compression: "none"}, length)
	clear(values[100:8000])
	must(t, array.Write(t.Context(), openArray(t, source, ""), values))
	b := testserver.S3Bucket(t, nil)
	uploadMarked(t, source, b, "gzip", func(key string, data []byte) []byte {
		if key != "c/0" {
			return data
		}
		var packed bytes.Buffer
		z, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		z.Extra = make([]byte, len(data)-len(gzipped(data))-2)
		_, _ = z.Write(data)
		must(t, z.Close())
		return packed.Bytes()
	})
	wantNoise(t, b.Open(t), values)
}

func TestCopyOfALongChunkCompressedOnUpload(t *testing.T) {
	ctx, source, copied := t.Context(), blobstore.NewMemory(), blobstore.NewMemory()
	a, err := array.Create(ctx, source, "", array.Spec{Shape: []int{5}, Chunks: []int{1}, Type: dtype.String, Compression: "none"})
	must(t, err)
	values := []string{"a", strings.Repeat("b", 1<<18), "c", "d", "e"}
	must(t, array.Write(ctx, a, values))
	b := testserver.S3Bucket(t, nil)
	uploadMarked(t, source, b, "gzip", func(_ string, data []byte) []byte { return gzipped(data) })
	must(t, rechunk.Copy(ctx, b.Open(t), copied, rechunk.Spec{}))
	if got, err := array.Read[string](ctx, openArray(t, copied, "")); err != nil || !slices.Equal(got.Data, values) {
		t.Errorf("the copy is wrong, or: %v", err)
	}
}

func TestLongGroupDocumentCompressedOnUpload(t *testing.T) {
	ctx, source, b := t.Context(), blobstore.NewMemory(), testserver.S3Bucket(t, nil)
	must(t, source.Put(ctx, "zarr.json", fmt.Appendf(nil, `{"zarr_format":3,"node_type":"group","attributes":{"a":"%040000d"}}`, 0)))
	uploadMarked(t, source, b, "gzip", func(_ string, data []byte) []byte { return gzipped(data) })
	s := b.Open(t)
	for _, name := range []string{"a", "b", "c"} {
		create(t, s, name, array.Spec{Shape: []int{1}})
	}
}
