package cloudtest

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/testing/testserver"
)

// listingLikeS3 returns a bucket whose listings are S3's: names are URL-encoded on request, if
// encodes is set, and otherwise control characters are references that XML 1.0 forbids.
func listingLikeS3(encodes bool) server {
	return func(t testing.TB, _ testserver.Wrapper) testserver.Bucket {
		const name = "bucket"
		backend := s3mem.New()
		must(t, backend.CreateBucket(name))
		rest := gofakes3.New(backend).Server()
		b := testserver.S3Bucket(t, answering(func(w http.ResponseWriter, r *http.Request) {
			query := r.URL.Query()
			if !query.Has("list-type") {
				rest.ServeHTTP(w, r)
				return
			}
			encode := strings.NewReplacer("&", "&amp;", "\x01", "&#x1;", "\r", "&#13;").Replace
			_, _ = fmt.Fprint(w, "<ListBucketResult><IsTruncated>false</IsTruncated>")
			if encodes && query.Get("encoding-type") == "url" {
				encode = func(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "%2F", "/") }
				_, _ = fmt.Fprint(w, "<EncodingType>url</EncodingType>")
			}
			all, _ := backend.ListBucket(name, nil, gofakes3.ListBucketPage{})
			for _, object := range all.Contents {
				below, inside := strings.CutPrefix(object.Key, query.Get("prefix"))
				if folder, _, deep := strings.Cut(below, "/"); inside && deep && query.Has("delimiter") {
					_, _ = fmt.Fprintf(w, "<CommonPrefixes><Prefix>%s</Prefix></CommonPrefixes>", encode(query.Get("prefix")+folder+"/"))
				} else if inside {
					_, _ = fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", encode(object.Key))
				}
			}
			_, _ = fmt.Fprint(w, "</ListBucketResult>")
		}))
		b.Name = name
		return b
	}
}

func wantListed(t *testing.T, entries func(func(blobstore.Entry, error) bool), want []string) {
	t.Helper()
	var got []string
	for e, err := range entries {
		must(t, err)
		got = append(got, e.Key)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("listed %q, want %q", got, want)
	}
}

func TestS3KeysWithAnyCharacter(t *testing.T) {
	all := map[string]server{"encoding": listingLikeS3(true), "ignoring": listingLikeS3(false), "gofakes3": testserver.S3Bucket, "MinIO": testserver.MinIOBucket}
	each(t, all, func(t *testing.T, start server) {
		b, ctx := start(t, nil), t.Context()
		s := open(t, b.URL("a b+c%41"), b.Options()...)
		folders := []string{"a b", "a+b", "100%", "%41", "é&"}
		if is(t, "encoding") || is(t, "MinIO") {
			folders = append(folders, "bell\x01", "return\rx", "\uFFFE")
		}
		var keys []string
		for _, folder := range folders {
			keys = append(keys, folder+"/"+folder)
			must(t, s.Put(ctx, folder+"/"+folder, nil))
		}
		wantListed(t, s.List(ctx, ""), keys)
		wantListed(t, s.ListDir(ctx, ""), folders)
		must(t, s.DeleteAll(ctx, ""))
		wantListed(t, s.List(ctx, ""), nil)
	})
}

func TestS3ListingThatCannotBeReadNamesTheCause(t *testing.T) {
	s := listingLikeS3(false)(t, nil).Open(t)
	must(t, s.Put(t.Context(), "bell\x01", nil))
	if wantError(t, s.DeleteAll(t.Context(), ""), nil, "ignores encoding-type=url"); s.Stats().Retries > 0 {
		t.Errorf("%+v", s.Stats())
	}
}
