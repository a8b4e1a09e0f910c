package blobstore

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/wording"
)

// indexed is the backend for an Index. It reads a reference straight from the backend of its
// target, which does the retrying and the counting.
type indexed struct {
	base   *Store
	index  Index
	writer WritableIndex // nil if read-only
	routes *routes

	pinnedAdapter string // see IndexOptions
}

// lookUp asks the index, and checks its answer.
func (x *indexed) lookUp(ctx context.Context, key string) (Reference, error) {
	ref, err := x.index.Find(ctx, key)
	switch {
	case err == gozarr.ErrNotFound:
		return ref, err
	case err != nil:
		return ref, wording.IndexError{Err: neverAbsent(err)}
	case ref.inline():
		ref.Offset, ref.Length = 0, int64(len(ref.Data))
	case ref.Offset < 0 || ref.Length < -1 || ref.Length > math.MaxInt64-ref.Offset:
		return ref, fmt.Errorf("%w: the reference is to %d bytes at offset %d", gozarr.ErrCorrupt, ref.Length, ref.Offset)
	}
	return ref, nil
}

// readsAsAbsent reports whether callers would take an error for a missing chunk or document.
func readsAsAbsent(err error) bool {
	return errors.Is(err, gozarr.ErrNotFound) || errors.Is(err, ErrNotFolder)
}

// neverAbsent turns the absence of something that an index depends on into damage.
func neverAbsent(err error) error {
	if readsAsAbsent(err) {
		return fmt.Errorf("%w: %s", gozarr.ErrCorrupt, err.Error())
	}
	return err
}

func (r *Reference) inline() bool { return r.Key == "" && r.URL == "" }

// checked reports whether the reference says which version of its target it means.
func (r *Reference) checked() bool { return r.ETag != "" || !r.Modified.IsZero() }

func (x *indexed) referent(ctx context.Context, ref *Reference) (*referent, error) {
	if ref.Key == "" {
		return x.routes.resolve(ctx, ref.URL)
	}
	key := x.base.prefix + ref.Key
	if !validKey(key) || x.base.backend.checkKey(key) != nil {
		return nil, fmt.Errorf("%w: the reference is to %q, which is no valid key", gozarr.ErrCorrupt, ref.Key)
	}
	return &referent{name: ref.Key, store: x.base, key: key}, nil
}

func (x *indexed) get(ctx context.Context, key string, limit int64, alloc func(int) []byte) ([]byte, error) {
	ref, err := x.find(ctx, key)
	if err != nil {
		return nil, err
	}
	if ref.Length > limit {
		return nil, tooLarge(ref.Length, limit)
	}
	if ref.inline() {
		data := alloc(len(ref.Data))
		copy(data, ref.Data)
		return data, nil
	}
	target, err := x.referent(ctx, &ref)
	if err != nil {
		return nil, err
	}
	if data, done, err := target.getWhole(ctx, &ref, limit, alloc); done {
		return data, err
	}
	v, err := target.open(ctx, ref, Info{})
	if err != nil {
		return nil, err
	}
	defer v.close()
	return v.readAll(ctx, limit, alloc)
}

func (x *indexed) stat(ctx context.Context, key string) (Info, error) {
	ref, err := x.find(ctx, key)
	switch {
	case err != nil:
		return Info{}, err
	case ref.Length >= 0:
		return Info{Size: ref.Length, Version: ref.fixedVersion()}, nil
	}
	v, err := x.open(ctx, ref, Info{})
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
	return x.open(ctx, ref, known)
}

func (x *indexed) open(ctx context.Context, ref Reference, known Info) (objectVersion, error) {
	knownTarget, same := ref.parseVersion(known.Version)
	if !same {
		return nil, errReplaced
	}
	if ref.inline() {
		return &inlineVersion{ref}, nil
	}
	target, err := x.referent(ctx, &ref)
	if err != nil {
		return nil, err
	}
	return target.open(ctx, ref, knownTarget)
}

// list looks up the sizes that the index does not know, many at a time if the targets are remote.
func (x *indexed) list(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error {
	var unsized []Entry
	var stopped error // visit's own error, which must come back as it is
	pass := func(e Entry) error {
		if stopped = ctx.Err(); stopped == nil {
			stopped = visit(e)
		}
		return stopped
	}
	flush := func() error {
		defer func() { unsized = unsized[:0] }()
		if err := x.measure(ctx, unsized); err != nil {
			return err
		}
		for _, e := range unsized {
			if err := pass(e); err != nil {
				return err
			}
		}
		return nil
	}
	err := x.index.List(ctx, dir, shallow, func(e Entry) error {
		if e.Dir || e.Size >= 0 {
			return pass(e)
		}
		if unsized = append(unsized, e); x.routes.remote && len(unsized) < x.base.maxRequests {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if stopped != nil {
		return stopped
	}
	return neverAbsent(err)
}

func (x *indexed) measure(ctx context.Context, entries []Entry) error {
	lookups := newParts(ctx)
	for i, e := range entries {
		lookups.running.Go(func() {
			info, err := x.stat(lookups.ctx, e.Key)
			if err != nil {
				lookups.fail(fmt.Errorf("the size of %q: %w", e.Key, err))
			}
			entries[i].Size = info.Size
		})
	}
	return lookups.wait()
}

// cost cannot ask the index where a key leads, so it is that of the dearest place that is allowed.
func (x *indexed) cost(string) Cost {
	cost := x.base.Cost("")
	if x.routes.remote {
		cost = Cost{Overhead: max(cost.Overhead, networkOverhead), Waits: true}
	}
	return cost
}

func (x *indexed) checkKey(string) error          { return nil }
func (x *indexed) batch() (backend, func() error) { return x, func() error { return nil } }
func (x *indexed) close() error                   { return errors.Join(x.index.Close(), x.routes.close()) }
