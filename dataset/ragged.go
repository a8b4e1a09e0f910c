package dataset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// extents is where some samples of a ragged column lie in its values.
type extents struct {
	values *array.Array
	starts []int
	shapes [][]int
}

// locate finds the samples of a ragged column at some rows.
//
// An update puts a sample past the end of the values, and then rewrites its start and
// its shape, in that order. They are read here in the opposite order, so a start that
// lies within this version's values always comes with its own shape. One that lies past
// them is looked up again in a later version, which knows of the update.
func (s *snapshot) locate(ctx context.Context, split string, c Column, rows []int) (extents, error) {
	for at := s; ; {
		e, err := at.extentsOf(ctx, split, c, rows)
		if !errors.Is(err, errPastTheValues) {
			return e, err
		}
		later, laterErr := s.newer(ctx, at.manifest.Version)
		if laterErr != nil {
			return e, laterErr
		}
		if later == nil || later.arrays[partPath(split, c.Name, valuesRole)] == nil {
			return e, err
		}
		at = later
	}
}

var errPastTheValues = fmt.Errorf("%w: a sample ends past the values", gozarr.ErrCorrupt)

// extentsOf is locate within this version.
func (s *snapshot) extentsOf(ctx context.Context, split string, c Column, rows []int) (extents, error) {
	lengths, err := s.readRows(ctx, partPath(split, c.Name, shapeRole), rows)
	if err != nil {
		return extents{}, err
	}
	starts, err := s.readRows(ctx, partPath(split, c.Name, startRole), rows)
	if err != nil {
		return extents{}, err
	}
	e := extents{s.arrays[partPath(split, c.Name, valuesRole)], unsafecast.Slice[int](starts.Bytes), nil}
	e.shapes = slices.Collect(slices.Chunk(unsafecast.Slice[int](lengths.Bytes), len(c.Shape)))
	elements := e.values.Shape()[0]
	for i, shape := range e.shapes {
		if e.starts[i] < 0 || !c.admits(shape) {
			return e, fmt.Errorf("row %d of %q: %w: a sample of %s has the shape %v and starts at %d", rows[i], split, gozarr.ErrCorrupt, c, shape, e.starts[i])
		}
		if shapes.Add(e.starts[i], shapes.Count(shape)) > elements {
			return e, fmt.Errorf("row %d of %q: %w: it has the shape %v and starts at %d, and there are %d", rows[i], split, errPastTheValues, shape, e.starts[i], elements)
		}
	}
	return e, nil
}

// run is a stretch of values that holds some samples, and shares no chunk with another run.
type run struct {
	from, to int
	samples  []int
}

// runs sorts the samples, and joins those that touch or share a chunk.
func (e extents) runs() []run {
	var sorted []int
	for i, shape := range e.shapes {
		if shapes.Count(shape) > 0 {
			sorted = append(sorted, i)
		}
	}
	slices.SortFunc(sorted, func(a, b int) int { return cmp.Compare(e.starts[a], e.starts[b]) })
	chunkOf := func(element int) int { return e.values.Grid().Locate(0, element) }
	if chunks := e.values.Chunks(); chunks != nil {
		chunkOf = func(element int) int { return element / chunks[0] }
	}
	var runs []run
	for at, i := range sorted {
		from := e.starts[i]
		if n := len(runs); n == 0 || from > runs[n-1].to && chunkOf(from) != chunkOf(runs[n-1].to-1) {
			runs = append(runs, run{from: from, samples: sorted[at:at]})
		}
		last := &runs[len(runs)-1]
		last.to = max(last.to, from+shapes.Count(e.shapes[i]))
		last.samples = last.samples[:len(last.samples)+1]
	}
	return runs
}

func (s *snapshot) readRagged(ctx context.Context, split string, c Column, rows []int) (Stack, error) {
	e, err := s.locate(ctx, split, c, rows)
	if err != nil {
		return Stack{}, err
	}
	stack, err := newRaggedStack(c.Type, e.shapes)
	if err != nil {
		return stack, err
	}
	runs := e.runs()
	return stack, each(ctx, s.crew, len(runs), func(ctx context.Context, i int) error {
		r := runs[i]
		if len(r.samples) == 1 {
			return missingIsDamage(e.values.ReadBufferInto(ctx, stack.Sample(r.samples[0]), array.Range(r.from, r.to)))
		}
		values, err := e.values.ReadBuffer(ctx, array.Range(r.from, r.to))
		if err != nil {
			return missingIsDamage(err)
		}
		for _, sample := range r.samples {
			from, to := stack.bounds(sample)
			copyElements(stack.Values, from, values, e.starts[sample]-r.from, to-from)
		}
		return nil
	})
}

// raggedEntries returns the entries of start and shape for samples whose values are stored from base on.
func raggedEntries(s Stack, base int) (starts, lengths dtype.Buffer) {
	starts = dtype.NewBuffer(dtype.Int64, []int{s.Len()})
	for i, start := 0, unsafecast.Slice[int](starts.Bytes); i < len(start); i++ {
		start[i] = base + s.Offsets[i]
	}
	lengths = dtype.NewBuffer(dtype.Int64, []int{s.Len(), len(s.Shapes[0])})
	copy(unsafecast.Slice[int](lengths.Bytes), slices.Concat(s.Shapes...))
	return starts, lengths
}
