package rechunk

import (
	"cmp"
	"slices"
	"sort"
)

// A stretch is the numbers from one up to, but not including, another.
type stretch struct{ from, to int }

func (s stretch) len() int { return max(0, s.to-s.from) }

func (s stretch) within(outer stretch) stretch {
	return stretch{max(s.from, outer.from), min(s.to, outer.to)}
}

// stretches is a set of numbers, as stretches that are sorted and do not touch.
type stretches []stretch

// merge makes a set out of stretches in any order, reusing their memory.
func merge(list []stretch) stretches {
	slices.SortFunc(list, func(a, b stretch) int { return cmp.Compare(a.from, b.from) })
	set := list[:0]
	for _, s := range list {
		if n := len(set); n > 0 && s.from <= set[n-1].to {
			set[n-1].to = max(set[n-1].to, s.to)
		} else if s.len() > 0 {
			set = append(set, s)
		}
	}
	return set
}

// touching returns the stretches that have a number in common with s, uncut.
func (set stretches) touching(s stretch) stretches {
	set = set[sort.Search(len(set), func(i int) bool { return set[i].to > s.from }):]
	return set[:sort.Search(len(set), func(i int) bool { return set[i].from >= s.to })]
}

// missing returns the numbers of s that are not in the set.
func (set stretches) missing(s stretch) stretches {
	var gaps stretches
	for _, have := range set.touching(s) {
		if have.from > s.from {
			gaps = append(gaps, stretch{s.from, have.from})
		}
		s.from = have.to
	}
	if s.len() > 0 {
		gaps = append(gaps, s)
	}
	return gaps
}

func (set stretches) len() int {
	n := 0
	for _, s := range set {
		n += s.len()
	}
	return n
}
