package cloudtest

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"

	"cloud.google.com/go/storage"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"gocloud.dev/blob"
	"gocloud.dev/blob/azureblob"
	"gocloud.dev/blob/gcsblob"
	"gocloud.dev/blob/s3blob"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/option"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/flaky"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/blobstore/storetest"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

func TestContractWithFailingRequests(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		storetest.Run(t, func(t *testing.T) func() *blobstore.Store {
			b := start(t, flaky.OneInFive())
			return func() *blobstore.Store { return open(t, b.URL("a prefix/x"), b.Options(quickRetries)...) }
		})
	})
}

// gocloudBucket opens a bucket as a user of gocloud would.
func gocloudBucket(t *testing.T, b testserver.Bucket) (bucket *blob.Bucket) {
	var err error
	switch scheme, _, _ := strings.Cut(b.URL(""), ":"); scheme {
	case "s3":
		client := awss3.New(awss3.Options{
			BaseEndpoint: &b.Endpoint, UsePathStyle: true, Region: "us-east-1",
			Credentials:                credentials.NewStaticCredentialsProvider(testserver.S3User, testserver.S3Secret, ""),
			RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired,
		})
		bucket, err = s3blob.OpenBucket(t.Context(), client, b.Name, &s3blob.Options{RequestChecksumCalculation: aws.RequestChecksumCalculationWhenRequired})
	case "gs":
		client, clientErr := storage.NewClient(t.Context(), option.WithEndpoint(b.Endpoint+"/storage/v1/"), option.WithoutAuthentication())
		must(t, clientErr)
		bucket, err = gcsblob.OpenBucket(t.Context(), nil, b.Name, &gcsblob.Options{Client: client})
	default:
		bucket, err = azureblob.OpenBucket(t.Context(), testserver.AzureClient(t, b.Endpoint+"/"+b.Name), nil)
	}
	must(t, err)
	return bucket
}

func fromBucket(t *testing.T, bucket *blob.Bucket) *blobstore.Store {
	s, err := blobstore.FromBucket(bucket, quickRetries)
	must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestContractFromBucket(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		storetest.Run(t, func(t *testing.T) func() *blobstore.Store {
			b := start(t, nil)
			return func() *blobstore.Store { return fromBucket(t, blob.PrefixedBucket(gocloudBucket(t, b), "p/q/")) }
		})
	})
}

func TestPrefixesAndURLs(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		b := start(t, nil)
		s := fromBucket(t, blob.PrefixedBucket(gocloudBucket(t, b), "p/"))
		must(t, s.Update(t.Context(), "a #é/zarr.json", noLimit, appending("v")))
		wantObject(t, b.Open(t), "p/a #é/zarr.json", "v")
		node := open(t, b.URL("p/a #é/zarr.json"), b.Options()...)
		if wantObject(t, node, "zarr.json", "v"); node.URL() != b.URL("p/a #é") || b.Open(t).Sub("p/a #é").URL() != node.URL() {
			t.Errorf("the URL is %s, want %s", node.URL(), b.URL("p/a #é"))
		}
	})
}

func TestObjectsMarkedAsGzipAreReadAsStored(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		b := start(t, nil)
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		_, _ = w.Write([]byte("a chunk under the gzip codec"))
		must(t, w.Close())
		must(t, gocloudBucket(t, b).WriteAll(t.Context(), "k", packed.Bytes(), &blob.WriterOptions{ContentEncoding: "gzip"}))
		wantObject(t, b.Open(t), "k", packed.String())
		wantObject(t, fromBucket(t, gocloudBucket(t, b)), "k", packed.String())
	})
}

