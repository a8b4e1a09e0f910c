package acceptance

import (
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/icetest"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// A site has room for a repository, and beside it a folder for the targets of virtual chunks.
type site struct {
	place     icetest.Place     // the repository, for the binding
	container icetest.Container // the targets, for the binding
	url       string            // the repository, for gozarr
	options   []blobstore.Option
	targets   *blobstore.Store
}

func onDisk(t *testing.T) site {
	dir := t.TempDir()
	s := site{
		place:     icetest.Place{Dir: filepath.Join(dir, "repo")},
		container: icetest.Container{Prefix: "file://" + dir + "/targets/"},
		url:       filepath.Join(dir, "repo"),
	}
	s.options = []blobstore.Option{blobstore.WithoutSync(), blobstore.WithAllowedRefs(s.container.Prefix, "")}
	s.targets = openStore(t, filepath.Join(dir, "targets"), blobstore.WithoutSync())
	return s
}

func onMinIO(t *testing.T) site { return inBucket(t, testserver.MinIOBucket(t, nil)) }

func inBucket(t *testing.T, bucket testserver.Bucket) site {
	server := icetest.S3{Endpoint: bucket.Endpoint, User: testserver.S3User, Secret: testserver.S3Secret}
	s := site{
		place:     icetest.Place{S3: server, Bucket: bucket.Name, Prefix: "repo"},
		container: icetest.Container{Prefix: "s3://" + bucket.Name + "/targets/", S3: server},
		url:       bucket.URL("repo"),
		targets:   bucket.Open(t).Sub("targets"),
	}
	s.options = bucket.Options(blobstore.WithAllowedRefs(s.container.Prefix, bucket.URL("targets")))
	return s
}

// atEachSite runs a test on disk, and then on MinIO.
func atEachSite(t *testing.T, test func(*testing.T, site)) {
	t.Run("disk", func(t *testing.T) { test(t, onDisk(t)) })
	t.Run("MinIO", func(t *testing.T) { test(t, onMinIO(t)) })
}

func (s site) remote() bool { return s.place.Dir == "" }

// store returns the repository's files.
func (s site) store(t *testing.T) *blobstore.Store { return openStore(t, s.url, s.options...) }

func openStore(t *testing.T, url string, opts ...blobstore.Option) *blobstore.Store {
	t.Helper()
	store, err := blobstore.Open(t.Context(), url, opts...)
	check(t, err)
	t.Cleanup(func() { _ = store.Close() })
	return store
}

// A target is an object that virtual chunks lie in.
type target struct {
	url, etag string
	data      []byte
}

func (s site) putTarget(t *testing.T, name string, data []byte) target {
	t.Helper()
	check(t, s.targets.Put(t.Context(), name, data))
	made := target{url: s.container.Prefix + name, data: data}
	if s.remote() {
		sum := md5.Sum(data)
		made.etag = hex.EncodeToString(sum[:])
	}
	return made
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// must is for the calls whose failure no test is about. The panic shows which one failed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(fmt.Errorf("unexpected failure: %w", err))
	}
	return value
}

var (
	longAgo   = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)
	farFuture = time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)
)
