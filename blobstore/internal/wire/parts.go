package wire

import (
	"context"

	"golang.org/x/sync/errgroup"
)

const (
	// LargeUpload is the size above which an object is sent in parts.
	LargeUpload = 64 << 20
	// PartSize is the least size of a part.
	PartSize = 16 << 20
	// PartAttempts is how often one part may fail before the whole upload counts as failed.
	PartAttempts = 6

	maxParts      = 10_000 // S3's limit, the lowest
	partsInFlight = 4
)

// Parts cuts a large object up for upload.
func Parts(data []byte) (parts [][]byte) {
	size := max(PartSize, (len(data)+maxParts-1)/maxParts)
	for ; len(data) > size; data = data[size:] {
		parts = append(parts, data[:size])
	}
	return append(parts, data)
}

// SendParts sends a few parts at a time. A part is repeated by itself, or one failure among
// thousands would cost them all. The error is as send gave it.
func SendParts(ctx context.Context, parts [][]byte, classify func(error) error, send func(ctx context.Context, i int, part *Payload) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(partsInFlight)
	for i, part := range parts {
		group.Go(func() error {
			for again := Retrier(ctx); ; {
				payload := Lend(part)
				err := send(ctx, i, payload)
				payload.Revoke()
				if err == nil || !again(classify(err)) {
					return err
				}
			}
		})
	}
	return group.Wait()
}
