package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

type driver struct {
	client    atomic.Pointer[client] // replaced once the bucket's region is known
	transport *http.Transport        // nil if the caller's client is used

	url, bucket, prefix string
	encryption          types.ServerSideEncryption
	kmsKey              *string
	payer               types.RequestPayer
	forbiddenAsMissing  bool
	checksums           bool // an upload in one request carries a CRC-32
	suggestPaying       bool // a 403 may be for want of requester_pays

	matcher    matcher
	redirected atomic.Bool // reads have met a redirect, which only the SDK's path follows
}

// A client talks to the bucket in one region.
type client struct {
	*s3.Client
	direct *directReader // nil if reads go through the SDK
}

// Traits leaves out conditional deletes, whose condition MinIO and others ignore.
func (d *driver) Traits() blobstore.Traits {
	return blobstore.Traits{URL: d.url, Remote: true, SuffixReads: true, ConditionalWrites: true}
}

func (d *driver) name(key string) *string { return aws.String(d.prefix + key) }

func (d *driver) Read(ctx context.Context, key string, r blobstore.Range) (object blobstore.Object, err error) {
	input := &s3.GetObjectInput{Bucket: &d.bucket, Key: d.name(key), RequestPayer: d.payer}
	if r.Length > 0 {
		input.Range = aws.String(wire.RangeHeader(r.Offset, r.Length))
	}
	var out *s3.GetObjectOutput
	err = d.call(ctx, func(c *client) (err error) {
		out, err = d.get(ctx, c, input)
		return err
	})
	if err != nil {
		return object, d.readError(err)
	}
	length := int64(-1)
	if out.ContentLength != nil {
		length = *out.ContentLength
	}
	if object.Offset, object.Size, err = wire.Extent(aws.ToString(out.ContentRange), length); err != nil {
		return object, errors.Join(err, out.Body.Close())
	}
	object.Version, object.Tag = wire.Version(aws.ToString(out.ETag)), out.Metadata[wire.TagName]
	object.Modified, object.Body = aws.ToTime(out.LastModified), out.Body
	object.ContentEncoding = aws.ToString(out.ContentEncoding)
	return object, nil
}

func (d *driver) get(ctx context.Context, c *client, input *s3.GetObjectInput) (out *s3.GetObjectOutput, err error) {
	if c.direct != nil && !d.redirected.Load() {
		err = withRenewal(ctx, c.direct.credentials, func() (err error) {
			out, err = c.direct.get(ctx, input)
			return err
		})
		if err == nil || !parse(err).isDetour(c.direct.region) {
			return out, err
		}
		d.redirected.Store(true)
	}
	return c.GetObject(ctx, input)
}

// Stat reads one byte, because the answer to HEAD does not say what it is that is missing.
func (d *driver) Stat(ctx context.Context, key string) (blobstore.Object, error) {
	object, err := d.Read(ctx, key, blobstore.Range{Length: 1})
	if errors.Is(err, gozarr.ErrBounds) {
		object, err = d.Read(ctx, key, blobstore.Range{}) // It is empty.
	}
	if err != nil {
		return object, err
	}
	body := object.Body
	defer body.Close()
	object.Body = nil
	if object.Size >= 0 {
		_, _ = io.CopyN(io.Discard, body, 2) // The connection is kept only if its body is read.
	} else if object.Size, err = io.Copy(io.Discard, body); err != nil {
		return object, wire.Network(err)
	}
	return object, nil
}

func (d *driver) Close() error {
	if d.transport != nil {
		d.transport.CloseIdleConnections()
	}
	return nil
}
