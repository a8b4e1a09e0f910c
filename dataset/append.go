package dataset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
)

// Append adds rows to the end of a split, in all columns or in none, and returns the index
// of the first. R is a [Row] or a struct, and must give every column that is not linked.
//
// Each call is a commit that rewrites every column's last shard, so append many rows at a time.
func Append[R any](ctx context.Context, w *Writer, split string, rows []R) (start int, err error) {
	err = w.write(ctx, "append to", func() error {
		m := w.current.manifest
		s, err := m.split(split)
		if err != nil {
			return err
		}
		given, err := givenSamples(m.Schema, rows)
		if err != nil {
			return err
		}
		if start = s.Rows; len(rows) == 0 {
			return nil
		}
		for _, c := range m.Schema {
			if _, ok := given[c.Name]; !ok && !c.linked() {
				return fmt.Errorf("column %q: %w: the rows have no sample for it", c.Name, gozarr.ErrType)
			}
		}
		changes, err := w.derive(ctx, Appended, s, sequence(start, start+len(rows)), given)
		if err != nil {
			return err
		}
		return w.append(ctx, s, len(rows), changes)
	})
	if err != nil {
		return 0, err
	}
	return start, nil
}

func (w *Writer) append(ctx context.Context, s *splitManifest, n int, changes []columnChange) error {
	tails, elements := map[string]dtype.Buffer{}, map[string]int{}
	for _, c := range changes {
		maps.Copy(tails, c.entries(s))
		if c.samples.ragged() {
			tails[partPath(s.Name, c.name, valuesRole)] = c.samples.Values
			elements[c.name] = c.samples.Values.Len()
		}
	}
	if err := w.extend(ctx, tails); err != nil {
		return err
	}
	return w.commitSplit(ctx, s.Name, elements, func(m *manifest, s *splitManifest) { s.addRows(n, m.ShardRows) })
}

// commitSplit commits a change to one split, whose ragged columns have gained elements.
func (w *Writer) commitSplit(ctx context.Context, split string, elements map[string]int, change func(*manifest, *splitManifest)) error {
	before := w.current
	return w.commit(ctx, func(m *manifest) error {
		s, err := m.split(split)
		if err != nil {
			return err
		}
		for column, n := range elements {
			s.Elements[column] += n
		}
		change(m, s)
		return nil
	}, func(ctx context.Context) error {
		grown := slices.DeleteFunc(w.current.manifest.parts(), func(p part) bool {
			return p.shape[0] == before.arrays[p.path].Shape()[0]
		})
		if err := w.current.publish(ctx, grown); err != nil {
			return err
		}
		return w.completeUpdate(ctx)
	})
}

// extend writes entries past the committed ends of arrays, where no reader looks. Whatever
// a failed writer left there is overwritten.
func (w *Writer) extend(ctx context.Context, tails map[string]dtype.Buffer) error {
	paths := slices.Sorted(maps.Keys(tails))
	return each(ctx, w.home.crew, len(paths), func(ctx context.Context, i int) error {
		committed, tail := w.current.arrays[paths[i]], tails[paths[i]]
		from, to := committed.Shape()[0], committed.Shape()[0]+tail.Shape[0]
		if from == to {
			return nil
		}
		// Writing into a chunk that has gone missing would bring it back with zeros in its
		// committed rows, and so hide the damage.
		if chunks := committed.Chunks(); from > 0 && (chunks == nil || from%chunks[0] != 0) {
			if _, err := committed.ReadBuffer(ctx, array.At(from-1)); err != nil {
				return missingIsDamage(err)
			}
		}
		a, err := w.guarded(paths[i], to)
		if err != nil {
			return err
		}
		return a.WriteBuffer(ctx, tail, array.Range(from, to))
	})
}
