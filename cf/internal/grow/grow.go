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
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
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
			return held, fmt.Errorf("%w: %s", gozarr.ErrConflict, held.Describe())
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
	if node.InRepository(t.folder) { // Its readers see nothing before the commit.
		return "", nil
	}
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
