package dataset

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// maxIntentBytes keeps the root, which holds an update in base64 until it is finished,
// well within the limit on a metadata document.
const maxIntentBytes = 64 << 20

// Update replaces samples at some indices of a split, and brings linked columns into line,
// in one commit. R is a [Row] or a struct, and gives the columns to replace; the others stay.
// A ragged sample may change its shape.
//
// The change is made in place, so readers of earlier versions come to see it.
func Update[R any](ctx context.Context, w *Writer, split string, indices []int, rows []R) error {
	return w.write(ctx, "update", func() error {
		s, err := w.current.manifest.splitWithRows(split, indices)
		if err != nil {
			return err
		}
		if len(rows) != len(indices) {
			return fmt.Errorf("%w: there are %d indices and %d rows", gozarr.ErrBounds, len(indices), len(rows))
		}
		given, err := givenSamples(w.current.manifest.Schema, rows)
		if err != nil {
			return err
		}
		return w.update(ctx, Replaced, s, indices, given)
	})
}

// Patch is [Update] for the selected elements of one sample, which get values in C order.
func Patch[T any](ctx context.Context, w *Writer, split string, index int, column string, values []T, sel ...array.Selector) error {
	return w.write(ctx, "patch", func() error {
		s, err := w.current.manifest.splitWithRows(split, []int{index})
		if err != nil {
			return err
		}
		c, err := w.current.manifest.Schema.writable(column)
		if err != nil {
			return err
		}
		if c.Link {
			return fmt.Errorf("column %q: %w: a link can only be replaced whole", column, gozarr.ErrInvalid)
		}
		old, err := w.current.read(ctx, split, c, []int{index})
		if err != nil {
			return err
		}
		sample, err := patched(ctx, old.Sample(0), values, sel)
		if err != nil {
			return fmt.Errorf("column %q: %w", column, err)
		}
		if err := checkSample(c, sample); err != nil {
			return err
		}
		return w.update(ctx, Patched, s, []int{index}, map[string][]dtype.Buffer{column: {sample}})
	})
}

// patched goes through an array in memory, so that selections mean what they mean there.
func patched[T any](ctx context.Context, sample dtype.Buffer, values []T, sel []array.Selector) (dtype.Buffer, error) {
	st := blobstore.NewMemory()
	defer st.Close()
	a, err := array.Create(ctx, st, "sample", array.Spec{Shape: sample.Shape, Type: sample.Type, Compression: "none"})
	if err != nil {
		return sample, err
	}
	if err := a.WriteBuffer(ctx, sample); err != nil {
		return sample, err
	}
	if err := array.Write(ctx, a, values, sel...); err != nil {
		return sample, err
	}
	return a.ReadBuffer(ctx)
}

func (m *manifest) splitWithRows(name string, rows []int) (*splitManifest, error) {
	s, err := m.split(name)
	if err != nil {
		return nil, err
	}
	sorted := slices.Sorted(slices.Values(rows))
	for i, row := range sorted {
		if row < 0 || row >= s.Rows {
			return nil, fmt.Errorf("row %d: %w: split %q has %d rows", row, gozarr.ErrBounds, name, s.Rows)
		}
		if i > 0 && row == sorted[i-1] {
			return nil, fmt.Errorf("row %d: %w: it is given twice", row, gozarr.ErrInvalid)
		}
	}
	return s, nil
}

// update stores new ragged values past the committed ends, and then commits the intent.
func (w *Writer) update(ctx context.Context, kind ChangeKind, s *splitManifest, rows []int, given map[string][]dtype.Buffer) error {
	if len(rows) == 0 || len(given) == 0 {
		return nil
	}
	changes, err := w.derive(ctx, kind, s, rows, given)
	if err != nil {
		return err
	}
	u := &intent{Split: s.Name, Rows: rows, Arrays: map[string]intentValues{}}
	tails, elements, size := map[string]dtype.Buffer{}, map[string]int{}, 0
	for _, c := range changes {
		u.Columns = append(u.Columns, c.name)
		for path, entries := range c.entries(s) {
			// An intent that cannot be completed would stop every later writer.
			if _, err := w.current.readRows(ctx, path, c.rows); err != nil {
				return err
			}
			u.Arrays[path] = newIntentValues(c.rows, entries)
			size += intentBytes(entries)
		}
		if c.samples.ragged() {
			tails[partPath(s.Name, c.name, valuesRole)] = c.samples.Values
			elements[c.name] = c.samples.Values.Len()
		}
	}
	if size > maxIntentBytes {
		return fmt.Errorf("%w: the update's record takes %d bytes, and the limit is %d; update fewer rows at a time", gozarr.ErrTooLarge, size, maxIntentBytes)
	}
	if err := w.extend(ctx, tails); err != nil {
		return err
	}
	return w.commitSplit(ctx, s.Name, elements, func(m *manifest, _ *splitManifest) { m.Update = u })
}

func intentBytes(entries dtype.Buffer) int {
	const perEntry = 32 // a row's number or an item's quotes, on an indented line
	size := len(entries.Bytes) + shapes.Mul(entries.Shape[0]+len(entries.Items), perEntry)
	for _, item := range entries.Items {
		size += len(item)
	}
	return size
}

// checkUpdatable reads the rows of an update that an earlier write left unfinished. Writing into a
// chunk that has gone missing since would bring it back with zeros in its other rows.
func (s *snapshot) checkUpdatable(ctx context.Context) error {
	if s.manifest.Update == nil {
		return nil
	}
	for path, values := range s.manifest.Update.Arrays {
		if _, err := s.arrays[path].ReadBuffer(ctx, array.Indices(values.Rows...)); err != nil {
			return missingIsDamage(err)
		}
	}
	return nil
}

// completeUpdate writes the recorded intent, if there is one, into the arrays and then removes it.
func (w *Writer) completeUpdate(ctx context.Context) error {
	u := w.current.manifest.Update
	if u == nil {
		return nil
	}
	for _, p := range w.current.manifest.parts() {
		values, ok := u.Arrays[p.path]
		if !ok {
			continue
		}
		a, err := w.guarded(p.path, p.shape[0])
		if err != nil {
			return err
		}
		if err := a.WriteBuffer(ctx, values.buffer(p), array.Indices(values.Rows...)); err != nil {
			return err
		}
	}
	return w.updateRoot(ctx, func(root *metadata.Group, m *manifest) (*metadata.Group, error) {
		if m.Writer != w.token() {
			return nil, errSuperseded
		}
		m.Update = nil
		return m.into(root)
	})
}
