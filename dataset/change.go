package dataset

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// columnChange is one column's new samples, as they are stored, at some rows of a split.
type columnChange struct {
	name    string
	rows    []int
	samples Stack
}

// entries returns what the change puts in arrays of rows, by path, given that ragged
// values go at the split's committed end.
func (c columnChange) entries(s *splitManifest) map[string]dtype.Buffer {
	if !c.samples.ragged() {
		return map[string]dtype.Buffer{partPath(s.Name, c.name, samplesRole): c.samples.Values}
	}
	starts, lengths := raggedEntries(c.samples, s.Elements[c.name])
	return map[string]dtype.Buffer{partPath(s.Name, c.name, startRole): starts, partPath(s.Name, c.name, shapeRole): lengths}
}

// givenSamples checks rows against the schema, and returns their samples by column.
func givenSamples[R any](schema columns, rows []R) (map[string][]dtype.Buffer, error) {
	binding, err := bindRow(reflect.TypeFor[R](), schema, writing)
	if err != nil {
		return nil, err
	}
	given, err := binding.encode(reflect.ValueOf(rows))
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		c, err := schema.writable(name)
		if err != nil {
			return nil, err
		}
		for i, sample := range given[name] {
			if err := checkSample(c, sample); err != nil {
				return nil, fmt.Errorf("row %d of %d: %w", i, len(rows), err)
			}
		}
	}
	return given, nil
}

func (cs columns) writable(name string) (Column, error) {
	c, err := cs.find(name)
	if c.linked() {
		return c, fmt.Errorf("column %q: %w: it is linked, so transform %q writes it", name, gozarr.ErrInvalid, c.Transform)
	}
	return c, err
}

func checkSample(c Column, sample dtype.Buffer) error {
	if err := c.check(sample); err != nil {
		return err
	}
	err := sample.Validate()
	if err == nil && c.Link {
		err = linkOf(sample).check()
	}
	if err != nil {
		return fmt.Errorf("column %q: %w", c.Name, err)
	}
	return nil
}

// derive returns the changes to the given columns and to the linked columns that follow them.
func (w *Writer) derive(ctx context.Context, kind ChangeKind, s *splitManifest, rows []int, given map[string][]dtype.Buffer) ([]columnChange, error) {
	schema := w.current.manifest.Schema
	transforms, err := w.home.registry.transforms(schema)
	if err != nil {
		return nil, err
	}
	var changes []columnChange
	contents := maps.Clone(given)
	for _, c := range schema {
		if given[c.Name] == nil {
			continue
		}
		stack, err := stackOf(given[c.Name], c.stored().IsRagged())
		if err == nil && c.Link {
			contents[c.Name], err = w.openLinks(ctx, stack, slices.ContainsFunc(schema, func(f Column) bool {
				return f.Follows == c.Name && !transforms[f.Name].blind
			}))
		}
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", c.Name, err)
		}
		changes = append(changes, columnChange{c.Name, rows, stack})
	}
	for _, c := range schema {
		if !c.linked() || kind != Appended && given[c.Follows] == nil {
			continue
		}
		change, err := w.follow(ctx, kind, s, rows, c, transforms[c.Name], contents[c.Follows])
		if err != nil {
			return nil, fmt.Errorf("linked column %q: %w", c.Name, err)
		}
		if len(change.rows) > 0 {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// openLinks returns what links point to if that is needed, and otherwise verifies them if asked to.
func (w *Writer) openLinks(ctx context.Context, links Stack, needed bool) ([]dtype.Buffer, error) {
	if needed {
		return w.links.resolve(ctx, links)
	}
	if w.home.verifyLinks {
		return nil, w.links.verify(ctx, links)
	}
	return nil, nil
}

// follow applies a linked column's transform. followed is nil if the transform needs no samples.
func (w *Writer) follow(ctx context.Context, kind ChangeKind, s *splitManifest, rows []int, c Column, t Transform, followed []dtype.Buffer) (change columnChange, err error) {
	var previous Stack
	if kind != Appended {
		if previous, err = w.current.read(ctx, s.Name, c, rows); err != nil {
			return change, err
		}
	}
	var samples []dtype.Buffer
	for i, row := range rows {
		event := Change{Kind: kind}
		if followed != nil {
			event.Sample = followed[i]
		}
		if kind != Appended {
			event.Previous = previous.Sample(i)
		}
		sample, changed, err := t.Apply(event)
		if err == nil && !changed {
			if kind != Appended {
				continue
			}
			sample, err = c.blank()
		}
		if err == nil {
			err = checkSample(c, sample)
		}
		if err != nil {
			return change, fmt.Errorf("transform %q at row %d: %w", c.Transform, row, err)
		}
		// The transform may use the same memory for its next answer.
		sample = dtype.Buffer{Type: sample.Type, Shape: slices.Clone(sample.Shape), Bytes: slices.Clone(sample.Bytes), Items: slices.Clone(sample.Items)}
		samples, change.rows = append(samples, sample), append(change.rows, row)
	}
	if change.name = c.Name; len(samples) > 0 {
		change.samples, err = stackOf(samples, c.IsRagged())
	}
	return change, err
}

// blank returns a sample of zeros, which is empty along ragged axes.
func (c Column) blank() (dtype.Buffer, error) {
	shape := slices.Clone(c.Shape)
	for axis := range shape {
		shape[axis] = max(shape[axis], 0)
	}
	return allocate(c.Type, shape)
}
