package gcs

import (
	"cmp"
	"context"
	"errors"
	"hash/crc32"
	"time"

	"cloud.google.com/go/storage"
	"github.com/googleapis/gax-go/v2"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// upload sends an object in one request, with no buffer, or if chunkSize is set in parts.
func upload(ctx context.Context, object *storage.ObjectHandle, data []byte, tag string, chunkSize int) error {
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	w := object.NewWriter(ctx)
	w.ChunkSize, w.ContentType = chunkSize, "application/octet-stream"
	w.ChunkRetryDeadline = 24 * time.Hour // It is the store that gives up.
	w.CRC32C, w.SendCRC32C = crc32.Checksum(data, crc32.MakeTable(crc32.Castagnoli)), true
	if tag != "" {
		w.Metadata = map[string]string{wire.TagName: tag}
	}
	// A failed Write only echoes the request's failure, which Close gives.
	_, writeErr := w.Write(data)
	return cmp.Or(w.Close(), writeErr)
}

// uploadInParts makes a resumable upload, inside which sending a part again cannot apply the
// write twice. The store paces the repeats: the SDK alone would try to start the upload for ever.
func uploadInParts(ctx context.Context, object *storage.ObjectHandle, data []byte, tag string) error {
	again := wire.Retrier(ctx)
	var doubt bool // an attempt at the present part, which may be the last, got no clear answer
	object = object.Retryer(
		storage.WithPolicy(storage.RetryAlways),
		storage.WithBackoff(gax.Backoff{Initial: time.Millisecond, Max: time.Millisecond}),
		storage.WithErrorFunc(func(err error) bool {
			if err == nil {
				again, doubt = wire.Retrier(ctx), false
				return false
			}
			failure, ok := errors.AsType[*wire.Transient](classify(err))
			doubt = doubt || ok && !failure.NotApplied
			return ok && again(failure)
		}),
	)
	err := withFreshToken(func() error {
		err := upload(ctx, object, data, tag, wire.PartSize)
		if err == nil || !doubt {
			return err
		}
		if err = classify(err); errors.Is(err, gozarr.ErrConflict) {
			return err
		}
		if failure, ok := errors.AsType[*wire.Transient](err); ok {
			failure.NotApplied = false
			return failure
		}
		return &wire.Transient{Err: err}
	})
	return classify(err)
}
