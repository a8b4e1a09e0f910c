package codec

import (
	"encoding/json"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	register("reshape", newReshape, Traits{Kind: ArrayToArray, Lossless: true})
}

const reshapeMaxRank = 64

// reshape gives a chunk another shape and keeps the order of its elements.
type reshape struct{ base }

func newReshape(s *settings, in Spec) (Codec, error) {
	var entries []json.RawMessage
	if json.Unmarshal(s.take("shape"), &entries) != nil {
		return nil, invalidf("shape must be a list")
	}
	if len(entries) > reshapeMaxRank {
		return nil, fmt.Errorf("%w: a shape of %d dimensions exceeds the limit of %d", gozarr.ErrTooLarge, len(entries), reshapeMaxRank)
	}
	shape, err := resolveReshape(entries, in.Shape)
	if err != nil {
		return nil, err
	}
	out := in
	out.Shape = shape
	return &reshape{base{in, out, s.finish()}}, nil
}

// resolveReshape takes for each new dimension a length, a list of the old dimensions
// that it merges, or -1 for whatever is left.
func resolveReshape(entries []json.RawMessage, old []int) ([]int, error) {
	shape := make([]int, len(entries))
	merged := make([][]int, len(entries))
	free, nextAxis := -1, 0
	for i, entry := range entries {
		if json.Unmarshal(entry, &shape[i]) == nil {
			if shape[i] == -1 && free < 0 {
				free, shape[i] = i, 1
			} else if shape[i] <= 0 {
				return nil, invalidf("shape[%d] is %s, want a positive length, or -1 once", i, entry)
			}
			continue
		}
		if json.Unmarshal(entry, &merged[i]) != nil {
			return nil, invalidf("shape[%d] is %.40s, want a length or a list of dimensions", i, entry)
		}
		shape[i] = 1
		for _, axis := range merged[i] {
			if axis < nextAxis || axis >= len(old) {
				return nil, invalidf("shape[%d] names dimension %d; they must increase and be below %d", i, axis, len(old))
			}
			shape[i], nextAxis = shapes.Mul(shape[i], old[axis]), axis+1
		}
	}
	if free >= 0 {
		shape[free] = shapes.Count(old) / max(shapes.Count(shape), 1)
	}
	if shapes.Count(shape) != shapes.Count(old) {
		return nil, invalidf("a chunk of shape %v cannot take the shape %v", old, shape)
	}
	for i, axes := range merged {
		if len(axes) > 0 && (shapes.Count(shape[:i]) != shapes.Count(old[:axes[0]]) ||
			shapes.Count(shape[i+1:]) != shapes.Count(old[axes[len(axes)-1]+1:])) {
			return nil, invalidf("dimension %d of %v does not line up with dimensions %v of %v", i, shape, axes, old)
		}
	}
	return shape, nil
}

func (c *reshape) EncodeArray(dst, src dtype.Buffer) error { return dtype.Convert(dst, src) }
func (c *reshape) DecodeArray(dst, src dtype.Buffer) error { return dtype.Convert(dst, src) }
