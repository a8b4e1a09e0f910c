package cf

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// An index finds labels in a coordinate of one dimension or none. A position is a place in the
// coordinate, and a rank is a place among its values in ascending order.
type index struct {
	*source
	values dtype.Buffer // as stored
	keys   []key        // by position
	// byRank holds the position of each rank, and leaves out missing values. It is nil if the keys ascend.
	byRank []int
	// disorder is the first position at which the keys stop ascending or descending, or -1.
	disorder int
	// words holds the distinct strings of a coordinate of text, sorted. Their keys are their places in it.
	words []string
	// resolution is the longest of a day, an hour, a minute, a second and its thousandths, in
	// seconds, of which all the dates are multiples.
	resolution float64
	// unwrapped is set if longitudes ascend or descend once whole turns are added: see unwrap.
	unwrapped []float64
}

func (s *source) loadIndex(ctx context.Context) (*index, error) {
	return s.index.get(ctx, func() (*index, error) {
		if s.kind == KindOther {
			return nil, fmt.Errorf("%w: coordinate %q holds %s, which cannot be selected by", gozarr.ErrUnsupported, s.name, s.array.Type())
		}
		values, err := s.wholeStored(ctx)
		if err != nil {
			return nil, err
		}
		ix := &index{source: s, values: values}
		if err := ix.makeKeys(ctx); err != nil {
			return nil, s.fail(err)
		}
		ix.sortKeys()
		if s.cyclic {
			ix.unwrap()
		}
		return ix, nil
	})
}

func (ix *index) makeKeys(ctx context.Context) (err error) {
	if ix.keys, err = allocate[key](shapes.Count(ix.shape)); err != nil {
		return err
	}
	switch {
	case ix.encodingErr != nil:
		return ix.encodingErr
	case ix.kind == KindText:
		return ix.makeTextKeys(ctx)
	case ix.kind == KindDuration:
		return decodeThrough(ctx, ix.source, ix.keys, ix.values, func(d time.Duration) (key, error) { return durationKey(d), nil })
	case ix.kind == KindDate:
		return ix.makeDateKeys(ctx)
	case ix.isWholeNumbers():
		integerAt := ix.integerReader(ix.values)
		for i := range ix.keys {
			ix.keys[i] = missingKey
			if n, present := integerAt(i); present {
				ix.keys[i] = integerKey(n)
			}
		}
		return nil
	}
	return decodeThrough(ctx, ix.source, ix.keys, ix.values, func(x float64) (key, error) { return key{high: x}, nil })
}

func (ix *index) makeDateKeys(ctx context.Context) error {
	dates, err := ix.allDates(ctx)
	if err != nil {
		return err
	}
	units := []time.Duration{dayStep, time.Hour, time.Minute, time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}
	for i, d := range dates {
		ix.keys[i] = dateKey(d)
		for time.Duration(d.seconds%secondsPerDay*nanosPerSecond+int64(d.nanos))%units[0] != 0 {
			units = units[1:]
		}
	}
	ix.resolution = units[0].Seconds()
	return nil
}

func (ix *index) makeTextKeys(ctx context.Context) error {
	texts := make([]string, len(ix.keys))
	if err := ix.decodeText(ctx, texts, ix.values); err != nil {
		return err
	}
	ix.words = slices.Compact(slices.Sorted(slices.Values(texts)))
	for i, text := range texts {
		ix.keys[i], _ = ix.textKey(text)
	}
	return nil
}

// findWord returns the place in words of a string, or else of that string padded with blanks, as Fortran
// writes it. If there is neither, the place is where it would be.
func (ix *index) findWord(text string) (place int, found bool) {
	i, found := slices.BinarySearch(ix.words, text)
	return i, found || i < len(ix.words) && strings.TrimRight(ix.words[i], " ") == text
}

// textKey gives a string that is not there a key between those of its neighbours.
func (ix *index) textKey(label any) (key, error) {
	text, ok := label.(string)
	if !ok {
		return key{}, fmt.Errorf("%w: the coordinate holds text, and %v is not a string", gozarr.ErrInvalid, label)
	}
	i, found := ix.findWord(text)
	if !found {
		return key{high: float64(i) - 0.5}, nil
	}
	return key{high: float64(i)}, nil
}

