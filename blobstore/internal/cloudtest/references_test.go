package cloudtest

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// oneReference is an index that gives the same reference for every key.
type oneReference struct {
	blobstore.Index
	ref blobstore.Reference
}

func (o oneReference) Find(context.Context, string) (blobstore.Reference, error) { return o.ref, nil }
func (o oneReference) Close() error                                              { return nil }

func referringTo(t *testing.T, base *blobstore.Store, ref blobstore.Reference) *blobstore.Store {
	s := blobstore.NewIndexed(base, oneReference{ref: ref}, blobstore.IndexOptions{LiteralPaths: true})
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func failureOf(t *testing.T, s *blobstore.Store) error {
	_, err := s.Get(t.Context(), "k", 100)
	return err
}

func TestAChangedTargetIsAnError(t *testing.T) {
	content := []byte("0123456789")
	sum := md5.Sum(content)
	for name, open := range map[string]func(testing.TB, ...blobstore.Option) *blobstore.Store{
		"disk": func(t testing.TB, _ ...blobstore.Option) *blobstore.Store { return expect.Open(t, t.TempDir()) },
		"S3":   testserver.S3, "GCS": testserver.GCS, "MinIO": testserver.MinIO, "Azurite": testserver.Azurite,
	} {
		t.Run(name, func(t *testing.T) {
			base, etag := open(t), fmt.Sprintf("%x", sum)
			expect.NoError(t, base.Put(t.Context(), "a.nc", content))
			switch name {
			case "GCS":
				etag = base64.StdEncoding.EncodeToString(sum[:]) // as fake-gcs-server spells it
			case "Azurite":
				info, err := base.Stat(t.Context(), "a.nc")
				expect.NoError(t, err)
				etag = info.Version
			}
			for _, ref := range []blobstore.Reference{{ETag: etag}, {ETag: `"` + etag + `"`}, {Modified: time.Now().Add(time.Hour)}} {
				ref.URL, ref.Offset, ref.Length = "a.nc", 2, 3
				before := base.Stats().Requests
				expect.Object(t, referringTo(t, base, ref), "k", "234")
				if n := base.Stats().Requests - before; base.Remote() && n != 1 {
					t.Errorf("%+v took %d requests", ref, n)
				}
			}
			older := blobstore.Reference{URL: "a.nc", Length: 3, Modified: time.Now().Add(-time.Hour)}
			expect.Error(t, failureOf(t, referringTo(t, base, older)), gozarr.ErrCorrupt, "it has changed")

			s := referringTo(t, base, blobstore.Reference{URL: "a.nc", Length: 3, ETag: etag})
			expect.Object(t, s, "k", "012")
			expect.NoError(t, base.Put(t.Context(), "a.nc", []byte("9876543210")))
			expect.Error(t, failureOf(t, s), gozarr.ErrCorrupt, "it has changed")
		})
	}
}

func TestAPrefixInTheSetsOwnBucketHasItsSettings(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s went to the default endpoint", r.URL)
	}))
	defer elsewhere.Close()
	t.Setenv("AWS_ENDPOINT_URL", elsewhere.URL)
	bucket := testserver.S3Bucket(t, nil)
	root := "s3://" + bucket.Name + "/"
	base := expect.Open(t, bucket.URL("set"), bucket.Options(blobstore.WithAllowedRefs(root+"data", ""))...)
	for _, key := range []string{"set/a", "data/a b"} {
		expect.NoError(t, bucket.Open(t).Put(t.Context(), key, []byte(key)))
		expect.Object(t, referringTo(t, base, blobstore.Reference{URL: root + key, Length: -1}), "k", key)
	}
	expect.Error(t, failureOf(t, referringTo(t, base, blobstore.Reference{URL: root + "other/a", Length: -1})), fs.ErrPermission, "allowed prefix")
}
