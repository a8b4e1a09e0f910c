package blobstore

import (
	"errors"
	"reflect"
	"testing"

	"gocloud.dev/blob"
	"gocloud.dev/blob/driver"
	"gocloud.dev/blob/fileblob"
	"gocloud.dev/blob/memblob"

	"github.com/gozarr/gozarr"
)

type ownBucketDriver struct{ driver.Bucket }

// This fails if a release of gocloud changes the private fields that identifyBucket reads.
func TestGocloudsBucketsAreIdentified(t *testing.T) {
	folder, err := fileblob.OpenBucket(t.TempDir(), nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		bucket       *blob.Bucket
		kind, prefix string
	}{
		{folder, "fileblob", ""},
		{blob.PrefixedBucket(blob.PrefixedBucket(memblob.OpenBucket(nil), "a/"), "b/"), "memblob", "a/b/"},
		{blob.SingleKeyBucket(memblob.OpenBucket(nil), "k"), "memblob", ""},
		{blob.PrefixedBucket(blob.NewBucket(&ownBucketDriver{}), "a/"), "bucket", "a/"},
	} {
		got, err := identifyBucket(reflect.ValueOf(c.bucket).Elem())
		if err != nil || got.kind != c.kind || got.prefix != c.prefix || got.address == 0 {
			t.Errorf("got %+v and %v, want a %s with the prefix %q", got, err, c.kind, c.prefix)
		}
	}
}

func TestABucketOfAnUnknownLayoutIsRefused(t *testing.T) {
	own := &ownBucketDriver{}
	prefixed := driver.NewPrefixedBucket(own, "a/")
	if got, err := identifyBucket(reflect.ValueOf(struct{ renamed driver.Bucket }{prefixed})); err != nil || got.prefix != "a/" {
		t.Errorf("with a renamed field, got %+v and %v", got, err)
	}
	for name, holder := range map[string]reflect.Value{
		"the driver has another type": reflect.ValueOf(struct{ b *ownBucketDriver }{own}),
		"there are two drivers":       reflect.ValueOf(struct{ b, c driver.Bucket }{own, own}),
		"a wrapper shows no driver":   reflect.ValueOf(struct{ b driver.Bucket }{driver.NewPrefixedBucket(nil, "a/")}),
	} {
		if _, err := identifyBucket(holder); !errors.Is(err, gozarr.ErrUnsupported) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	if _, err := FromBucket(new(blob.Bucket)); !errors.Is(err, gozarr.ErrUnsupported) {
		t.Errorf("a bucket with no driver gave %v", err)
	}
}
