// Package faultstore is an in-memory store for tests, with a hook before and after every
// driver operation.
package faultstore

import (
	"context"
	"sync/atomic"

	"github.com/gozarr/gozarr/blobstore"
)

// An Op is one driver operation. The hook sees it twice, with the same N.
type Op struct {
	N    int    // counts from 0 in each view
	Kind string // "read", "stat", "write", "delete" or "list"
	Key  string
	// After is set once the operation has run. An error now is a lost reply.
	After bool
}

type memory interface {
	blobstore.Driver
	blobstore.Writer
	blobstore.Lister
}

// Faults holds objects that many stores share.
type Faults struct {
	objects memory
	remote  bool
}

// New returns an empty set of objects, whose stores say that they are remote or not.
func New(remote bool) *Faults {
	return &Faults{objects: blobstore.NewMemoryDriver().(memory), remote: remote}
}

// Open returns a view of the objects. The hook may be nil, and may block. Its errors are
// not retried, unless they are a [*blobstore.TransientError]. No read is hedged, so what the hook
// sees does not depend on how long anything takes.
func (f *Faults) Open(hook func(Op) error, opts ...blobstore.Option) *blobstore.Store {
	if hook == nil {
		hook = func(Op) error { return nil }
	}
	return blobstore.New(&view{Faults: f, hook: hook}, append([]blobstore.Option{blobstore.WithoutHedging()}, opts...)...)
}

type view struct {
	*Faults
	hook func(Op) error
	ops  atomic.Int64
}

func (v *view) run(kind, key string, apply func() error) error {
	op := Op{N: int(v.ops.Add(1) - 1), Kind: kind, Key: key}
	if err := v.hook(op); err != nil {
		return err
	}
	result := apply()
	op.After = true
	if err := v.hook(op); err != nil {
		return err
	}
	return result
}

func (v *view) Traits() blobstore.Traits {
	traits := v.objects.Traits()
	traits.Remote = v.remote
	return traits
}

func (v *view) Read(ctx context.Context, key string, r blobstore.Range) (object blobstore.Object, err error) {
	err = v.run("read", key, func() (err error) {
		object, err = v.objects.Read(ctx, key, r)
		return err
	})
	return object, err
}

func (v *view) Stat(ctx context.Context, key string) (object blobstore.Object, err error) {
	err = v.run("stat", key, func() (err error) {
		object, err = v.objects.Stat(ctx, key)
		return err
	})
	return object, err
}

func (v *view) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	return v.run("write", key, func() error { return v.objects.Write(ctx, key, data, opts) })
}

func (v *view) Delete(ctx context.Context, key, ifVersion string) error {
	return v.run("delete", key, func() error { return v.objects.Delete(ctx, key, ifVersion) })
}

func (v *view) List(ctx context.Context, opts blobstore.ListOptions) (page []blobstore.Entry, next string, err error) {
	err = v.run("list", opts.Prefix, func() (err error) {
		page, next, err = v.objects.List(ctx, opts)
		return err
	})
	return page, next, err
}

func (v *view) Close() error { return nil }
