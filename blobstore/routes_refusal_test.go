package blobstore_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/guard"
	"github.com/gozarr/gozarr/internal/wording"
)

// suggestion returns what the refusal of a location gives as the prefix to allow.
func suggestion(t *testing.T, base *blobstore.Store, location string) string {
	t.Helper()
	_, err := follow(t, base, whole(location))
	wantError(t, err, fs.ErrPermission, "allowed prefix")
	_, word, _ := strings.Cut(err.Error(), string(wording.AllowRefs)+" ")
	return word
}

func TestTheSuggestedPrefixOpensTheRightBucket(t *testing.T) {
	const public, key = "s3://own/set?anonymous=true&region=us-west-2", "y=1/a b/a.nc"
	for _, c := range []struct{ address, bucket, word, opens string }{
		{"s3://own/set", "s3://b/", "'s3://b/y=1/a b/'", "s3://b"},
		{public, "s3://b/", "'s3://b/y=1/a b/?anonymous=true'", "s3://b?anonymous=true"},
		{public, "gcs://b/", "'gs://b/y=1/a b/?anonymous=true'", "gs://b?anonymous=true"},
		{public, "s3://own/", "'s3://own/y=1/a b/'", "s3://own?anonymous=true&region=us-west-2"},
		{"s3://own/set", "tigris://b/", "'tigris://b/y=1/a b/=s3://b/y=1/a b/?endpoint=https://t3.storage.dev'", "s3://b?endpoint=https%3A%2F%2Ft3.storage.dev"},
	} {
		var opened []string
		buckets := anyBucket(t, &opened, key)
		word := suggestion(t, open(t, c.address, buckets...), c.bucket+key)
		allowed := open(t, c.address, append(buckets, allow(guard.SplitMapping(strings.Trim(word, "'"))))...)
		if wantFollowed(t, allowed, whole(c.bucket+key), key); word != c.word || opened[len(opened)-1] != c.opens {
			t.Errorf("%+v: suggested %s, and opened %q", c, word, opened)
		}
	}
	if got := suggestion(t, blobstore.NewMemory(), "r2://b/d/a.nc"); !strings.HasPrefix(got, "r2://b/d/=URL, where") {
		t.Errorf("an unknown scheme suggests %s", got)
	}
}
