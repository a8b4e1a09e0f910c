package grow

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
	"github.com/gozarr/gozarr/metadata"
)

// Commit records that all chunks are written, and publishes them.
func (t *Target) Commit(ctx context.Context, in intent.Intent) error {
	in, err := in.Advance(ctx, t.folder, intent.Committed)
	if err != nil {
		return err
	}
	return t.finish(ctx, in)
}

// Abandon clears what an append has written, unless another process has taken it further.
func (t *Target) Abandon(ctx context.Context, in intent.Intent) error {
	in, err := in.Advance(ctx, t.folder, intent.Abandoned)
	if errors.Is(err, intent.ErrMoved) {
		return nil
	} else if err != nil {
		return err
	}
	return t.finish(ctx, in)
}

// Settle finishes an append that has been committed or abandoned, whoever began it. With abandon, it
// first abandons one that is still being written. It returns the intent that it finished, if any.
func Settle(ctx context.Context, st *blobstore.Store, path string, abandon bool) (intent.Intent, error) {
	in, err := intent.Read(ctx, st.Sub(path))
	if err != nil || in.State == intent.None || in.State == intent.Writing && !abandon {
		return intent.Intent{}, err
	}
	t, err := Open(ctx, st, path)
	if err != nil {
		return in, err
	}
	defer t.Close()
	if in.State == intent.Writing {
		if in, err = in.Advance(ctx, t.folder, intent.Abandoned); errors.Is(err, intent.ErrMoved) {
			return Settle(ctx, st, path, false)
		} else if err != nil {
			return in, err
		}
	}
	return in, t.finish(ctx, in)
}

// finish takes an intent that is committed or abandoned to its end. Several processes may do so at once.
func (t *Target) finish(ctx context.Context, in intent.Intent) error {
	work := t.publish
	if in.State == intent.Abandoned {
		work = t.clear
	}
	err := work(ctx, in)
	if err == nil && in.Temporary {
		err = t.removeTemporary(ctx, t.Guard(in))
	}
	if err == nil {
		_, err = in.Advance(ctx, t.folder, intent.None)
	}
	if errors.Is(err, intent.ErrMoved) { // Another process got to the end first.
		return nil
	}
	return err
}

func (t *Target) publish(ctx context.Context, in intent.Intent) error {
	guard := t.Guard(in)
	names := slices.Sorted(maps.Keys(in.Axes))
	grown := make([]*metadata.Array, len(names))
	err := node.Each(ctx, t.folder, len(names), func(ctx context.Context, i int) (err error) {
		axis := in.Axes[names[i]]
		grown[i], err = node.UpdateArray(ctx, t.folder, names[i], t.format, func(m *metadata.Array) (*metadata.Array, error) {
			if err := guard(ctx); err != nil {
				return nil, err
			}
			switch n := length(m, axis); {
			case n >= in.To: // Another program may have appended since.
				return m, nil
			case n < in.From:
				return nil, fmt.Errorf("%w: %q has shrunk under an unfinished append; delete %s to give that up", gozarr.ErrConflict, names[i], intent.Name)
			}
			return WithLength(m, axis, in.To)
		})
		if errors.Is(err, node.ErrNoDocument) { // It has been deleted since.
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, h := range t.holders {
		nodes := map[string]metadata.Node{}
		for i, name := range names {
			if grown[i] != nil {
				nodes[node.Key(h.relative, name)] = metadata.Node{Array: grown[i]}
			}
		}
		err := node.UpdateCopies(ctx, h.folder, "", t.format, func(old *metadata.Consolidated) (*metadata.Consolidated, error) {
			if h.group = h.group.WithConsolidated(old); !h.describes() {
				return nil, nil
			}
			if err := guard(ctx); err != nil {
				return nil, err
			}
			return old.With(nodes)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// clear overwrites with the fill value whatever an abandoned append has stored, since it would
// reappear if an array were resized.
func (t *Target) clear(ctx context.Context, in intent.Intent) error {
	for name, axis := range in.Axes {
		n, err := node.Load(ctx, t.folder, name)
		if err != nil && !errors.Is(err, gozarr.ErrNotFound) {
			return err
		}
		if length(n.Array, axis) != in.From {
			continue
		}
		m, err := WithLength(n.Array, axis, in.To)
		if err != nil {
			return err
		}
		a, err := array.FromMetadata(t.folder, name, m, array.WithWriteGuard(t.Guard(in)))
		if err != nil {
			return err
		}
		if err := clearFrom(ctx, a, axis, in.From); err != nil {
			return err
		}
	}
	return nil
}

func clearFrom(ctx context.Context, a *array.Array, axis, from int) error {
	added := boxes.Box{Start: make([]int, len(a.Shape())), Shape: a.Shape()}
	added.Start[axis], added.Shape[axis] = from, added.Shape[axis]-from
	if added.Count() == 0 {
		return nil
	}
	objects := boxes.ChunksOf(a.Grid(), added)
	return node.Each(ctx, a.Store(), objects.Count(), func(ctx context.Context, i int) error {
		coords := objects.Point(i)
		if _, err := a.Store().Stat(ctx, node.Key(a.Path(), a.Metadata().ChunkKey(coords))); errors.Is(err, gozarr.ErrNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		part := boxes.IndicesOf(a.Grid(), a.Shape(), boxes.At(coords))
		before := max(from-part.Start[axis], 0)
		part.Start[axis], part.Shape[axis] = part.Start[axis]+before, part.Shape[axis]-before
		fill := dtype.NewBuffer(a.Type(), part.Shape)
		fill.Fill(a.Metadata().Fill())
		err := a.WriteBuffer(ctx, fill, array.Region(part).Selectors()...)
		if errors.Is(err, gozarr.ErrType) { // The codecs cannot store the fill value, so any other will do as padding.
			return nil
		}
		return err
	})
}
