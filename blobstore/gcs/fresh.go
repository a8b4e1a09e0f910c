package gcs

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"

	"cloud.google.com/go/storage"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// uncached gives every read a URL that no cache has seen. GCS serves a public object from its
// caches for an hour, also to a caller with credentials, and ignores a request's Cache-Control.
type uncached struct{ http.RoundTripper }

func (u uncached) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Method == http.MethodGet || req.Method == http.MethodHead {
		req = req.Clone(req.Context())
		unique := fmt.Sprintf("%s&gozarr=%016x%016x", req.URL.RawQuery, rand.Uint64(), rand.Uint64())
		req.URL.RawQuery = strings.TrimPrefix(unique, "&")
	}
	resp, err := u.RoundTripper.RoundTrip(req)
	if etag, wanted := req.Context().Value(etagKey{}).(*atomic.Value); wanted && err == nil {
		etag.Store(resp.Header.Get("ETag"))
	}
	return resp, err
}

// etagKey holds, in the context of a read, where its ETag goes. The SDK's reader does not give it.
type etagKey struct{}

// currentAttrs looks an object up. A caller's client has no transport of ours, so there the URL
// is made unique by a condition that always holds.
func (d *driver) currentAttrs(ctx context.Context, key string) (*storage.ObjectAttrs, error) {
	object := d.object(key)
	if d.borrowed {
		object = object.If(storage.Conditions{MetagenerationNotMatch: 1<<62 | rand.Int64()})
	}
	return object.Attrs(ctx)
}

// currentReader starts to read the object as it is now. A caller's client has no way to make that
// URL unique, so an answer that a cache may have given is compared with a lookup.
func (d *driver) currentReader(ctx context.Context, key string, r blobstore.Range) (*storage.Reader, error) {
	length := r.Length
	if length == 0 || r.Offset < 0 {
		length = -1
	}
	// An object marked as gzip would otherwise be inflated, with its range ignored.
	object := d.object(key).ReadCompressed(true)
	reader, err := object.NewRangeReader(ctx, r.Offset, length)
	if !d.borrowed || err == nil && !cacheable(reader.Attrs.CacheControl) {
		return reader, err
	}
	// A cache also refuses a range that lies beyond its copy.
	if err != nil && !hasStatus(err, http.StatusRequestedRangeNotSatisfiable) {
		return nil, err
	}
	attrs, err := d.currentAttrs(ctx, key)
	if reader != nil {
		if err == nil && attrs.Generation == reader.Attrs.Generation {
			return reader, nil
		}
		_ = reader.Close()
	}
	if err != nil {
		return nil, err
	}
	reader, err = object.Generation(attrs.Generation).NewRangeReader(ctx, r.Offset, length)
	if errors.Is(err, storage.ErrObjectNotExist) {
		return nil, &wire.Transient{Err: errors.New("the object keeps being replaced")}
	}
	return reader, err
}

func cacheable(cacheControl string) bool {
	for directive := range strings.SplitSeq(strings.ToLower(cacheControl), ",") {
		switch strings.TrimSpace(directive) {
		case "private", "no-cache", "no-store":
			return false
		}
	}
	return cacheControl != ""
}
