package boxes

import (
	"iter"
	"slices"
	"sort"
)

// Locator returns a function from a box of indices to a box that holds every position with
// such indices. Along an index list that is the whole list, or none of it.
func (s Selection) Locator() func(indices Box) (positions Box) {
	sorted := make([][]int, len(s)) // the indices of each list, along its first axis
	for i, a := range s {
		for at := 0; at < len(a.List); at += a.Rank {
			sorted[i] = append(sorted[i], a.List[at])
		}
		slices.Sort(sorted[i])
	}
	return func(indices Box) Box {
		positions := s.Whole()
		for i, a := range s {
			low, high := indices.Start[a.Axis], indices.end(a.Axis)
			if a.List == nil {
				from, to := a.crossing(low), a.crossing(high)
				positions.Start[i], positions.Shape[i] = min(from, to), max(from-to, to-from)
			} else if sort.SearchInts(sorted[i], low) == sort.SearchInts(sorted[i], high) {
				positions.Shape[i] = 0
			}
		}
		return positions
	}
}

// crossing returns the first position that has crossed the edge just below an index.
func (a axis) crossing(edge int) int {
	return sort.Search(a.Len, func(position int) bool {
		if a.Step < 0 {
			return a.index(position) < edge
		}
		return a.index(position) >= edge
	})
}

// Carve cuts a box along the edges of the stored boxes that lie in it, until each part either
// overlaps none of them or has at least one in sparseness of its points in them. It yields
// each part, and whether any of it is stored. No part is empty.
func Carve(box Box, stored []Box, sparseness int) iter.Seq2[Box, bool] {
	return func(yield func(Box, bool) bool) {
		if box.Count() > 0 {
			carve(box, stored, sparseness, yield)
		}
	}
}

// carve reports whether yield wanted every part.
func carve(box Box, stored []Box, sparseness int, yield func(Box, bool) bool) bool {
	var covered float64 // as a fraction, since a count of points may overflow
	for _, s := range stored {
		share := 1.0
		for axis, length := range box.Shape {
			share *= float64(overlap(box, s, axis)) / float64(length)
		}
		covered += share
	}
	if len(stored) == 0 || covered*float64(sparseness) >= 1 {
		return yield(box, len(stored) > 0)
	}
	axis, at := bestCut(box, stored)
	low, high := box.clone(), box.clone()
	low.Shape[axis] = at - box.Start[axis]
	high.Start[axis], high.Shape[axis] = at, box.end(axis)-at
	for _, half := range []Box{low, high} {
		inside := slices.DeleteFunc(slices.Clone(stored), func(s Box) bool { return overlap(half, s, axis) <= 0 })
		if !carve(half, inside, sparseness, yield) {
			return false
		}
	}
	return true
}

// overlap returns the length that two boxes share along an axis. It is not positive if they are apart.
func overlap(a, b Box, axis int) int {
	return min(a.end(axis), b.end(axis)) - max(a.Start[axis], b.Start[axis])
}

// bestCut returns the middle edge on the axis that has the most edges inside the box. There is
// one unless every stored box covers the box.
func bestCut(box Box, stored []Box) (bestAxis, at int) {
	var edges []int
	most := 0
	for axis, start := range box.Start {
		edges = edges[:0]
		for _, s := range stored {
			for _, edge := range [2]int{s.Start[axis], s.end(axis)} {
				if start < edge && edge < box.end(axis) {
					edges = append(edges, edge)
				}
			}
		}
		slices.Sort(edges)
		edges = slices.Compact(edges)
		if len(edges) > most {
			bestAxis, at, most = axis, edges[len(edges)/2], len(edges)
		}
	}
	return bestAxis, at
}
