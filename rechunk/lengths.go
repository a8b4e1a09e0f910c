package rechunk

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// Lengths give a chunk or shard shape to the arrays of a copy, by position or by name
// but not both. It is an error if they apply to no array.
type Lengths struct {
	// ByPosition applies to every array that has as many dimensions.
	ByPosition []int
	// ByName applies to every dimension that has one of these names.
	ByName map[string]int
}

// Whole is the length that stands for all of a dimension.
const Whole = -1

// ParseLengths parses lengths by position, as in "100,16,16", or by name, as in "time=-1,lat=16".
func ParseLengths(text string) (Lengths, error) {
	var l Lengths
	for item := range strings.SplitSeq(strings.TrimSuffix(strings.Trim(text, "()[] "), ","), ",") {
		equals := strings.LastIndexByte(item, '=')
		name := strings.TrimSpace(item[:max(equals, 0)])
		length, err := strconv.Atoi(strings.TrimSpace(item[equals+1:]))
		_, repeated := l.ByName[name]
		switch {
		case err != nil || length <= 0 && length != Whole || equals >= 0 && name == "":
			return Lengths{}, fmt.Errorf("%w: %q is not a positive length, %d for a whole dimension, or NAME=LENGTH", gozarr.ErrInvalid, item, Whole)
		case repeated:
			return Lengths{}, fmt.Errorf("%w: %q is given twice", gozarr.ErrInvalid, name)
		case equals < 0:
			l.ByPosition = append(l.ByPosition, length)
		case l.ByName == nil:
			l.ByName = map[string]int{name: length}
		default:
			l.ByName[name] = length
		}
	}
	if l.ByPosition != nil && l.ByName != nil {
		return Lengths{}, fmt.Errorf("%w: give lengths by position or by name, not both", gozarr.ErrInvalid)
	}
	return l, nil
}

func (l Lengths) given() bool { return len(l.ByPosition) > 0 || len(l.ByName) > 0 }

func (l Lengths) check(ranks map[int]bool, names map[string]bool) error {
	rank := len(l.ByPosition)
	if rank > 0 && len(l.ByName) > 0 {
		return fmt.Errorf("lengths are given both by position and by name")
	}
	if rank > 0 && !ranks[rank] {
		return fmt.Errorf("%s given, but the source has %s", wording.Count(rank, "length"), describeRanks(ranks))
	}
	lengths := slices.Clone(l.ByPosition)
	for _, name := range slices.Sorted(maps.Keys(l.ByName)) {
		if !names[name] {
			return fmt.Errorf("no dimension is named %q; the source's names are %q", name, slices.Sorted(maps.Keys(names)))
		}
		lengths = append(lengths, l.ByName[name])
	}
	for _, length := range lengths {
		if length <= 0 && length != Whole {
			return fmt.Errorf("the length %d is neither positive nor %d, for a whole dimension", length, Whole)
		}
	}
	return nil
}

func describeRanks(ranks map[int]bool) string {
	sorted := slices.Sorted(maps.Keys(ranks))
	switch len(sorted) {
	case 0:
		return "no arrays"
	case 1:
		return wording.Count(sorted[0], "dimension")
	}
	return "arrays of " + wording.Ints(sorted) + " dimensions"
}

// apply returns an array's lengths with those replaced that l gives, and whether there were
// any. Lengths that the caller did not spell out in full are rounded up to a multiple of unit.
func (l Lengths) apply(m *metadata.Array, current, unit []int) ([]int, bool) {
	lengths, applied := slices.Clone(current), false
	shape, names := m.Shape(), m.DimensionNames()
	for axis := range lengths {
		length, exact := 0, false
		if len(l.ByPosition) == len(shape) {
			length, exact = l.ByPosition[axis], true
		} else if names != nil {
			length = l.ByName[names[axis]]
		}
		applied = applied || length != 0
		if length == Whole {
			length, exact = max(1, shape[axis]), false
		}
		if lengths[axis] = cmp.Or(length, current[axis]); !exact && unit != nil {
			lengths[axis] = shapes.Mul(shapes.CeilDiv(lengths[axis], unit[axis]), unit[axis])
		}
	}
	return lengths, applied
}
