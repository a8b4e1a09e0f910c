// Package grow lengthens all the arrays of a group along one dimension, as one step.
//
// An append claims the group with an [intent.Intent], and writes its chunks beyond the arrays'
// shapes, where no reader looks. It then commits the intent, and changes the arrays' documents.
// Readers go through consolidated metadata, which changes last, one whole document at a time.
//
// Every write is a compare-and-swap that checks the intent between its read and its write. So a
// process that stalls, and wakes after its append was finished or abandoned, changes nothing.
package grow

import (
	"cmp"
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
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// Guard returns the check that each write of an append must pass.
func (t *Target) Guard(in intent.Intent) func(context.Context) error {
	return func(ctx context.Context) error { return in.Check(ctx, t.folder) }
}

// Claim stores the intent of an append, or joins an unfinished one that has the same values. It then
// makes sure that the arrays are still as the caller saw them, or returns [intent.ErrMoved].
func (t *Target) Claim(ctx context.Context, want intent.Intent, arrays map[string]*metadata.Array) (intent.Intent, error) {
	held, err := intent.Read(ctx, t.folder)
	if err != nil {
		return held, err
	}
	join := held.Dimension == want.Dimension && held.From == want.From && held.To == want.To &&
		held.Digest == want.Digest && maps.Equal(held.Axes, want.Axes)
	if held.State != intent.None && held.State != intent.Writing {
		return held, intent.ErrMoved
	}
	if held.State == intent.Writing && !join {
		// An intent for another length is left over from a process that lost a race, and wrote nothing.
		if stale, err := t.isStale(ctx, held); err != nil {
			return held, err
		} else if !stale {
			return held, fmt.Errorf("%w: another append, of %s along %q, is running or was interrupted; wait for it, run it again, or abandon it with %s",
				gozarr.ErrConflict, wording.Count(held.To-held.From, "step"), held.Dimension, wording.AbandonAppend)
		}
	}
	// The group may have had another append's temporary consolidated metadata when it was opened.
	own, err := node.LoadConsolidated(ctx, t.folder, "")
	if err != nil || own.Group == nil {
		return held, cmp.Or(err, intent.ErrMoved)
	}
	t.holders[0].group = own.Group
	if !join {
		want.State, want.Temporary = intent.Writing, held.Temporary || t.needsTemporary()
		if held, err = held.Replace(ctx, t.folder, want); err != nil {
			return held, err
		}
	}
	names := slices.Sorted(maps.Keys(arrays))
	err = node.Each(ctx, t.folder, len(names), func(ctx context.Context, i int) error {
		n, err := node.Load(ctx, t.folder, names[i])
		if err == nil && !sameDocuments(n, metadata.Node{Array: arrays[names[i]]}) {
			return intent.ErrMoved
		}
		return err
	})
	if errors.Is(err, intent.ErrMoved) && !join {
		_, _ = held.Advance(ctx, t.folder, intent.None) // If it stays, the next append finds it stale.
	}
	return held, err
}

func sameDocuments(a, b metadata.Node) bool {
	x, _ := a.Documents()
	y, _ := b.Documents()
	return slices.EqualFunc(x, y, func(x, y metadata.Document) bool { return slices.Equal(x.Data, y.Data) })
}

// isStale reports whether an array no longer has the length that an intent starts from.
func (t *Target) isStale(ctx context.Context, in intent.Intent) (bool, error) {
	name := slices.Min(slices.Collect(maps.Keys(in.Axes)))
	n, err := node.Load(ctx, t.folder, name)
	if err != nil && !errors.Is(err, gozarr.ErrNotFound) {
		return false, err
	}
	return length(n.Array, in.Axes[name]) != in.From, nil
}

// length is -1 for an absent array or axis.
func length(m *metadata.Array, axis int) int {
	if m == nil || axis >= len(m.Shape()) {
		return -1
	}
	return m.Shape()[axis]
}

// WithLength returns metadata that has another length along one axis.
func WithLength(m *metadata.Array, axis, n int) (*metadata.Array, error) {
	shape := m.Shape()
	shape[axis] = n
	return m.WithShape(shape)
}

// Prepare consolidates the old state wherever a reader would otherwise go to the arrays' own
// documents. It returns the address of a group that keeps new consolidated metadata, or "".
func (t *Target) Prepare(ctx context.Context, in intent.Intent) (consolidated string, _ error) {
	guard := t.Guard(in)
	if in.Temporary {
		added, err := t.holders[0].consolidate(ctx, guard)
		if err != nil {
			return "", err
		}
		// A twin may have done the whole append while the document was on its way.
		if added && t.format == 2 && errors.Is(guard(ctx), intent.ErrMoved) {
			if now, err := intent.Read(ctx, t.folder); err != nil || now.Temporary {
				return "", errors.Join(intent.ErrMoved, err)
			}
			return "", errors.Join(intent.ErrMoved, t.folder.Delete(ctx, node.Zmetadata))
		}
	}
	// On its way down from the root, zarr-python sees a group's consolidated metadata only in v3.
	if root := t.holders[len(t.holders)-1]; len(t.holders) == 1 || t.format == 2 {
		if added, err := root.consolidate(ctx, guard); added || err != nil {
			return root.folder.URL(), err
		}
	}
	return "", nil
}

// Commit records that all chunks are written, and publishes them.
func (t *Target) Commit(ctx context.Context, in intent.Intent) error {
	in, err := in.Advance(ctx, t.folder, intent.Committed)
	if err != nil {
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
		return a.WriteBuffer(ctx, fill, array.Region(part).Selectors()...)
	})
}
