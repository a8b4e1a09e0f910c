package blobstore

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
	"github.com/gozarr/gozarr/internal/wording"
)

// httpDriver reads from a web server. It uses only GET, which is all that a signed URL allows.
type httpDriver struct {
	base               url.URL // with the user and the query, which go with every request
	slashed            slashedParts
	client             *http.Client
	unredirected       *http.Client // for references, whose redirects go through the guard
	ownsClient         bool
	forbiddenAsMissing bool
}

func newHTTPDriver(base url.URL, c config) *httpDriver {
	d := &httpDriver{base: base, slashed: c.slashed, client: c.httpClient, forbiddenAsMissing: c.forbiddenAsMissing}
	if d.client == nil {
		d.client, d.ownsClient = &http.Client{Transport: wire.NewTransport(c.maxRequests)}, true
	}
	d.client = wire.WithSafeRedirects(*d.client)
	d.unredirected = new(*d.client)
	d.unredirected.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return d
}

func (d *httpDriver) Traits() Traits {
	return Traits{URL: d.base.Scheme + "://" + d.base.Host, Remote: true, SuffixReads: true}
}

func (d *httpDriver) Read(ctx context.Context, key string, r Range) (Object, error) {
	u := d.base
	u.Path = "/" + key
	d.slashed.restore(&u)
	// S3 and some other servers read a bare plus in a path as a space.
	u.RawPath = strings.ReplaceAll(u.EscapedPath(), "+", "%2B")
	client, reference := d.client, webReferenceIn(ctx)
	if reference != nil {
		client = d.unredirected
		reference.apply(&u)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return Object{}, wire.Redact(err)
	}
	req.Header.Set("Accept-Encoding", "identity")
	coding := contentcoding.From(ctx)
	if coding != nil && coding.OwnLayers > 0 {
		req.Header.Set("Accept-Encoding", "gzip") // GCS would otherwise take the codec's gzip off a marked chunk.
	}
	if r.Length > 0 {
		req.Header.Set("Range", wire.RangeHeader(r.Offset, r.Length))
	}
	resp, err := client.Do(req)
	if err != nil {
		return Object{}, wire.Network(err)
	}
	if reference != nil && resp.StatusCode/100 == 3 {
		return reference.follow(ctx, resp, r)
	}
	if resp.StatusCode != http.StatusOK && resp.StatusCode != http.StatusPartialContent {
		return Object{}, d.refusal(resp, r)
	}
	object, err := describeResponse(resp, coding != nil)
	if err == nil && r.Length == 0 && object.Size < 0 && resp.Header.Get("Content-Range") != "" {
		err = errors.New("the server sent part of the object, though all of it was requested")
	}
	if err != nil {
		_ = resp.Body.Close()
	}
	if err == errEncodedRange && r.Length > 0 {
		return d.Read(ctx, key, Range{})
	}
	return object, err
}

var errEncodedRange = errors.New("the server sent a range of the compressed form of the object")

// describeResponse inflates a body that is marked as gzip, unless it is wanted asStored: by a
// reader that can tell an uploader's gzip from a codec's.
func describeResponse(resp *http.Response, asStored bool) (object Object, err error) {
	contentRange := resp.Header.Get("Content-Range")
	if contentRange == "" && resp.StatusCode == http.StatusPartialContent {
		return object, errors.New("the server sent part of the object without a Content-Range")
	}
	if object.Offset, object.Size, err = wire.Extent(contentRange, resp.ContentLength); err != nil {
		return object, err
	}
	object.Version, object.Body = wire.Version(resp.Header.Get("ETag")), resp.Body
	object.Modified, _ = http.ParseTime(resp.Header.Get("Last-Modified"))
	switch coding := contentcoding.Of(resp.Header.Get("Content-Encoding")); {
	case coding == "":
	case coding != contentcoding.Gzip:
		return object, fmt.Errorf("%w: Content-Encoding %q", gozarr.ErrUnsupported, coding)
	case asStored:
		object.ContentEncoding = coding
	case contentRange != "":
		return object, errEncodedRange
	default:
		object.Size, object.Body = -1, &inflatingBody{packed: resp.Body}
	}
	return object, nil
}

