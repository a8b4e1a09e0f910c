package array_test

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/gozarr/gozarr/array"
)

// model is an array as a map from index to value, with none of the engine's arithmetic.
type model struct {
	shape  []int
	fill   int32
	values map[[4]int]int32
}

func cell(index []int) (key [4]int) {
	copy(key[:], index)
	return key
}

func (m *model) at(index []int) int32 {
	if v, ok := m.values[cell(index)]; ok {
		return v
	}
	return m.fill
}

func (m *model) read(indices [][]int) []int32 {
	values := []int32{}
	for _, index := range indices {
		values = append(values, m.at(index))
	}
	return values
}

func (m *model) write(indices [][]int, values []int32) {
	for i, index := range indices {
		m.values[cell(index)] = values[i]
	}
}

func (m *model) resize(shape []int) {
	m.shape = slices.Clone(shape)
	for key := range m.values {
		for axis, length := range shape {
			if key[axis] >= length {
				delete(m.values, key)
			}
		}
	}
}

// everyIndex lists the indices of a shape in C order.
func everyIndex(shape []int) [][]int {
	indices := [][]int{{}}
	for _, length := range shape {
		var axis [][]int
		for i := range length {
			axis = append(axis, []int{i})
		}
		indices = product(indices, axis)
	}
	return indices
}

func product(heads, tails [][]int) (all [][]int) {
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, slices.Concat(head, tail))
		}
	}
	return all
}

// A choice is a selection, with the indices that it must pick and the shape it must give.
type choice struct {
	sel     []array.Selector
	indices [][]int
	shape   []int
}

func (c choice) String() string { return fmt.Sprintf("%+v", c.sel) }

func randomChoice(rng *rand.Rand, shape []int, boxesOnly bool) choice {
	c := choice{indices: [][]int{{}}, shape: []int{}}
	ellipsis := false
	for axis := 0; axis < len(shape); {
		length, rank := shape[axis], 1
		// either writes an index from the start or from the end.
		either := func(i, length int) int { return i - rng.IntN(2)*length }
		var s array.Selector
		var picked [][]int
		kind := rng.IntN(9)
		if length == 0 || boxesOnly && kind > 4 {
			kind = 0
		}
		switch kind {
		case 0:
			if s, picked = array.All(), everyIndex([]int{length}); !ellipsis && rng.IntN(3) == 0 {
				s, ellipsis = array.Ellipsis(), true
			}
		case 1:
			i := rng.IntN(length)
			s, picked = array.At(either(i, length)), [][]int{{i}}
		case 2, 3:
			from, to, step := rng.IntN(length), rng.IntN(length), 1+rng.IntN(2)*rng.IntN(6)
			if s = array.Range(either(from, length), either(to, length)).Step(step); kind == 3 {
				s, to = array.Range(from, length+rng.IntN(3)).Step(step), length
			}
			for i := from; i < to; i += step {
				picked = append(picked, []int{i})
			}
		case 4:
			from, step := rng.IntN(length), 1+rng.IntN(4)
			s = array.From(either(from, length)).Step(-step)
			for i := from; i >= 0; i -= step {
				picked = append(picked, []int{i})
			}
		case 5, 6:
			var list []int
			for range rng.IntN(2 * length) {
				i := rng.IntN(length)
				list, picked = append(list, either(i, length)), append(picked, []int{i})
			}
			s = array.Indices(list...)
		case 7:
			rank += rng.IntN(len(shape) - axis)
			var mask []bool
			for _, index := range everyIndex(shape[axis : axis+rank]) {
				if mask = append(mask, rng.IntN(3) > 0); mask[len(mask)-1] {
					picked = append(picked, index)
				}
			}
			s = array.Mask(mask, shape[axis:axis+rank]...)
		case 8:
			if rank += rng.IntN(len(shape) - axis); slices.Contains(shape[axis:axis+rank], 0) {
				rank = 1
			}
			all := everyIndex(shape[axis : axis+rank])
			for range 1 + rng.IntN(12) {
				picked = append(picked, all[rng.IntN(len(all))])
			}
			s = array.Points(picked...)
		}
		if c.sel, c.indices = append(c.sel, s), product(c.indices, picked); kind != 1 {
			c.shape = append(c.shape, len(picked))
		}
		axis += rank
	}
	return c
}
