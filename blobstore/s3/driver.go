package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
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
	forbiddenAsMissing  bool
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
	input := &s3.GetObjectInput{Bucket: &d.bucket, Key: d.name(key)}
	if r.Length > 0 {
		input.Range = aws.String(wire.RangeHeader(r.Offset, r.Length))
	}
	var out *s3.GetObjectOutput
	err = d.call(ctx, func(c *client) (err error) {
		if c.direct != nil {
			out, err = c.direct.get(ctx, input)
		} else {
			out, err = c.GetObject(ctx, input)
		}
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
	return object, nil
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

func (d *driver) List(ctx context.Context, opts blobstore.ListOptions) (page []blobstore.Entry, next string, err error) {
	input := &s3.ListObjectsV2Input{Bucket: &d.bucket, Prefix: d.name(opts.Prefix)}
	if opts.Shallow {
		input.Delimiter = aws.String("/")
	}
	if opts.Token != "" {
		input.ContinuationToken = &opts.Token
	}
	var out *s3.ListObjectsV2Output
	err = d.call(ctx, func(c *client) (err error) {
		out, err = c.ListObjectsV2(ctx, input)
		return err
	})
	if err != nil {
		return nil, "", classify(err)
	}
	for _, o := range out.Contents {
		page = append(page, blobstore.Entry{Key: strings.TrimPrefix(aws.ToString(o.Key), d.prefix), Size: aws.ToInt64(o.Size)})
	}
	for _, p := range out.CommonPrefixes {
		page = append(page, blobstore.Entry{Key: strings.TrimPrefix(aws.ToString(p.Prefix), d.prefix), Dir: true})
	}
	// The SDK takes an empty or foreign body for an empty listing.
	if out.IsTruncated == nil && out.Name == nil {
		return nil, "", &wire.Transient{Err: errors.New("the response is not a listing")}
	}
	if !aws.ToBool(out.IsTruncated) {
		return page, "", nil
	}
	if next = aws.ToString(out.NextContinuationToken); next == "" {
		return nil, "", fmt.Errorf("%w: the server cut the listing short and gave no token to go on with", gozarr.ErrUnsupported)
	}
	return page, next, nil
}

func (d *driver) Close() error {
	if d.transport != nil {
		d.transport.CloseIdleConnections()
	}
	return nil
}
