package s3

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

const (
	contentType = "application/octet-stream"
	// maxPut is the most that S3 takes in one request.
	maxPut = 5 << 30
)

func (d *driver) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	input := s3.PutObjectInput{
		Bucket: &d.bucket, Key: d.name(key), ContentType: aws.String(contentType), ContentLength: aws.Int64(int64(len(data))),
		ServerSideEncryption: d.encryption, SSEKMSKeyId: d.kmsKey,
	}
	if opts.Tag != "" {
		input.Metadata = map[string]string{wire.TagName: opts.Tag}
	}
	limit := wire.LargeUpload
	// Some servers ignore the condition of an upload in parts.
	if opts.IfAbsent {
		input.IfNoneMatch, limit = aws.String("*"), maxPut
	} else if opts.IfVersion != "" {
		input.IfMatch, limit = &opts.IfVersion, maxPut
	}
	return writeError(d.call(ctx, func(c *client) error {
		if len(data) > limit {
			return putInParts(ctx, c.Client, &input, data)
		}
		payload := wire.Lend(data)
		defer payload.Revoke()
		input.Body = payload
		_, err := c.PutObject(ctx, &input)
		return err
	}))
}

// putInParts sends the caller's bytes without the copy that the SDK's uploader makes, and
// leaves no parts behind when it is cancelled.
func putInParts(ctx context.Context, c *s3.Client, in *s3.PutObjectInput, data []byte) (err error) {
	withoutChecksums := func(o *s3.Options) { o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired }
	upload, err := c.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: in.Bucket, Key: in.Key, ContentType: in.ContentType, Metadata: in.Metadata,
		ServerSideEncryption: in.ServerSideEncryption, SSEKMSKeyId: in.SSEKMSKeyId,
	}, withoutChecksums)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
			defer cancel()
			_ = wire.WhileRefused(ctx, classify, func() error {
				_, err := c.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: in.Bucket, Key: in.Key, UploadId: upload.UploadId})
				return err
			})
		}
	}()
	parts := wire.Parts(data)
	done := make([]types.CompletedPart, len(parts))
	err = wire.SendParts(ctx, parts, classify, func(ctx context.Context, i int, part *wire.Payload) error {
		number := aws.Int32(int32(i + 1))
		out, err := c.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: in.Bucket, Key: in.Key, UploadId: upload.UploadId, PartNumber: number,
			Body: part, ContentLength: aws.Int64(int64(len(parts[i]))),
		}, withoutChecksums, withContentMD5)
		if err == nil {
			done[i] = types.CompletedPart{ETag: out.ETag, PartNumber: number}
		}
		return err
	})
	if err != nil {
		return err
	}
	return wire.WhileRefused(ctx, classify, func() error {
		_, err := c.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
			Bucket: in.Bucket, Key: in.Key, UploadId: upload.UploadId, IfMatch: in.IfMatch, IfNoneMatch: in.IfNoneMatch,
			MultipartUpload: &types.CompletedMultipartUpload{Parts: done},
		})
		return err
	})
}

// withContentMD5 sends the one checksum that every server knows.
func withContentMD5(o *s3.Options) {
	o.APIOptions = append(o.APIOptions, smithyhttp.AddContentChecksumMiddleware)
}

func (d *driver) Delete(ctx context.Context, key, _ string) error {
	return writeError(d.call(ctx, func(c *client) error {
		_, err := c.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &d.bucket, Key: d.name(key)})
		return err
	}))
}

func (d *driver) DeleteMany(ctx context.Context, keys []string) error {
	objects := make([]types.ObjectIdentifier, len(keys))
	for i, key := range keys {
		objects[i].Key = d.name(key)
	}
	input := &s3.DeleteObjectsInput{Bucket: &d.bucket, Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)}}
	var out *s3.DeleteObjectsOutput
	err := d.call(ctx, func(c *client) (err error) {
		out, err = c.DeleteObjects(ctx, input, withContentMD5)
		return err
	})
	if err != nil {
		return classify(err)
	}
	var left wire.Undeleted
	var throttled bool
	for _, e := range out.Errors {
		err := fmt.Errorf("%q: %s: %s", aws.ToString(e.Key), aws.ToString(e.Code), aws.ToString(e.Message))
		switch aws.ToString(e.Code) {
		case "NoSuchKey":
		case "InternalError", "SlowDown", "ServiceUnavailable":
			left.Keys, left.Err = append(left.Keys, strings.TrimPrefix(aws.ToString(e.Key), d.prefix)), err
			throttled = throttled || aws.ToString(e.Code) != "InternalError"
		default:
			return err
		}
	}
	if left.Err != nil {
		return &wire.Transient{Err: &left, Throttled: throttled}
	}
	return nil
}
