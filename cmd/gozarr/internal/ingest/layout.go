package ingest

import (
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/rechunk"
)

// Fit gives a spec the file's shape and type, and reads its lengths as a copy does:
// [rechunk.Whole] is all of an axis, in whole chunks if it is a shard's. With noShards
// not even a large array gets any.
func (s Source) Fit(spec array.Spec, noShards bool) (array.Spec, error) {
	spec.Shape, spec.Type = s.File.Shape, s.File.Type
	spec.Chunks = s.spellOut(spec.Chunks, nil)
	spec.Shards = s.spellOut(spec.Shards, spec.Chunks)
	if !noShards || spec.Chunks != nil {
		return spec, nil
	}
	m, err := spec.Metadata()
	if err != nil {
		return spec, err
	}
	a, err := array.FromMetadata(blobstore.NewMemory(), "", m)
	if err == nil {
		spec.Chunks = a.Chunks() // Given chunks get no shards.
	}
	return spec, err
}

// spellOut leaves lengths of the wrong rank for the spec to refuse.
func (s Source) spellOut(lengths, unit []int) []int {
	lengths = slices.Clone(lengths)
	for axis, length := range lengths {
		if length != rechunk.Whole || axis >= len(s.File.Shape) {
			continue
		}
		if lengths[axis] = max(s.File.Shape[axis], 1); axis < len(unit) && unit[axis] > 0 {
			lengths[axis] = shapes.Mul(shapes.CeilDiv(lengths[axis], unit[axis]), unit[axis])
		}
	}
	return lengths
}
