package blobstore

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"reflect"
	"strings"
	"sync"

	"gocloud.dev/blob"
	"gocloud.dev/gcerrors"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// FromBucket returns a store over a gocloud bucket. The caller still owns the bucket, and
// closes it after the store.
//
// An S3, GCS or Azure bucket keeps every promise of this package, and is refused unless that
// cloud's package is imported. So does a memblob bucket, as long as it is written only through
// stores. Any other driver, fileblob too, gives only its own atomicity, and [Store.Update]
// needs [WithSingleWriter] there.
func FromBucket(b *blob.Bucket, opts ...Option) (*Store, error) {
	if b == nil {
		return nil, fmt.Errorf("%w: the bucket is nil", gozarr.ErrInvalid)
	}
	c := newConfig(opts)
	var d Driver
	var err error
	providers.Range(func(_, p any) bool {
		if upgrade := p.(Provider).Upgrade; upgrade != nil {
			d, err = upgrade(b, c.settings())
		}
		return d == nil && err == nil
	})
	if d == nil && err == nil {
		d, err = newBucketDriver(b)
	}
	if err != nil {
		return nil, fmt.Errorf("open bucket: %w", err)
	}
	return newDriven(d, c), nil
}

// bucketDriver uses only gocloud's portable calls.
type bucketDriver struct {
	bucket *blob.Bucket
	kind   string // the package of the gocloud driver
	url    url.URL
}

func newBucketDriver(b *blob.Bucket) (Driver, error) {
	found, err := identifyBucket(reflect.ValueOf(b).Elem())
	if err != nil {
		return nil, err
	}
	d := &bucketDriver{bucket: b, kind: found.kind}
	for _, c := range clouds {
		if c.gocloudPackage == d.kind {
			return nil, c.notImported()
		}
	}
	d.url = url.URL{Scheme: d.kind, Host: fmt.Sprintf("%x", found.address), Path: strings.TrimSuffix(path.Join("/", found.prefix), "/")}
	if d.kind == "memblob" {
		return memblobDriver{d}, nil
	}
	return d, nil
}

func (d *bucketDriver) Traits() Traits {
	return Traits{URL: d.url.String(), Remote: d.kind != "fileblob" && d.kind != "memblob"}
}

func bucketError(err error) error {
	switch gcerrors.Code(err) {
	case gcerrors.OK:
		return nil
	case gcerrors.NotFound:
		return gozarr.ErrNotFound
	case gcerrors.Unimplemented:
		return fmt.Errorf("%w: %w", gozarr.ErrUnsupported, wire.Redact(err))
	case gcerrors.ResourceExhausted, gcerrors.Internal: // The first may be a full disk, so it is not taken for throttling.
		return &TransientError{Err: wire.Redact(err)}
	}
	return wire.Network(err)
}

func (d *bucketDriver) Read(ctx context.Context, key string, r Range) (Object, error) {
	reader, err := d.bucket.NewRangeReader(ctx, key, r.Offset, cmp.Or(r.Length, -1), nil)
	if err != nil {
		return Object{}, bucketError(err)
	}
	return Object{Info: Info{Size: reader.Size()}, Modified: reader.ModTime(), Offset: r.Offset, Body: reader}, nil
}

func (d *bucketDriver) Stat(ctx context.Context, key string) (Object, error) {
	attributes, err := d.bucket.Attributes(ctx, key)
	if err != nil {
		return Object{}, bucketError(err)
	}
	return Object{Info: Info{Size: attributes.Size}, Modified: attributes.ModTime}, nil
}

