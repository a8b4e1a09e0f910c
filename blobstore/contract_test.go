package blobstore_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"gocloud.dev/blob"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/memblob"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/storetest"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

type opener = func() *blobstore.Store

func same(s *blobstore.Store) opener { return func() *blobstore.Store { return s } }

func fromBucket(t *testing.T, b *blob.Bucket, opts ...blobstore.Option) *blobstore.Store {
	s, err := blobstore.FromBucket(b, opts...)
	must(t, err)
	return s
}

func fileBucket(t *testing.T, dir string) *blob.Bucket {
	b, err := fileblob.OpenBucket(dir, &fileblob.Options{Metadata: fileblob.MetadataDontWrite, NoTempDir: true})
	must(t, err)
	return b
}

func TestContract(t *testing.T) {
	for name, create := range map[string]func(*testing.T) opener{
		"local": func(t *testing.T) opener {
			dir := filepath.Join(t.TempDir(), "not", "yet")
			return func() *blobstore.Store { return open(t, dir) }
		},
		"local without sync": func(t *testing.T) opener {
			dir := t.TempDir()
			return func() *blobstore.Store { return open(t, dir, blobstore.WithoutSync()).Sub("sub") }
		},
		"mem": func(t *testing.T) opener { return same(open(t, "mem://")) },
		"remote driver": func(*testing.T) opener {
			objects := faultstore.New(true)
			return func() *blobstore.Store { return objects.Open(nil, blobstore.WithMaxRequests(1)) }
		},
		"memblob": func(t *testing.T) opener {
			b := blob.PrefixedBucket(memblob.OpenBucket(nil), "prefix/")
			return func() *blobstore.Store { return fromBucket(t, b) }
		},
		"fileblob": func(t *testing.T) opener {
			return same(fromBucket(t, fileBucket(t, t.TempDir()), blobstore.WithSingleWriter()))
		},
		"new zip": func(t *testing.T) opener {
			s, err := blobstore.CreateZip(t.Context(), filepath.Join(t.TempDir(), "a.zip"))
			must(t, err)
			t.Cleanup(func() { must(t, s.Discard()) })
			return same(s)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			storetest.Run(t, create)
		})
	}
}

func TestUpdateNeedsCompareAndSwap(t *testing.T) {
	err := fromBucket(t, fileBucket(t, t.TempDir())).Update(t.Context(), "k", noLimit, appending("x"))
	wantError(t, err, gozarr.ErrUnsupported, "WithSingleWriter")
	must(t, fromBucket(t, memblob.OpenBucket(nil)).Update(t.Context(), "k", noLimit, appending("x")))
}

// fileblob's own paging loses the keys of "t-max", which it walks after "t" but sorts before it.
func TestFileblobListsEveryKey(t *testing.T) {
	dir := t.TempDir()
	var want []string
	for i := range 1100 {
		key := fmt.Sprintf("t/%d", i)
		if i < 20 {
			key = fmt.Sprintf("t-max/%d", i)
		}
		writeFile(t, filepath.Join(dir, key), "")
		want = append(want, key)
	}
	slices.Sort(want)
	wantKeys(t, fromBucket(t, fileBucket(t, dir)), want...)
}

func TestCoreLinksNoCloudSDK(t *testing.T) {
	sdk := regexp.MustCompile(`(?m)^(github.com/aws/|github.com/Azure/|cloud.google.com/|gocloud.dev/blob/(s3|gcs|azure)blob).*`)
	dependencies := func(packages ...string) string {
		out, err := exec.Command("go", append([]string{"list", "-deps"}, packages...)...).Output()
		must(t, err)
		return string(out)
	}
	core := dependencies(".", "./storetest", "../array", "../group")
	if linked := sdk.FindAllString(core, 5); linked != nil || !strings.Contains(core, "gozarr/array\n") {
		t.Errorf("the core links %q", linked)
	}
	if s3 := dependencies("./s3"); !sdk.MatchString(s3) || strings.Contains(s3, "Azure") || strings.Contains(s3, "cloud.google.com") {
		t.Error("package s3 should link the AWS SDK and no other")
	}
}
