package array

import (
	"context"

	"github.com/gozarr/gozarr/dtype"
)

// Write stores values, in C order, in the selected elements; no selector means the
// whole array. Values must have exactly the selection's length, and is not kept.
//
// Each stored object is replaced whole or not at all, and concurrent writes to other
// elements of it are kept. A write that spans objects is not atomic: after an error,
// each of them is either its old or its new self.
func Write[T any](ctx context.Context, a *Array, values []T, sel ...Selector) error {
	return a.wrap("write", a.writeWith(ctx, sel, func(v *view, p picks) (dtype.Buffer, error) {
		src, err := bufferOf(v.typ, values)
		if err == nil {
			err = checkCount(len(values), p)
		}
		return src, err
	}))
}

// WriteBuffer is [Write] for callers that learn the data type at run time. The
// buffer's Shape is ignored.
func (a *Array) WriteBuffer(ctx context.Context, src dtype.Buffer, sel ...Selector) error {
	return a.wrap("write", a.writeWith(ctx, sel, func(v *view, p picks) (dtype.Buffer, error) {
		if err := checkBuffer(src, v.typ, p); err != nil {
			return src, err
		}
		return src, src.Validate()
	}))
}

// Fill sets every selected element to one value.
func Fill[T any](ctx context.Context, a *Array, value T, sel ...Selector) error {
	return a.wrap("fill", a.writeWith(ctx, sel, func(v *view, _ picks) (dtype.Buffer, error) {
		return bufferOf(v.typ, []T{value})
	}))
}

// bufferOf returns values as a buffer, which shares their memory if it can.
func bufferOf[T any](t dtype.Type, values []T) (dtype.Buffer, error) {
	binding, err := dtype.Bind[T](t)
	if err != nil {
		return dtype.Buffer{}, err
	}
	if direct, ok := binding.View(values); ok {
		if t.Variable() { // Bad text is refused before any chunk is written or row reserved.
			return direct, direct.Validate()
		}
		return direct, nil
	}
	b := dtype.NewBuffer(t, []int{len(values)})
	return b, binding.Encode(b, values)
}

func (a *Array) writeWith(ctx context.Context, sel []Selector, source func(*view, picks) (dtype.Buffer, error)) error {
	v, err := a.viewForWriting(ctx)
	if err != nil {
		return err
	}
	p, err := resolve(v.shape, sel)
	if err != nil {
		return err
	}
	src, err := source(v, p)
	if err != nil {
		return err
	}
	return a.write(ctx, v, src, p)
}

// beforeWrite refuses a read-only store, and replaces a snapshot that came from a copy.
func (a *Array) beforeWrite(ctx context.Context) error {
	unconfirmed := a.copied.Load() || a.opts.refreshBeforeWrite && !a.loaded.Load()
	if err := a.checkWritable(); err != nil || !unconfirmed {
		return err
	}
	return a.refresh(ctx)
}

// viewForWriting returns a snapshot on which a write may be based.
func (a *Array) viewForWriting(ctx context.Context) (*view, error) {
	if err := a.beforeWrite(ctx); err != nil {
		return nil, err
	}
	v := a.view()
	if _, err := v.firstPipeline(a.opts.maxChunkBytes); err != nil {
		return nil, err
	}
	if v.unencodable != nil {
		return nil, v.unencodable
	}
	return v, v.objects.CheckWritable(ctx, a.store)
}

// write stores src, which has the selection's length or is one element for all of it.
func (a *Array) write(ctx context.Context, v *view, src dtype.Buffer, p picks) error {
	sel, strides := p.spans()
	if src.Len() == 1 {
		clear(strides)
	}
	w := &writing{a: a, v: v}
	return w.run(ctx, src, strides, sel, w.write)
}