// refusal closes a response that holds no object, and returns its error.
func (d *httpDriver) refusal(resp *http.Response, r Range) error {
	defer resp.Body.Close()
	// Reading the body lets the connection be used again. It is never shown: it may echo secrets.
	text, readErr := io.ReadAll(io.LimitReader(resp.Body, 16<<10))
	hasCode := func(code string) bool { return bytes.Contains(text, []byte("<Code>"+code+"</Code>")) }
	switch status := resp.StatusCode; {
	case status == http.StatusNotFound && (hasCode("NoSuchBucket") || hasCode("ContainerNotFound") || hasCode("ResourceNotFound")):
		return wire.Status(status, resp.Header, "the bucket does not exist, or is private")
	case status == http.StatusNotFound && readErr != nil:
		return wire.Network(readErr)
	case status == http.StatusNotFound:
		return gozarr.ErrNotFound
	// An object store that names a fault in the credentials says nothing about the key.
	case status == http.StatusForbidden && bytes.Contains(text, []byte("<Code>")) && (!hasCode("AccessDenied") || bytes.Contains(text, []byte("expired"))):
		return wire.Status(status, resp.Header, "the credentials or the signature were refused, or have expired")
	case status == http.StatusForbidden:
		return wire.Forbidden(wire.Status(status, resp.Header, ""), d.forbiddenAsMissing, wording.ForbiddenAsMissing)
	case r.Offset < 0 && (status == http.StatusBadRequest || status == http.StatusNotImplemented):
		return gozarr.ErrBounds // The server takes no suffix; the store asks for the size instead.
	case status/100 == 2:
		return fmt.Errorf("the server answered %d, with no object", status)
	}
	return wire.Status(resp.StatusCode, resp.Header, "")
}

func (d *httpDriver) Stat(ctx context.Context, key string) (Object, error) {
	object, err := d.Read(ctx, key, Range{Length: 1})
	if err == nil && object.Size >= 0 {
		_, _ = io.CopyN(io.Discard, object.Body, 2)
		return withoutBody(object), nil
	}
	if err == nil {
		_ = object.Body.Close()
	} else if !errors.Is(err, gozarr.ErrBounds) {
		return Object{}, err
	}
	// The object is empty, or the server keeps its size to itself.
	if object, err = d.Read(ctx, key, Range{}); err != nil {
		return Object{}, err
	}
	if object.Size < 0 {
		object.Size, err = io.Copy(io.Discard, object.Body)
	}
	if err == nil {
		return withoutBody(object), nil
	}
	inflating, marked := object.Body.(*inflatingBody)
	onlyMarked := marked && inflating.arrives()
	if _ = object.Body.Close(); onlyMarked {
		return d.Stat(new(contentcoding.Request).In(ctx), key)
	}
	return Object{}, wire.Network(err)
}

func withoutBody(object Object) Object {
	_ = object.Body.Close()
	object.Body = nil
	return object
}

func (d *httpDriver) Close() error {
	if d.ownsClient {
		d.client.CloseIdleConnections()
	}
	return nil
}

// inflatingBody undoes Content-Encoding: gzip, which object stores send even unasked.
type inflatingBody struct {
	packed io.ReadCloser
	plain  *gzip.Reader
}

func (b *inflatingBody) Read(p []byte) (n int, err error) {
	if b.plain == nil {
		if b.plain, err = gzip.NewReader(b.packed); err != nil {
			return 0, err
		}
	}
	return b.plain.Read(p)
}

// arrives reads the rest of the response, and reports whether it is complete. If so, a failure to
// inflate it was not the network's.
func (b *inflatingBody) arrives() bool {
	_, err := io.Copy(io.Discard, b.packed)
	return err == nil
}

func (b *inflatingBody) Close() error { return b.packed.Close() }
