package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// body counts a response's bytes and reports progress. A failure in mid-stream is transient.
type body struct {
	io.Reader
	progress func()
	*counters
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.bytesRead.Add(int64(n))
	b.progress()
	if err != nil && err != io.EOF {
		err = &TransientError{Err: fmt.Errorf("the response was cut short: %w", wire.Redact(err))}
	}
	return n, err
}

// fill is io.ReadFull, except that it keeps an error that comes with the last bytes, as a
// failed checksum may. A clean but early end gives io.EOF.
func (b *body) fill(p []byte) error {
	for len(p) > 0 {
		n, err := b.Read(p)
		if p = p[n:]; err != nil && (err != io.EOF || len(p) > 0) {
			return err
		}
	}
	return nil
}

// finish reads to the end of a whole object, which is where checksums are verified.
func (b *body) finish() error {
	switch err := b.fill(make([]byte, 1)); err {
	case nil:
		return errWrongLength
	case io.EOF:
		return nil
	default:
		return err
	}
}

var errWrongLength = &TransientError{Err: errors.New("the response is not as long as it said")}

// read sends a read until consume has taken a response.
func (d *driven) read(ctx context.Context, key string, r Range, consume func(Object, *body) error) error {
	return d.send(ctx, &d.reads, 0, func(ctx context.Context, progress func()) error {
		object, err := d.driver.Read(ctx, key, r)
		if err != nil {
			return err
		}
		defer object.Body.Close()
		progress()
		if err = consume(object, &body{Reader: object.Body, progress: progress, counters: d.counters}); err == io.EOF {
			return errWrongLength
		}
		return err
	})
}

func (d *driven) get(ctx context.Context, key string, limit int64, alloc func(int) []byte) ([]byte, error) {
	data, _, err := d.getObject(ctx, key, limit, alloc)
	return data, err
}

func (d *driven) getObject(ctx context.Context, key string, limit int64, alloc func(int) []byte) (data []byte, found Object, err error) {
	err = d.read(ctx, key, Range{}, func(object Object, b *body) (err error) {
		if found = object; object.Offset != 0 {
			return fmt.Errorf("the response starts at byte %d, though the whole object was requested", object.Offset)
		}
		if object.Size > limit {
			return tooLarge(object.Size, limit)
		}
		if object.Size < 0 {
			all, err := io.ReadAll(io.LimitReader(b, min(limit, math.MaxInt64-1)+1))
			if err != nil {
				return err
			}
			if int64(len(all)) > limit {
				return fmt.Errorf("%w: the object is longer than the limit of %d bytes", gozarr.ErrTooLarge, limit)
			}
			data = alloc(len(all))
			copy(data, all)
			return nil
		}
		var head []byte
		if data == nil || int64(len(data)) != object.Size {
			if head, err = d.earnest(b, object.Size); err != nil {
				return err
			}
			data = alloc(int(object.Size))
		}
		if err := b.fill(data[copy(data, head):]); err != nil {
			return err
		}
		return b.finish()
	})
	if err != nil {
		return nil, Object{}, err
	}
	return data, found, nil
}

// trustedSize is the largest buffer that is made on the word of a server or an archive.
const trustedSize = 64 << 20

// earnest reads the first sixteenth of a large object, so that the buffer for all of it is
// in proportion to bytes that have really come. That costs one more copy of those bytes.
func (d *driven) earnest(b *body, size int64) ([]byte, error) {
	if size <= trustedSize || !d.traits.Remote {
		return nil, nil
	}
	head, err := io.ReadAll(io.LimitReader(b, size/16))
	if err == nil && int64(len(head)) < size/16 {
		err = errWrongLength
	}
	return head, err
}

func (d *driven) stat(ctx context.Context, key string) (Info, error) {
	object, err := d.statObject(ctx, key)
	return object.Info, err
}

func (d *driven) statObject(ctx context.Context, key string) (object Object, err error) {
	err = d.send(ctx, &d.lookups, 0, func(ctx context.Context, _ func()) (err error) {
		object, err = d.driver.Stat(ctx, key)
		return err
	})
	return object, err
}
