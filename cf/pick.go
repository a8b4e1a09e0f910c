package cf

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
)

// pick finds the positions that a selector's labels stand for.
func (ix *index) pick(sel Selector) (array.Pick, error) {
	if _, found := ix.findWord(sel.text); found && sel.text != "" {
		sel = Nearest(sel.name, sel.text)
	}
	spans, err := spansOf(sel, ix.spanOf)
	if err != nil {
		return array.Pick{}, err
	}
	if ix.count() == 0 {
		return array.Pick{}, ix.empty()
	}
	switch sel.form {
	case formNearest:
		return ix.pickNearest(spans[0], sel.labels[0])
	case formRange:
		return ix.pickRange(spans[0], spans[1])
	}
	var positions []int
	for i, s := range spans {
		found := ix.matches(s)
		if len(found) == 0 {
			return array.Pick{}, ix.absent(s, sel.labels[i])
		}
		positions = append(positions, found...)
	}
	return pickOf(positions), nil
}

// spansOf reads a selector's labels. The open end of a range is infinitely far.
func spansOf(sel Selector, spanOf func(label any) (span, error)) (spans []span, err error) {
	if len(sel.labels) == 0 {
		return nil, fmt.Errorf("%w: the selection is empty, as the list is", gozarr.ErrBounds)
	}
	spans = make([]span, len(sel.labels))
	for i, label := range sel.labels {
		if label == nil {
			end := [...]key{lowestKey, highestKey}[i]
			spans[i] = span{end, end}
		} else if spans[i], err = spanOf(label); err != nil {
			return nil, err
		}
	}
	return spans, nil
}

// matches returns the positions of exactly the values in a span. On a longitude, a value that is
// not there as given is looked for a turn away.
func (ix *index) matches(s span) []int {
	found := ix.positions(span{ix.rounded(s.first), ix.rounded(s.last)})
	for _, turns := range []float64{1, -1} {
		if ix.cyclic && len(found) == 0 {
			found = ix.positions(ix.turned(s.first.high, s.first.high, turns))
		}
	}
	return found
}

func (ix *index) pickNearest(s span, label any) (array.Pick, error) {
	found := ix.matches(s)
	// A date with minutes names a moment. Any shorter one names only its period.
	isPeriod := ix.kind == KindDate && s.seconds() > 61
	switch {
	case len(found) == 1 && (ix.kind != KindDate || s.seconds() < 1.5*ix.resolution || s.first == s.last):
		return onePick(found[0]), nil
	case len(found) > 0:
		return pickOf(found), nil
	case isPeriod || ix.kind == KindText:
		return array.Pick{}, ix.absent(s, label)
	}
	position, within := ix.nearestPosition(s.first)
	if !within {
		return array.Pick{}, fmt.Errorf("%w: %v is more than a step outside the grid: %s", gozarr.ErrBounds, label, ix.extent())
	}
	if found = ix.positions(span{ix.keys[position], ix.keys[position]}); len(found) > 1 {
		return pickOf(found), nil
	}
	return onePick(position), nil
}

func (ix *index) nearestPosition(k key) (position int, within bool) {
	if ix.cyclic {
		return ix.nearestLongitude(k.high)
	}
	rank, within := ix.nearest(ix.rounded(k))
	return ix.position(rank), within
}

func (ix *index) pickRange(from, to span) (array.Pick, error) {
	if ix.disorder >= 0 && ix.unwrapped == nil {
		return array.Pick{}, ix.notMonotonic()
	}
	if ix.cyclic && ix.needsArc(from.first, to.last) {
		return ix.pickOrEmpty(ix.arc(from.first.high, to.last.high))
	}
	if from.first.compare(to.last) > 0 {
		from, to = to, from
	}
	within := span{ix.rounded(from.first), ix.rounded(to.last)}
	if ix.byRank != nil {
		return ix.pickOrEmpty(ix.positions(within))
	}
	first, end := ix.ranks(within)
	if first == end {
		return array.Pick{}, ix.empty()
	}
	return array.Pick{Rank: 1, Start: first, Step: 1, Len: end - first}, nil
}

func (ix *index) notMonotonic() error {
	fault := "neither ascends nor descends: it has " + ix.label(ix.disorder)
	if ix.keys[ix.disorder].isMissing() {
		fault = "has a missing value (NaN, or its fill value)"
	}
	return fmt.Errorf("%w: a range needs a coordinate that is monotonic, and this one %s at index %d; list the values instead", gozarr.ErrInvalid, fault, ix.disorder)
}

func (ix *index) pickOrEmpty(positions []int) (array.Pick, error) {
	if len(positions) == 0 {
		return array.Pick{}, ix.empty()
	}
	return pickOf(positions), nil
}

func (ix *index) empty() error {
	return fmt.Errorf("%w: the selection is empty: %s", gozarr.ErrBounds, ix.extent())
}

// absent says that a label is not there, and what is.
func (ix *index) absent(s span, label any) error {
	if ix.kind == KindText {
		return fmt.Errorf("%w: the coordinate has no value %.60q; %s", gozarr.ErrBounds, label, thereAre(ix.words))
	}
	position, _ := ix.nearestPosition(s.first)
	return fmt.Errorf("%w: the selection is empty at %v: the nearest value is %s, and %s", gozarr.ErrBounds, label, ix.label(position), ix.extent())
}

// pickPositions selects along a dimension that has no coordinate, where the labels are the indices.
func pickPositions(sel Selector, length int) (array.Pick, error) {
	spans, err := spansOf(sel, func(label any) (span, error) {
		k, ok := asNumber(label)
		if !ok || k.high != math.Trunc(k.high) || k.high < 0 {
			return span{}, fmt.Errorf("the dimension has no coordinate: %w", wrongLabel(label, "an index"))
		}
		return span{k, k}, nil
	})
	if err != nil {
		return array.Pick{}, err
	}
	positions := make([]int, len(spans))
	for i, s := range spans {
		positions[i] = int(min(max(s.first.high, 0), float64(length), 1<<62))
	}
	checked := positions
	if sel.form == formRange {
		slices.Sort(positions)
		checked = positions[:1]
	}
	if slices.Max(checked) >= length {
		return array.Pick{}, fmt.Errorf("%w: the dimension has no coordinate, and its indices are below %d", gozarr.ErrBounds, length)
	}
	switch sel.form {
	case formNearest:
		return onePick(positions[0]), nil
	case formRange:
		return array.Pick{Rank: 1, Start: positions[0], Step: 1, Len: min(positions[1], length-1) - positions[0] + 1}, nil
	}
	return pickOf(positions), nil
}

func onePick(position int) array.Pick {
	return array.Pick{Rank: 1, Start: position, Step: 1, Len: 1, Dropped: true}
}

// pickOf returns a range if the positions are consecutive, since that is faster to read and to copy.
func pickOf(positions []int) array.Pick {
	for i, position := range positions {
		if position != positions[0]+i {
			return array.Pick{Rank: 1, Step: 1, Len: len(positions), List: positions}
		}
	}
	return array.Pick{Rank: 1, Start: positions[0], Step: 1, Len: len(positions)}
}
