package format

import (
	"iter"
	"slices"
)

// Indices is a list of chunks' indices, in half the memory of a slice for each. The zero value is empty.
type Indices struct {
	coords []uint32
	ends   []int // of each index in coords
}

// Grow makes room for n more indices of a rank.
func (l *Indices) Grow(n, rank int) {
	l.coords, l.ends = slices.Grow(l.coords, n*rank), slices.Grow(l.ends, n)
}

// Add appends a copy of an index.
func (l *Indices) Add(index []uint32) {
	l.coords = append(l.coords, index...)
	l.ends = append(l.ends, len(l.coords))
}

// Len returns the number of indices.
func (l Indices) Len() int { return len(l.ends) }

// At returns the index at a position. It is part of the list.
func (l Indices) At(i int) []uint32 {
	start, end := 0, l.ends[i]
	if i > 0 {
		start = l.ends[i-1]
	}
	return l.coords[start:end:end]
}

// All yields the positions and the indices.
func (l Indices) All() iter.Seq2[int, []uint32] {
	return func(yield func(int, []uint32) bool) {
		for i := range l.ends {
			if !yield(i, l.At(i)) {
				return
			}
		}
	}
}
