package blobstore

import (
	"context"

	"github.com/gozarr/gozarr"
)

// The Store calls put, create, update and delete in the key's turn, so they need no lock.

func (x *indexed) put(ctx context.Context, key string, data []byte) error {
	return x.writer.Set(ctx, key, data)
}

func (x *indexed) create(ctx context.Context, key string, data []byte) error {
	switch _, err := x.find(ctx, key); err {
	case nil:
		return gozarr.ErrExists
	case gozarr.ErrNotFound:
		return x.writer.Set(ctx, key, data)
	default:
		return err
	}
}

func (x *indexed) update(ctx context.Context, key string, limit int64, f updateFunc) error {
	old, err := x.get(ctx, key, limit, func(n int) []byte { return make([]byte, n) })
	if err != nil && err != gozarr.ErrNotFound {
		return err
	}
	switch change, err := f(old, err == nil); {
	case err != nil, change.Skip:
		return err
	case change.Delete: // Also of an absent object, since a transaction records the attempt.
		return x.writer.Delete(ctx, key)
	default:
		return x.writer.Set(ctx, key, change.Data)
	}
}

func (x *indexed) delete(ctx context.Context, key string) error { return x.writer.Delete(ctx, key) }

func (x *indexed) deleteAll(ctx context.Context, dir string) error {
	return x.writer.DeleteAll(ctx, dir)
}