func (ix *index) sortKeys() {
	direction := 0
	ix.disorder = -1
	for i, k := range ix.keys {
		step := k.compare(ix.keys[max(i-1, 0)])
		if k.isMissing() || step*direction < 0 {
			ix.disorder = i
			break
		}
		if step != 0 {
			direction = step
		}
	}
	if ix.disorder < 0 && direction >= 0 {
		return
	}
	ix.byRank = make([]int, 0, len(ix.keys))
	for i, k := range ix.keys {
		if !k.isMissing() {
			ix.byRank = append(ix.byRank, i)
		}
	}
	slices.SortFunc(ix.byRank, func(a, b int) int {
		if order := ix.keys[a].compare(ix.keys[b]); order != 0 {
			return order
		}
		return a - b
	})
}

// count returns the number of values that are not missing.
func (ix *index) count() int {
	if ix.byRank == nil {
		return len(ix.keys)
	}
	return len(ix.byRank)
}

func (ix *index) position(rank int) int {
	if ix.byRank == nil {
		return rank
	}
	return ix.byRank[rank]
}

func (ix *index) keyAt(rank int) key { return ix.keys[ix.position(rank)] }

// ranks returns the ranks of the values in a span, from one up to, and not including, another.
func (ix *index) ranks(s span) (from, to int) {
	from = sort.Search(ix.count(), func(rank int) bool { return ix.keyAt(rank).compare(s.first) >= 0 })
	to = sort.Search(ix.count(), func(rank int) bool { return ix.keyAt(rank).compare(s.last) > 0 })
	return from, max(from, to)
}

// positions returns where the values in a span are, in stored order.
func (ix *index) positions(s span) []int {
	from, to := ix.ranks(s)
	found := make([]int, to-from)
	for i := range found {
		found[i] = ix.position(from + i)
	}
	slices.Sort(found)
	return found
}

// nearest returns the rank of the value nearest to a key, and whether the key is within one step of
// the values. The index must not be empty.
func (ix *index) nearest(k key) (rank int, within bool) {
	above, _ := ix.ranks(span{k, k})
	if above > 0 && above < ix.count() {
		if k.minus(ix.keyAt(above-1)) < ix.keyAt(above).minus(k) {
			return above - 1, true
		}
		return above, true
	}
	rank = min(above, ix.count()-1)
	edge := ix.keyAt(rank)
	from, to := ix.ranks(span{edge, edge})
	inner := from - 1
	if above == 0 {
		inner = to
	}
	if inner < 0 || inner == ix.count() {
		return rank, k.compare(edge) == 0
	}
	return rank, ix.withinStep(k.minus(edge), edge.minus(ix.keyAt(inner)), edge.high)
}

// withinStep compares a distance from the edge of the grid with the step there. Both are differences
// of rounded numbers, so it allows a few units in the last place.
func (ix *index) withinStep(distance, step, edge float64) bool {
	slack := (math.Abs(edge) + math.Abs(step)) * 0x1p-21
	if ix.kind != KindNumber || ix.isWholeNumbers() {
		slack = 0
	} else if ix.encoding.Type != dtype.Float32 {
		slack *= 0x1p-29
	}
	return math.Abs(distance) <= math.Abs(step)+slack
}

// label spells the value at a position, for an error.
func (ix *index) label(position int) string {
	return ix.spell(context.Background(), ix.values, position)
}

// extent describes the values, for an error.
func (ix *index) extent() string {
	first, last := 0, len(ix.keys)-1
	switch {
	case ix.count() == 0:
		return "the coordinate has no values"
	case ix.count() == 1:
		return "the coordinate's one value is " + ix.label(ix.position(0))
	case ix.disorder >= 0 && ix.unwrapped == nil:
		first, last = ix.position(0), ix.position(ix.count()-1)
	}
	return "the coordinate runs from " + ix.label(first) + " to " + ix.label(last)
}
