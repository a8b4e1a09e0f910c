package describe

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// An Extent is the range of a coordinate's decoded values: numbers, or strings for dates, durations and text.
type Extent struct {
	// First and Last are the ends of a coordinate with at most one dimension.
	First json.RawMessage `json:"first,omitempty"`
	Last  json.RawMessage `json:"last,omitempty"`
	// Min and Max leave out missing values. They are known only if the whole coordinate was read.
	Min json.RawMessage `json:"min,omitempty"`
	Max json.RawMessage `json:"max,omitempty"`
	// AcrossSeam marks longitudes such as 290, 355, 0, 40, whose extent is from First to Last.
	AcrossSeam bool `json:"across_seam,omitempty"`
}

// A coordinate is read whole within these limits.
const (
	maxWholeValues = 1 << 21
	maxWholeChunks = 16
	// The ends of a dimension's coordinate are as a rule its extremes, and take two chunks.
	maxDimensionChunks = 2
)

// maxChunkBytes bounds what a look at a coordinate's ends may decode.
const maxChunkBytes = 128 << 20

// readExtent reads all of a small coordinate, the ends of a large one with one dimension, and nothing of any other.
func readExtent(ctx context.Context, c *cf.Variable) (e Extent, err error) {
	if c.Len() == 0 || c.Kind() == cf.KindOther {
		return e, nil
	}
	if err := c.Array().Supported(); err != nil {
		return e, err
	}
	chunkLimit, ordered := maxWholeChunks, c.Kind() != cf.KindText
	if slices.Equal(c.Dimensions(), []string{c.Name()}) {
		chunkLimit = maxDimensionChunks
	}
	whole := ordered && c.Len() <= maxWholeValues && chunkCount(c.Array()) <= chunkLimit
	rank := len(c.Shape())
	if !whole && rank > 1 {
		return e, nil
	}
	// The array is read directly, because package cf would read and keep all of a coordinate.
	var ends []array.Selector
	if !whole && rank == 1 {
		ends = append(ends, array.Indices(0, -1))
	}
	stored, err := c.Array().ReadBuffer(ctx, ends...)
	if err != nil {
		return e, err
	}
	return extentOf(ctx, c, stored, whole)
}

func chunkCount(a *array.Array) int {
	count, chunks := 1, a.Chunks()
	if chunks == nil {
		return shapes.Count(a.Grid().Counts())
	}
	for axis, length := range a.Shape() {
		count = shapes.Mul(count, shapes.CeilDiv(length, chunks[axis]))
	}
	return count
}

// extentOf takes the stored values of a whole coordinate, or of its two ends.
func extentOf(ctx context.Context, c *cf.Variable, stored dtype.Buffer, whole bool) (e Extent, err error) {
	isTime := c.Kind() == cf.KindDate || c.Kind() == cf.KindDuration
	decoded := stored
	if !isTime {
		if decoded, err = cf.DecodeBuffer(ctx, c, stored); err != nil || decoded.Len() == 0 {
			return e, err
		}
	}
	spell := func(i int) json.RawMessage {
		if isTime {
			text := dtype.NewBuffer(dtype.String, []int{1})
			err = cmp.Or(err, cf.Decode(ctx, c, text.Items, stored.Slice(i, i+1)))
			return render.AppendJSON(nil, text, 0)
		}
		return render.AppendJSON(nil, decoded, i)
	}
	if len(c.Shape()) <= 1 {
		e.First, e.Last = spell(0), spell(decoded.Len()-1)
	}
	if whole {
		// As numbers, times are counts that sort as they do.
		numbers := make([]float64, stored.Len())
		err = cmp.Or(err, cf.Decode(ctx, c, numbers, stored))
		for i, x := range numbers {
			if isTime && x == math.MinInt64 { // NaT
				numbers[i] = math.NaN()
			}
		}
		if least, greatest := extremes(numbers); least >= 0 {
			e.Min, e.Max = spell(least), spell(greatest)
		}
		e.AcrossSeam = c.Axis() == cf.AxisLongitude && len(c.Shape()) == 1 && crossesSeam(numbers)
	}
	if err != nil {
		return Extent{}, err
	}
	return e, nil
}

// crossesSeam reports whether longitudes run one way around the circle, and jump once as numbers.
func crossesSeam(longitudes []float64) bool {
	jumps := 0
	for i := 1; i < len(longitudes); i++ {
		step := longitudes[i] - longitudes[i-1]
		if math.Abs(step) > 180 {
			jumps++
		}
		if !(math.Remainder(step, 360)*math.Remainder(longitudes[1]-longitudes[0], 360) > 0) {
			return false
		}
	}
	return jumps == 1
}

// extremes returns where the least and the greatest number are, or -1 if all are NaN.
func extremes(numbers []float64) (least, greatest int) {
	least, greatest = -1, -1
	for i, x := range numbers {
		if math.IsNaN(x) {
			continue
		}
		if least < 0 || x < numbers[least] {
			least = i
		}
		if greatest < 0 || x >= numbers[greatest] {
			greatest = i
		}
	}
	return least, greatest
}