// Write avoids WriteAll, which on fileblob publishes what a failed write left.
func (d *bucketDriver) Write(ctx context.Context, key string, data []byte, opts WriteOptions) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	w, err := d.bucket.NewWriter(ctx, key, &blob.WriterOptions{ContentType: "application/octet-stream", IfNotExist: opts.IfAbsent})
	if err != nil {
		return bucketError(err)
	}
	if _, err := w.Write(data); err != nil {
		abort()
		_ = w.Close()
		return bucketError(err)
	}
	err = w.Close()
	if opts.IfAbsent && gcerrors.Code(err) == gcerrors.FailedPrecondition {
		return gozarr.ErrConflict
	}
	if gcerrors.Code(err) == gcerrors.NotFound {
		return wire.Redact(err) // It is not the key that is missing.
	}
	return bucketError(err)
}

func (d *bucketDriver) Delete(ctx context.Context, key, _ string) error {
	return bucketError(d.bucket.Delete(ctx, key))
}

func (d *bucketDriver) List(ctx context.Context, opts ListOptions) ([]Entry, string, error) {
	listing := &blob.ListOptions{Prefix: opts.Prefix}
	if opts.Shallow {
		listing.Delimiter = "/"
	}
	token := blob.FirstPageToken
	if opts.Token != "" {
		token = []byte(opts.Token)
	}
	for size := 1000; ; size *= 16 {
		objects, next, err := d.bucket.ListPage(ctx, token, size, listing)
		if gcerrors.Code(err) == gcerrors.NotFound {
			return nil, "", wire.Redact(err)
		}
		if err != nil {
			return nil, "", bucketError(err)
		}
		// fileblob loses keys between pages, and it and memblob start afresh for each one.
		if len(next) > 0 && !d.Traits().Remote {
			continue
		}
		page := make([]Entry, len(objects))
		for i, o := range objects {
			page[i] = Entry{Key: o.Key, Size: o.Size, Dir: o.IsDir}
		}
		return page, string(next), nil
	}
}

func (d *bucketDriver) Close() error { return nil }

// memblobDriver adds versions and compare-and-swap. All of a memblob's writers are in this
// process, so a lock is enough; it is shared because many stores may wrap one bucket.
type memblobDriver struct{ *bucketDriver }

var memblobLock sync.RWMutex

func (d memblobDriver) Traits() Traits {
	return Traits{URL: d.url.String(), ConditionalWrites: true, ConditionalDeletes: true, UniqueVersions: true}
}

func (d memblobDriver) describe(ctx context.Context, key string) (Object, error) {
	attributes, err := d.bucket.Attributes(ctx, key)
	if err != nil {
		return Object{}, bucketError(err)
	}
	// The entity tag is a time and a size. The hash tells apart two writes in one clock tick.
	return Object{Info: Info{Size: attributes.Size, Version: fmt.Sprintf("%s%x", attributes.ETag, attributes.MD5)}}, nil
}

func (d memblobDriver) Stat(ctx context.Context, key string) (Object, error) {
	return d.describe(ctx, key)
}

func (d memblobDriver) Read(ctx context.Context, key string, r Range) (Object, error) {
	memblobLock.RLock()
	defer memblobLock.RUnlock()
	described, err := d.describe(ctx, key)
	if err != nil {
		return Object{}, err
	}
	object, err := d.bucketDriver.Read(ctx, key, r)
	object.Version = described.Version
	return object, err
}

// change runs apply if the object has the given version, or if none is given.
func (d memblobDriver) change(ctx context.Context, key, version string, apply func() error) error {
	memblobLock.Lock()
	defer memblobLock.Unlock()
	if version != "" {
		object, err := d.describe(ctx, key)
		if err != nil && err != gozarr.ErrNotFound {
			return err
		}
		if object.Version != version {
			return gozarr.ErrConflict
		}
	}
	return apply()
}

func (d memblobDriver) Write(ctx context.Context, key string, data []byte, opts WriteOptions) error {
	return d.change(ctx, key, opts.IfVersion, func() error { return d.bucketDriver.Write(ctx, key, data, opts) })
}

func (d memblobDriver) Delete(ctx context.Context, key, ifVersion string) error {
	return d.change(ctx, key, ifVersion, func() error { return d.bucketDriver.Delete(ctx, key, "") })
}
