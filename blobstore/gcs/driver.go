package gcs

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"cloud.google.com/go/storage"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

type driver struct {
	bucket      *storage.BucketHandle
	prefix, url string
	close       func() error
	borrowed    bool // the client is the caller's

	// A bucket must be emptied before it is deleted, so once it has been seen, a 404 is about the key.
	bucketSeen atomic.Bool
	started    atomic.Bool
	checking   chan struct{} // held while the bucket is looked for
}

func newDriver(bucket *storage.BucketHandle, prefix, url string) *driver {
	return &driver{
		bucket: bucket.Retryer(storage.WithPolicy(storage.RetryNever)), prefix: prefix, url: url,
		close: func() error { return nil }, checking: make(chan struct{}, 1),
	}
}

// Traits leaves out conditional deletes, whose condition emulators ignore.
func (d *driver) Traits() blobstore.Traits {
	return blobstore.Traits{URL: d.url, Remote: true, SuffixReads: true, ConditionalWrites: true, UniqueVersions: true}
}

func (d *driver) object(key string) *storage.ObjectHandle { return d.bucket.Object(d.prefix + key) }

func version(generation int64) string {
	if generation <= 0 {
		return ""
	}
	return strconv.FormatInt(generation, 10)
}

func (d *driver) Read(ctx context.Context, key string, r blobstore.Range) (blobstore.Object, error) {
	var reader *storage.Reader
	var etag atomic.Value
	err := d.aboutKey(ctx, func() (err error) {
		reader, err = d.currentReader(context.WithValue(ctx, etagKey{}, &etag), key, r)
		return err
	})
	if err != nil {
		return blobstore.Object{}, err
	}
	object := blobstore.Object{
		Info:     blobstore.Info{Size: reader.Attrs.Size, Version: version(reader.Attrs.Generation)},
		Modified: reader.Attrs.LastModified, Offset: reader.Attrs.StartOffset, Body: reader,
	}
	object.ETag, _ = etag.Load().(string)
	if !reader.Attrs.Decompressed {
		object.CRC32C, object.ContentEncoding = reader.Attrs.CRC32C, reader.Attrs.ContentEncoding
	}
	for name, value := range reader.Metadata() {
		if strings.EqualFold(name, wire.TagName) {
			object.Tag = value
		}
	}
	return object, nil
}

func (d *driver) Stat(ctx context.Context, key string) (blobstore.Object, error) {
	var attrs *storage.ObjectAttrs
	err := d.aboutKey(ctx, func() (err error) {
		attrs, err = d.currentAttrs(ctx, key)
		return err
	})
	if err != nil {
		return blobstore.Object{}, err
	}
	info := blobstore.Info{Size: attrs.Size, Version: version(attrs.Generation)}
	// A lookup has an ETag of its own, which differs from that of a read. The latter is the MD5.
	return blobstore.Object{Info: info, Modified: attrs.Updated, ETag: hex.EncodeToString(attrs.MD5), Tag: attrs.Metadata[wire.TagName]}, nil
}

func (d *driver) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	object := d.object(key)
	if opts.IfAbsent {
		object = object.If(storage.Conditions{DoesNotExist: true})
	} else if opts.IfVersion != "" {
		generation, err := strconv.ParseInt(opts.IfVersion, 10, 64)
		if err != nil {
			return err
		}
		object = object.If(storage.Conditions{GenerationMatch: generation})
	}
	var err error
	if len(data) > wire.LargeUpload {
		err = uploadInParts(ctx, object, data, opts.Tag)
	} else {
		err = classify(withFreshToken(func() error { return upload(ctx, object, data, opts.Tag, 0) }))
	}
	if err == nil {
		d.bucketSeen.Store(true)
	}
	return err
}

func (d *driver) Delete(ctx context.Context, key, _ string) error {
	return d.aboutKey(ctx, func() error { return d.object(key).Delete(ctx) })
}

func (d *driver) List(ctx context.Context, opts blobstore.ListOptions) (page []blobstore.Entry, next string, err error) {
	err = withFreshToken(func() (err error) {
		page, next, err = d.listPage(ctx, opts)
		return err
	})
	return page, next, classify(err)
}

