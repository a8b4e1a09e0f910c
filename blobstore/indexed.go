package blobstore

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"

	"github.com/gozarr/gozarr"
)

// indexed is the backend for an Index.
type indexed struct {
	base   *Store
	index  Index
	writer WritableIndex // nil if read-only
	opts   IndexOptions
	owned  *Store // closed with the backend, if set
}

func (x *indexed) find(ctx context.Context, key string) (Reference, error) {
	ref, err := x.index.Find(ctx, key)
	if err != gozarr.ErrNotFound && errors.Is(err, gozarr.ErrNotFound) {
		return ref, fmt.Errorf("%w: %s", gozarr.ErrCorrupt, err.Error())
	}
	return ref, err
}

func (r *Reference) inline() bool { return r.Key == "" && r.URL == "" }

func (x *indexed) get(ctx context.Context, key string, limit int64, alloc func(int) []byte) ([]byte, error) {
	v, err := x.snapshot(ctx, key, Info{})
	if err != nil {
		return nil, err
	}
	defer v.close()
	info, err := v.info(ctx)
	if err != nil {
		return nil, err
	}
	if info.Size > limit {
		return nil, tooLarge(info.Size, limit)
	}
	data := alloc(int(info.Size))
	return data, v.readAt(ctx, data, 0)
}

func (x *indexed) stat(ctx context.Context, key string) (Info, error) {
	v, err := x.snapshot(ctx, key, Info{})
	if err != nil {
		return Info{}, err
	}
	defer v.close()
	return v.info(ctx)
}

func (x *indexed) snapshot(ctx context.Context, key string, known Info) (objectVersion, error) {
	ref, err := x.find(ctx, key)
	if err == gozarr.ErrNotFound && known.Version != "" {
		return nil, errReplaced
	}
	if err != nil {
		return nil, err
	}
	v := &referredVersion{ref: ref}
	if ref.inline() {
		v.ref.Length = int64(len(ref.Data))
	}
	v.version = fmt.Sprint(ref.Key, ref.URL, ref.Offset, ref.Length, maphash.Bytes(inlineSeed, ref.Data))
	if known.Version != "" && known.Version != v.version {
		return nil, errReplaced
	}
	if ref.inline() {
		return v, nil
	}
	if v.target, err = x.base.Snapshot(ctx, ref.Key+ref.URL, Info{}); err != nil {
		return nil, targetFailure(err)
	}
	if ref.Length < 0 {
		info, err := v.target.Info(ctx)
		if err != nil {
			v.close()
			return nil, targetFailure(err)
		}
		v.ref.Length = info.Size
	}
	return v, nil
}

var inlineSeed = maphash.MakeSeed()

func targetFailure(err error) error {
	if errors.Is(err, gozarr.ErrNotFound) {
		return fmt.Errorf("%w: %s", gozarr.ErrCorrupt, err.Error())
	}
	return err
}

type referredVersion struct {
	ref     Reference
	target  *Snapshot
	version string
}

func (v *referredVersion) readAt(ctx context.Context, p []byte, off int64) error {
	start, err := locate(v.ref.Length, off, len(p))
	if err != nil {
		return err
	}
	if v.target == nil {
		copy(p, v.ref.Data[start:])
		return nil
	}
	return targetFailure(v.target.ReadAt(ctx, p, v.ref.Offset+start))
}

func (v *referredVersion) info(context.Context) (Info, error) {
	return Info{Size: v.ref.Length, Version: v.version}, nil
}

func (v *referredVersion) close() {
	if v.target != nil {
		_ = v.target.Close()
	}
}

func (x *indexed) list(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error {
	return x.index.List(ctx, dir, shallow, visit)
}

func (x *indexed) cost(string) Cost               { return x.base.Cost("") }
func (x *indexed) checkKey(string) error          { return nil }
func (x *indexed) batch() (backend, func() error) { return x, func() error { return nil } }

func (x *indexed) close() error {
	err := x.index.Close()
	if x.owned != nil {
		err = errors.Join(err, x.owned.Close())
	}
	return err
}
