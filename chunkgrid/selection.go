package chunkgrid

import (
	"cmp"
	"slices"
)

// A Selection is the product of its spans, which take the axes in order. Each span
// is one axis of the result.
type Selection []Span

// A Span picks elements along one axis, or points across neighbouring axes, and
// knows the place of each in the result. It keeps them in ascending order,
// whatever order the result has; repeats keep the order they were given in.
type Span struct {
	rank, count int

	start, step  int // evenly spaced picks, when coords is nil
	out, outStep int

	coords []int // rank numbers for each pick
	outs   []int
}

// Strided picks count indices from start, step apart. Step may be negative, but not zero.
func Strided(start, step, count int) Span {
	if count <= 1 {
		step = 1
	}
	if step < 0 {
		return Span{rank: 1, count: count, start: start + step*(count-1), step: -step, out: count - 1, outStep: -1}
	}
	return Span{rank: 1, count: count, start: start, step: step, outStep: 1}
}

// Listed picks points across rank axes, given one after another in any order.
// Rank is at least 1. It does not keep coords.
func Listed(rank int, coords []int) Span {
	count := len(coords) / rank
	outs := make([]int, count)
	for i := range outs {
		outs[i] = i
	}
	sortByKey(outs, coords, rank)
	return Span{rank: rank, count: count, coords: gather(coords, rank, outs), outs: outs}
}

// sortByKey sorts positions by their keys, which are width numbers each. Ties ascend.
func sortByKey(positions, keys []int, width int) {
	slices.SortFunc(positions, func(a, b int) int {
		for d := range width {
			if x, y := keys[a*width+d], keys[b*width+d]; x != y {
				return cmp.Compare(x, y)
			}
		}
		return a - b
	})
}

func gather(values []int, width int, positions []int) []int {
	picked := make([]int, 0, len(values))
	for _, i := range positions {
		picked = append(picked, values[i*width:][:width]...)
	}
	return picked
}

// Rank returns how many axes the span takes.
func (s *Span) Rank() int { return s.rank }

// Len returns how many picks the span has.
func (s *Span) Len() int { return s.count }

// Index returns the i-th pick's index along the span's d-th axis.
func (s *Span) Index(i, d int) int {
	if s.coords != nil {
		return s.coords[i*s.rank+d]
	}
	return s.start + i*s.step
}

// Place returns the i-th pick's position in the result.
func (s *Span) Place(i int) int {
	if s.coords != nil {
		return s.outs[i]
	}
	return s.out + i*s.outStep
}

// Steps returns how far apart the picks and their places are, if evenly spaced.
func (s *Span) Steps() (index, place int, even bool) { return s.step, s.outStep, s.coords == nil }

// Distinct returns how many different elements the span picks.
func (s *Span) Distinct() int {
	n := s.count
	for i := s.rank; i < len(s.coords); i += s.rank {
		if slices.Equal(s.coords[i-s.rank:i], s.coords[i:i+s.rank]) {
			n--
		}
	}
	return n
}
