package s3

import (
	"context"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

const (
	contentType = "application/octet-stream"
	// maxPut is the most that S3 takes in one request.
	maxPut = 5 << 30
)

func (d *driver) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	input := d.putInput(key)
	if opts.Tag != "" {
		input.Metadata = map[string]string{wire.TagName: opts.Tag}
	}
	if opts.IfAbsent {
		input.IfNoneMatch = aws.String("*")
	} else if opts.IfVersion != "" {
		return d.writeIfVersion(ctx, key, opts.IfVersion, func(ifMatch string) error {
			input.IfMatch = &ifMatch
			_, err := d.put(ctx, input, data)
			return d.writeError(err)
		})
	}
	_, err := d.put(ctx, input, data)
	return d.writeError(err)
}

func (d *driver) putInput(key string) s3.PutObjectInput {
	return s3.PutObjectInput{
		Bucket: &d.bucket, Key: d.name(key), ContentType: aws.String(contentType),
		ServerSideEncryption: d.encryption, SSEKMSKeyId: d.kmsKey,
	}
}

// put uploads an object. It returns the ETag of one that took a single request.
func (d *driver) put(ctx context.Context, input s3.PutObjectInput, data []byte) (etag string, err error) {
	limit := wire.LargeUpload
	// Some servers ignore the condition of an upload in parts.
	if input.IfMatch != nil || input.IfNoneMatch != nil {
		limit = maxPut
	}
	err = d.call(ctx, func(c *client) error {
		if len(data) > limit {
			return putInParts(ctx, c.Client, &input, data)
		}
		if d.checksums {
			input.ChecksumCRC32 = checksumCRC32(data)
		}
		payload := wire.Lend(data)
		defer payload.Revoke()
		input.Body, input.ContentLength = payload, aws.Int64(int64(len(data)))
		out, err := c.PutObject(ctx, &input)
		if err == nil {
			etag = aws.ToString(out.ETag)
		}
		return err
	})
	return etag, err
}

// cleanupContext gives a little time to tidy up, even after ctx has ended.
func cleanupContext(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
}

// putInParts sends the caller's bytes without the copy that the SDK's uploader makes, and
// leaves no parts behind when it is cancelled.
func putInParts(ctx context.Context, c *s3.Client, in *s3.PutObjectInput, data []byte) (err error) {
	var algorithm types.ChecksumAlgorithm
	if isDirectoryBucket(*in.Bucket) {
		algorithm = types.ChecksumAlgorithmCrc32
	}
	upload, err := c.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{
		Bucket: in.Bucket, Key: in.Key, ContentType: in.ContentType, Metadata: in.Metadata,
		ServerSideEncryption: in.ServerSideEncryption, SSEKMSKeyId: in.SSEKMSKeyId, ChecksumAlgorithm: algorithm,
	})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			ctx, cancel := cleanupContext(ctx)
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
		var checksum *string
		if algorithm != "" {
			checksum = checksumCRC32(parts[i])
		}
		out, err := c.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: in.Bucket, Key: in.Key, UploadId: upload.UploadId, PartNumber: number,
			Body: part, ContentLength: aws.Int64(int64(len(parts[i]))), ChecksumCRC32: checksum,
		}, withContentMD5(*in.Bucket))
		if err == nil {
			done[i] = types.CompletedPart{ETag: out.ETag, PartNumber: number, ChecksumCRC32: checksum}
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

func (d *driver) Delete(ctx context.Context, key, _ string) error {
	return d.writeError(d.call(ctx, func(c *client) error {
		_, err := c.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &d.bucket, Key: d.name(key)})
		return err
	}))
}

func (d *driver) DeleteMany(ctx context.Context, keys []string) error {
	objects := make([]types.ObjectIdentifier, len(keys))
	for i, key := range keys {
		objects[i].Key = d.name(key)
		if !fitsXML(*objects[i].Key) {
			return gozarr.ErrUnsupported // The SDK would name another key, which the server reports as deleted.
		}
	}
	input := &s3.DeleteObjectsInput{Bucket: &d.bucket, Delete: &types.Delete{Objects: objects, Quiet: aws.Bool(true)}}
	var out *s3.DeleteObjectsOutput
	err := d.call(ctx, func(c *client) (err error) {
		out, err = c.DeleteObjects(ctx, input, withContentMD5(d.bucket))
		return err
	})
	if err != nil {
		return d.explain(err)
	}
	var left wire.Undeleted
	for _, e := range out.Errors {
		err := fmt.Errorf("%q: %s: %s", aws.ToString(e.Key), aws.ToString(e.Code), aws.ToString(e.Message))
		switch aws.ToString(e.Code) {
		case "NoSuchKey":
		case "InternalError", "SlowDown", "ServiceUnavailable":
			left.Add(strings.TrimPrefix(aws.ToString(e.Key), d.prefix), err, aws.ToString(e.Code) != "InternalError")
		default:
			return err
		}
	}
	return left.Outcome()
}

// fitsXML reports whether XML 1.0 can hold every character of a key.
func fitsXML(key string) bool {
	return utf8.ValidString(key) && !strings.ContainsFunc(key, func(r rune) bool {
		return r < ' ' && r != '\t' && r != '\n' && r != '\r' || r == 0xFFFE || r == 0xFFFF
	})
}
