package blobstore

import (
	"bytes"
	"context"
	"fmt"
	"path"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
)

// noteCoding tells a reader that has asked about the Content-Encoding of a response.
func noteCoding(ctx context.Context, object Object) {
	if object.ContentEncoding == "" {
		return
	}
	if request := contentcoding.From(ctx); request != nil {
		request.Note(contentcoding.Of(object.ContentEncoding))
	}
}

// codingRequest returns nil if an object is to be read as it is stored. A Zarr document is JSON,
// so gzip around one is always the uploader's.
func codingRequest(ctx context.Context, key string) *contentcoding.Request {
	if holdsJSON(key) {
		return new(contentcoding.Request)
	}
	return contentcoding.From(ctx)
}

// holdsJSON also knows the name that zarr 2 sometimes gave to ".zmetadata".
func holdsJSON(key string) bool { return isDocument(path.Base(key)) || path.Base(key) == "zmetadata" }

// storedLimit is the limit on the object's length as it is stored.
func (r *objectRead) storedLimit() int64 {
	if r.coding != nil && contentcoding.Of(r.found.ContentEncoding) == contentcoding.Gzip {
		return contentcoding.Bound(r.limit)
	}
	return r.limit
}

// undoCoding replaces what was read with the content that was uploaded, if the reader has asked for that.
func (r *objectRead) undoCoding() error {
	if r.coding == nil || r.found.ContentEncoding == "" {
		return nil
	}
	switch coding := contentcoding.Of(r.found.ContentEncoding); {
	case coding == contentcoding.Gzip:
		content, inflated, err := r.coding.Undo(r.data, r.limit)
		if inflated {
			r.allocate(int64(len(content)))
			copy(r.data, content)
		}
		return err
	case coding != "" && holdsJSON(r.key) && !bytes.HasPrefix(bytes.TrimSpace(r.data), []byte("{")):
		return fmt.Errorf("%w: Content-Encoding %q", gozarr.ErrUnsupported, coding)
	}
	return nil
}
