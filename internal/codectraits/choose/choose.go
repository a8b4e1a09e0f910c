// Package choose picks the compression of a new array by trying a few on a sample of its values.
//
// The choice follows from the values and the shapes alone. Nothing is timed, all arithmetic
// is on integers, and sizes come from encoders that give the same bytes in every build.
package choose

import (
	"context"
	"slices"
)

// tolerancePercent is how much more than the smallest a faster candidate may store.
const tolerancePercent = 3

// Compression returns the choice for an array, spelled as array.Spec.Compression is. With
// nothing but the fill value to go by, that is the default.
func Compression(ctx context.Context, target Target, source Source) (string, error) {
	sample, err := takeSample(ctx, target, source)
	if err != nil {
		return "", err
	}
	sizes, err := measure(ctx, target, sample)
	if err != nil {
		return "", err
	}
	return pick(target.candidates(), sizes).String(), nil
}

// pick returns the first candidate that is close to the smallest, and no larger than the default.
func pick(candidates []candidate, sizes map[candidate]int) candidate {
	smallest := sizes[standard]
	for _, size := range sizes {
		smallest = min(smallest, size)
	}
	limit := min(smallest+smallest*tolerancePercent/100, sizes[standard])
	for _, c := range candidates {
		if size, tried := sizes[c]; tried && size <= limit {
			return c
		}
	}
	return standard
}

// measure returns the bytes that candidates take for a sample. The thorough level is slow,
// so it is tried only on the arrangement that does best at the quick level.
func measure(ctx context.Context, target Target, sample [][]byte) (map[candidate]int, error) {
	sizes := map[candidate]int{}
	if len(sample) == 0 {
		return sizes, nil
	}
	s, err := newScale(target.Type)
	if err != nil {
		return nil, err
	}
	try := func(c candidate) error {
		for _, chunk := range sample {
			size, err := s.size(c, chunk)
			if err != nil {
				return err
			}
			sizes[c] += size
		}
		return ctx.Err()
	}
	for _, c := range slices.DeleteFunc(target.candidates(), candidate.isThorough) {
		if err := try(c); err != nil {
			return nil, err
		}
	}
	best := standard
	for _, c := range target.candidates() {
		if c.method == quickZstd && sizes[c] < sizes[best] {
			best = c
		}
	}
	return sizes, try(candidate{thoroughZstd, best.shuffle})
}
