// Package contentcoding deals with objects that an object store marks with a Content-Encoding.
//
// The mark "gzip" has two meanings. A tool may have compressed a file as it uploaded it, as
// gsutil cp -Z does, and then that layer must come off. Or the mark only describes a chunk of the
// gzip codec, or is plain wrong, and the bytes are right as they are. A store cannot tell which, so
// a reader that knows what it expects sends a [Request] along in its context.
package contentcoding

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"sync/atomic"

	"github.com/gozarr/gozarr"
)

// Of returns the codings that a Content-Encoding header names, or "" if the bytes are plain.
// S3 may keep "aws-chunked" from the upload, though it has removed that framing.
func Of(header string) string {
	var codings []string
	for coding := range strings.SplitSeq(strings.ToLower(header), ",") {
		switch coding = strings.TrimSpace(coding); coding {
		case "", "identity", "aws-chunked":
		case "x-gzip":
			codings = append(codings, Gzip)
		default:
			codings = append(codings, coding)
		}
	}
	return strings.Join(codings, ", ")
}

// Gzip is the one coding that is undone.
const Gzip = "gzip"

// A Request asks a remote store to take an uploader's gzip off the objects that it reads whole.
// Ranges come as they are stored, in a snapshot that was opened with the request.
type Request struct {
	// OwnLayers is how many layers of gzip the content itself has. Only one more is the uploader's.
	OwnLayers int

	seen atomic.Pointer[string]
}

type contextKey struct{}

// In returns a context that carries r, or no request if r is nil.
func (r *Request) In(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, r)
}

// From returns the request in a context, or nil.
func From(ctx context.Context) *Request {
	r, _ := ctx.Value(contextKey{}).(*Request)
	return r
}

// Note records the coding of a response, whole or a range.
func (r *Request) Note(coding string) { r.seen.Store(&coding) }

// Seen returns the coding that was noted last, or "".
func (r *Request) Seen() string {
	if coding := r.seen.Load(); coding != nil {
		return *coding
	}
	return ""
}

// Undo returns the content of an object that is marked as gzip, and whether that differs from
// stored. Only an object that is valid gzip from end to end is inflated: a shard may merely
// begin with a gzip chunk. Content longer than limit gives [gozarr.ErrTooLarge].
func (r *Request) Undo(stored []byte, limit int64) (content []byte, inflated bool, err error) {
	size, inflated := r.contentSize(stored)
	if size > limit {
		return nil, false, fmt.Errorf("%w: the object is marked Content-Encoding: gzip, and its content is longer than the limit of %d bytes", gozarr.ErrTooLarge, limit)
	}
	if !inflated {
		return stored, false, nil
	}
	content = make([]byte, size)
	z, err := gzip.NewReader(bytes.NewReader(stored))
	if err == nil {
		_, err = io.ReadFull(z, content)
	}
	return content, true, err
}

// contentSize returns the length of an object's content, and whether an uploader's gzip is around it.
func (r *Request) contentSize(stored []byte) (size int64, wrapped bool) {
	// Each layer can multiply the length by a thousand, so only the outer one is followed to any length.
	const mostChecked = 64 << 20
	if r.OwnLayers > 0 {
		if _, ok := measure(stored, r.OwnLayers+1, mostChecked); !ok {
			return int64(len(stored)), false
		}
	}
	if size, ok := measure(stored, 1, math.MaxInt64); ok {
		return size, true
	}
	return int64(len(stored)), false
}

// measure counts up to most bytes of what lies under some layers of gzip, and reports whether they are valid so far.
func measure(stored []byte, layers int, most int64) (size int64, valid bool) {
	var r io.Reader = bytes.NewReader(stored)
	for range layers {
		z, err := gzip.NewReader(r)
		if err != nil {
			return 0, false
		}
		r = z
	}
	size, err := io.Copy(io.Discard, io.LimitReader(r, most))
	return size, err == nil
}

// Bound returns the most that gzip makes of size bytes, with room for a file name in its header.
func Bound(size int64) int64 { return size + min(size/8+4096, 1<<63-1-size) }