func TestPagedListingAndBulkDelete(t *testing.T) {
	const objects, pageSize = 300, "70"
	smallPages := func(server http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if query := r.URL.Query(); query.Has("list-type") || query.Has("maxResults") {
				query.Set("max-keys", pageSize)
				query.Set("maxResults", pageSize)
				r.URL.RawQuery = query.Encode()
			}
			server.ServeHTTP(w, r)
		})
	}
	each(t, servers, func(t *testing.T, start server) {
		wrap, n := smallPages, objects
		// The real servers check signatures, so their listings must fill a page by themselves.
		if is(t, "MinIO") || is(t, "Azurite") {
			wrap, n = nil, 1100
		}
		s := start(t, wrap).Open(t, blobstore.WithMaxRequests(8))
		var group errgroup.Group
		for i := range n {
			group.Go(func() error { return s.Put(t.Context(), fmt.Sprintf("c/%d/%d", i%7, i), nil) })
		}
		must(t, group.Wait())
		if listed := count(t, s); listed != n || s.Stats().Lists < 2 {
			t.Errorf("listed %d of %d in %d pages", listed, n, s.Stats().Lists)
		}
		must(t, s.DeleteAll(t.Context(), "c"))
		if left, requests := count(t, s), s.Stats().Deletes; left > 0 || requests > 10 && !is(t, "fake-gcs") {
			t.Errorf("%d objects are left after %d requests", left, requests)
		}
	})
}

func TestLargeUploads(t *testing.T) {
	data := make([]byte, wire.LargeUpload+12345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for name, start := range servers {
		t.Run(name, func(t *testing.T) {
			requests := 0
			s := start(t, flaky.Wrap(func(*http.Request) flaky.Fault {
				if requests++; requests == 3 {
					return flaky.Unavailable
				}
				return nil
			})).Open(t)
			must(t, s.Put(t.Context(), "k", data))
			if got, err := s.Get(t.Context(), "k", noLimit); err != nil || !bytes.Equal(got, data) || s.Stats().Writes != 1 {
				t.Errorf("read %d bytes, %v, after %+v", len(got), err, s.Stats())
			}
			if is(t, "MinIO") || is(t, "Azurite") {
				wantError(t, s.Create(t.Context(), "k", data), gozarr.ErrExists, "")
			}
		})
	}
}

func TestCancelledUploadLeavesNoParts(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	b := testserver.S3Bucket(t, flaky.Wrap(func(r *http.Request) flaky.Fault {
		if r.URL.Query().Has("partNumber") {
			cancel()
			return flaky.Reset
		}
		return nil
	}))
	wantError(t, b.Open(t).Put(ctx, "k", make([]byte, wire.LargeUpload+1)), context.Canceled, "")
	var client *awss3.Client
	gocloudBucket(t, b).As(&client)
	out, err := client.ListMultipartUploads(t.Context(), &awss3.ListMultipartUploadsInput{Bucket: &b.Name})
	if must(t, err); len(out.Uploads) > 0 {
		t.Error("the upload is still open")
	}
}

func TestZipInABucket(t *testing.T) {
	each(t, servers, func(t *testing.T, start server) {
		b, ctx := start(t, flaky.OneInFive()), t.Context()
		opts := b.Options(quickRetries)
		s, err := blobstore.CreateZip(ctx, b.URL("d/a.zip"), opts...)
		must(t, err)
		must(t, s.Put(ctx, "zarr.json", nil))
		must(t, s.Put(ctx, "g/k", []byte("v")))
		must(t, s.Close())
		wantObject(t, open(t, b.URL("d/a.zip/g"), opts...), "k", "v")
		_, err = blobstore.CreateZip(ctx, b.URL("d/a.zip"), opts...)
		wantError(t, err, gozarr.ErrExists, "a.zip")
		_, err = blobstore.Open(ctx, b.URL("d/b.zip"), opts...)
		wantError(t, err, gozarr.ErrNotFound, "b.zip")
		must(t, b.Open(t, quickRetries).Put(ctx, "folder.zip/k", []byte("plain")))
		wantObject(t, open(t, b.URL("folder.zip"), opts...), "k", "plain")
	})
}
