package main

import (
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/npy"
	"github.com/gozarr/gozarr/rechunk"
)

// spec returns the spec of the array that the flags ask for. Lengths are read as a copy reads them.
func (f *importFlags) spec(file *npy.File) (array.Spec, error) {
	spec := array.Spec{
		Shape: file.Shape(), Type: file.Type(),
		Compression: f.layout.codec, Format: f.layout.format, DimensionNames: f.dimensionNames,
	}
	spec.Chunks = spellOut(f.layout.chunks.ByPosition, spec.Shape, nil)
	spec.Shards = spellOut(f.layout.shards.ByPosition, spec.Shape, spec.Chunks)
	if !f.layout.shards.none() || spec.Chunks != nil {
		return spec, nil
	}
	// A large array gets shards unless its chunks are given, so give it those that it would get.
	m, err := array.Spec{Shape: spec.Shape, Type: spec.Type, Format: spec.Format}.Metadata()
	if err != nil {
		return spec, err
	}
	a, err := array.FromMetadata(blobstore.NewMemory(), "", m)
	if err == nil {
		spec.Chunks = a.Chunks()
	}
	return spec, err
}

// spellOut replaces [rechunk.Whole] with the length of the axis, rounded up to whole units if
// there are any. It leaves lengths of the wrong rank for the spec to refuse.
func spellOut(lengths, shape, unit []int) []int {
	lengths = slices.Clone(lengths)
	for axis, length := range lengths {
		if length != rechunk.Whole || axis >= len(shape) {
			continue
		}
		lengths[axis] = max(shape[axis], 1)
		if axis < len(unit) && unit[axis] > 0 {
			lengths[axis] = shapes.Mul(shapes.CeilDiv(lengths[axis], unit[axis]), unit[axis])
		}
	}
	return lengths
}
