package conformance

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
)

func (tr trial) checkReading(t *testing.T) {
	ctx, f, st := t.Context(), tr.fixture, tr.store
	for key, data := range f.objects {
		if err := st.Put(ctx, f.Name+"/"+key, data); err != nil {
			t.Fatal(err)
		}
	}
	a, whole, err := readWhole(ctx, st, f.Name)
	switch {
	case err != nil && f.Error != "" && strings.Contains(strings.ReplaceAll(err.Error(), f.Name, ""), f.Error):
		return
	case f.Shape == nil:
		t.Fatalf("got the error %v, want one that names %q", err, f.Error)
	case err != nil:
		t.Fatalf("written by %s: %v", f.Writer, err)
	}
	if err := difference(whole, f.Shape, f.expected); err != nil {
		t.Fatalf("written by %s: %v", f.Writer, err)
	}
	expected := bufferOf(a.Type(), f.expected)
	for _, s := range share(tr, selections(f.Shape)) {
		if err := s.check(ctx, a, expected); err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
	}
}

func readWhole(ctx context.Context, st *blobstore.Store, path string, sel ...array.Selector) (*array.Array, dtype.Buffer, error) {
	a, err := array.Open(ctx, st, path)
	if err != nil {
		return nil, dtype.Buffer{}, err
	}
	whole, err := a.ReadBuffer(ctx, sel...)
	return a, whole, err
}

// A selection pairs selectors with what they must give, worked out without them.
type selection struct {
	name      string
	selectors []array.Selector
	shape     []int
	positions []int // in the flattened array
}

func (s selection) check(ctx context.Context, a *array.Array, expected dtype.Buffer) error {
	want := rawOf(gather(expected, s.positions))
	got, err := a.ReadBuffer(ctx, s.selectors...)
	if err != nil {
		return err
	}
	if err := difference(got, s.shape, want); err != nil {
		return err
	}
	var streamed []byte
	for piece, err := range a.Stream(ctx, len(want)*2/3+1, s.selectors...) {
		if err != nil {
			return fmt.Errorf("streamed: %w", err)
		}
		streamed = append(streamed, rawOf(piece)...)
	}
	if err := rawDifference(streamed, want); err != nil {
		return fmt.Errorf("streamed: %w", err)
	}
	return nil
}

// An axisPick is what a selection takes along one axis.
type axisPick struct {
	selector array.Selector
	indices  []int
	dropped  bool
}

func at(i int) axisPick { return axisPick{array.At(i), []int{i}, true} }

func span(from, to, step int) axisPick {
	return axisPick{array.Range(from, to).Step(step), sequence(from, to, step), false}
}

func list(indices ...int) axisPick { return axisPick{array.Indices(indices...), indices, false} }

func orthogonal(name string, shape []int, pick func(axis, length int) axisPick) selection {
	s := selection{name: name}
	indices := make([][]int, len(shape))
	for axis, length := range shape {
		p := pick(axis, length)
		s.selectors, indices[axis] = append(s.selectors, p.selector), p.indices
		if !p.dropped {
			s.shape = append(s.shape, len(p.indices))
		}
	}
	s.positions = outer(shape, indices)
	return s
}

func selections(shape []int) []selection {
	if len(shape) == 0 || slices.Contains(shape, 0) {
		return nil
	}
	plane := func(fixed int) func(axis, n int) axisPick {
		return func(axis, n int) axisPick {
			if axis == fixed {
				return at(n - 1)
			}
			return span(0, n, 1)
		}
	}
	return []selection{
		orthogonal("a box", shape, func(_, n int) axisPick { return span(n/3, n-n/4, 1) }),
		orthogonal("steps", shape, func(axis, n int) axisPick { return span(min(1, n-1), n, 2+axis%2) }),
		orthogonal("one element", shape, func(_, n int) axisPick { return at(n / 3) }),
		orthogonal("the last row", shape, plane(0)),
		orthogonal("the last column", shape, plane(len(shape)-1)),
		orthogonal("index lists", shape, func(_, n int) axisPick { return list(n-1, 0, n/2, n-1, n/3) }),
		points(shape),
		mask(shape),
	}
}

func points(shape []int) selection {
	const count = 7
	s := selection{name: "points", shape: []int{count}}
	coords := make([][]int, count)
	for i := range coords {
		position := 0
		for axis, length := range shape {
			index := (count - i) * (13 + 18*axis) % length
			coords[i], position = append(coords[i], index), position*length+index
		}
		s.positions = append(s.positions, position)
	}
	s.selectors = []array.Selector{array.Points(coords...)}
	return s
}

func mask(shape []int) selection {
	total := 1
	for _, length := range shape {
		total *= length
	}
	positions, set := sequence(0, total, 5+total/100), make([]bool, total)
	for _, p := range positions {
		set[p] = true
	}
	return selection{"a mask", []array.Selector{array.Mask(set, shape...)}, []int{len(positions)}, positions}
}
