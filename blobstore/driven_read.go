package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
)

// body counts a response's bytes and reports progress. A failure in mid-stream is transient.
type body struct {
	io.Reader
	*driven
	progress func()
	drop     context.CancelCauseFunc // if set, ends the request so that a hedge takes its place
	received atomic.Int64
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.Reader.Read(p)
	b.received.Add(int64(n))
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
	if b.hedging != nil {
		return b.fillWatched(p)
	}
	return b.fillPlainly(p)
}

func (b *body) fillPlainly(p []byte) error {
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
	switch err := b.fillPlainly(make([]byte, 1)); err {
	case nil:
		return errWrongLength
	case io.EOF:
		return nil
	default:
		return err
	}
}

var errWrongLength = &TransientError{Err: errors.New("the response is not as long as it said")}

// read sends a read until consume has taken a response. Calls of consume do not overlap.
func (d *driven) read(ctx context.Context, key string, r Range, consume func(Object, *body) error) error {
	return d.send(ctx, &d.reads, 0, func(ctx context.Context, progress func()) error {
		once := func(ctx context.Context, drop context.CancelCauseFunc) error {
			object, err := d.ask(ctx, &d.reads, func(ctx context.Context) (Object, error) { return d.driver.Read(ctx, key, r) })
			if err != nil {
				return err
			}
			defer object.Body.Close()
			progress()
			noteCoding(ctx, object)
			if err = consume(object, &body{Reader: object.Body, driven: d, progress: progress, drop: drop}); err == io.EOF {
				return errWrongLength
			}
			return err
		}
		if d.hedging == nil {
			return once(ctx, nil)
		}
		watched, drop := context.WithCancelCause(ctx)
		defer drop(nil)
		if err := once(watched, drop); err == nil || context.Cause(watched) != errSlowBody {
			return err
		}
		d.countHedge(&d.reads)
		return once(ctx, nil)
	})
}

func (d *driven) get(ctx context.Context, key string, limit int64, alloc func(int) []byte) ([]byte, error) {
	data, _, err := d.getObject(ctx, key, limit, alloc)
	return data, err
}

func (d *driven) getObject(ctx context.Context, key string, limit int64, alloc func(int) []byte) ([]byte, Object, error) {
	r := &objectRead{driven: d, key: key, limit: limit, alloc: alloc}
	if d.traits.Remote {
		r.coding = codingRequest(ctx, key)
		ctx = r.coding.In(ctx)
	}
	if err := r.run(ctx); err != nil {
		return nil, Object{}, err
	}
	if err := r.undoCoding(); err != nil {
		return nil, Object{}, err
	}
	return r.data, r.found, nil
}

// An objectRead is the read of one whole object.
type objectRead struct {
	*driven
	key    string
	limit  int64
	alloc  func(int) []byte
	coding *contentcoding.Request // nil if the object is wanted as it is stored

	data  []byte
	found Object
}

func (r *objectRead) run(ctx context.Context) error {
	if r.worthDividing(r.key, r.limit) && wire.MayDivide(ctx) {
		if ranged, err := r.inParts(ctx); !ranged || !oneRequestMayDo(ctx, err) {
			return err
		}
		r.lastWasLarge.Store(false) // It may have been the range that failed.
	}
	// No writer can disturb this request, and no server refuses it.
	return r.read(ctx, r.key, Range{}, func(object Object, b *body) error {
		if err := r.admit(object); err != nil {
			return err
		}
		return r.takeWhole(object, b)
	})
}

// admit checks the headers of the response that has the object's start.
func (r *objectRead) admit(object Object) error {
	if r.found = object; object.Offset != 0 {
		return fmt.Errorf("the response starts at byte %d, though the whole object was requested", object.Offset)
	}
	if object.Size > r.storedLimit() {
		return tooLarge(object.Size, r.limit)
	}
	return nil
}

// allocate makes room for the object, unless an earlier attempt has.
func (r *objectRead) allocate(size int64) {
	if r.data == nil || int64(len(r.data)) != size {
		r.data = r.alloc(int(size))
	}
}

// takeWhole reads all of the object from one response.
func (r *objectRead) takeWhole(object Object, b *body) error {
	if object.Size < 0 {
		all, err := io.ReadAll(io.LimitReader(b, min(r.storedLimit(), math.MaxInt64-1)+1))
		if err != nil {
			return err
		}
		if int64(len(all)) > r.storedLimit() {
			return fmt.Errorf("%w: the object is longer than the limit of %d bytes", gozarr.ErrTooLarge, r.limit)
		}
		r.allocate(int64(len(all)))
		copy(r.data, all)
		return nil
	}
	head, err := r.earnest(b, object.Size)
	if err != nil {
		return err
	}
	r.allocate(object.Size)
	if err := b.fill(r.data[copy(r.data, head):]); err != nil {
		return err
	}
	return b.finish()
}

const (
	// trustedSize is the largest buffer that is made on the word of a server or an archive.
	trustedSize = 64 << 20
	// A larger one may be so many times as long as the bytes that have come.
	earnestShare = 16
)

// earnest reads the first sixteenth of a large object, so that the buffer for all of it is
// in proportion to bytes that have really come. That costs one more copy of those bytes.
func (d *driven) earnest(b *body, size int64) ([]byte, error) {
	if size <= trustedSize || !d.traits.Remote {
		return nil, nil
	}
	head, err := io.ReadAll(io.LimitReader(b, size/earnestShare))
	if err == nil && int64(len(head)) < size/earnestShare {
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
		object, err = d.ask(ctx, &d.lookups, func(ctx context.Context) (Object, error) { return d.driver.Stat(ctx, key) })
		return err
	})
	return object, err
}