func (d *driver) listPage(ctx context.Context, opts blobstore.ListOptions) ([]blobstore.Entry, string, error) {
	query := &storage.Query{Prefix: d.prefix + opts.Prefix}
	if opts.Shallow {
		query.Delimiter = "/"
	}
	if err := query.SetAttrSelection([]string{"Name", "Size"}); err != nil {
		return nil, "", err
	}
	objects := d.bucket.Objects(ctx, query)
	paging := objects.PageInfo()
	paging.MaxSize, paging.Token = 1000, opts.Token
	var page []blobstore.Entry
	for len(page) == 0 || paging.Remaining() > 0 {
		o, err := objects.Next()
		if err == iterator.Done {
			break
		}
		if err != nil {
			return nil, "", err
		}
		page = append(page, blobstore.Entry{Key: strings.TrimPrefix(o.Name+o.Prefix, d.prefix), Size: o.Size, Dir: o.Prefix != ""})
	}
	d.bucketSeen.Store(true)
	return page, paging.Token, nil
}

func (d *driver) Close() error { return d.close() }

// aboutKey runs a request about one key. The SDK gives the same error for a missing key and
// a missing bucket, so the bucket is looked for too: beside the first request, to save a round trip.
func (d *driver) aboutKey(ctx context.Context, request func() error) error {
	if !d.bucketSeen.Load() && !d.started.Swap(true) {
		var lookup sync.WaitGroup
		lookup.Go(func() { _ = d.checkBucket(ctx) })
		defer lookup.Wait()
	}
	err := withFreshToken(request)
	if err == nil {
		d.bucketSeen.Store(true)
		return nil
	}
	if !errors.Is(err, storage.ErrObjectNotExist) {
		return classify(err)
	}
	if err := d.checkBucket(ctx); err != nil {
		return err
	}
	return gozarr.ErrNotFound
}

func (d *driver) checkBucket(ctx context.Context) error {
	select {
	case d.checking <- struct{}{}:
		defer func() { <-d.checking }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if d.bucketSeen.Load() {
		return nil
	}
	// Readers may seldom get a bucket's attributes, so list. A refusal also shows that it is there.
	objects := d.bucket.Objects(ctx, &storage.Query{Prefix: d.prefix})
	objects.PageInfo().MaxSize = 1
	if _, err := objects.Next(); err != nil && err != iterator.Done {
		if err = classify(err); !errors.Is(err, fs.ErrPermission) {
			return err
		}
	}
	d.bucketSeen.Store(true)
	return nil
}

var xmlCode = regexp.MustCompile(`<Code>(\w+)</Code>`)

// grpcStatuses serves buckets whose client speaks gRPC.
var grpcStatuses = map[codes.Code]int{
	codes.FailedPrecondition: http.StatusPreconditionFailed,
	codes.OutOfRange:         http.StatusRequestedRangeNotSatisfiable,
	codes.PermissionDenied:   http.StatusForbidden,
	codes.Unauthenticated:    http.StatusUnauthorized,
	codes.ResourceExhausted:  http.StatusTooManyRequests,
	codes.Internal:           http.StatusInternalServerError,
	codes.DeadlineExceeded:   http.StatusGatewayTimeout,
}

func hasStatus(err error, status int) bool {
	api, ok := errors.AsType[*googleapi.Error](err)
	return ok && api.Code == status
}

func classify(err error) error {
	if _, classified := errors.AsType[*wire.Transient](err); classified || err == nil {
		return err
	}
	if errors.Is(err, storage.ErrBucketNotExist) {
		return errors.New("the bucket does not exist")
	}
	if api, ok := errors.AsType[*googleapi.Error](err); ok {
		// The rest of a body may echo the request's credentials.
		detail := api.Message
		if code := xmlCode.FindStringSubmatch(api.Body); code != nil {
			detail = code[1]
		}
		return wire.Status(api.Code, api.Header, detail)
	}
	if tokenRefused(err) {
		return fmt.Errorf("%w: %w", fs.ErrPermission, wire.Redact(err))
	}
	// This is no sign of throttling, since gRPC also reports a refused connection so.
	if status.Code(err) == codes.Unavailable {
		return &wire.Transient{Err: wire.Redact(err)}
	}
	if s, ok := status.FromError(err); ok && grpcStatuses[s.Code()] != 0 {
		return wire.Status(grpcStatuses[s.Code()], nil, s.Message())
	}
	return wire.Network(err)
}
