package array

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/codectraits/choose"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

// AutoCompression asks a copy or an import to choose the compression as [ChooseCompression]
// does. [Create] refuses it, because it has no values to go by.
const AutoCompression = "auto"

// ChooseCompression returns a [Spec.Compression] for an array that is to hold some values,
// which are all of its elements in C order. It tries a few lossless chains on a sample of the
// spec's chunks, and picks the fastest to read among those within 3% of the smallest.
// zarr-python and TensorStore read every one of them.
//
// In v3 the chain has a checksum. In v2 zstd has one and Blosc has none, so Blosc is chosen
// only for storing less. Nothing is timed, so a release makes the same choice on every machine
// and in every build. An array with nothing but the fill value gets the default.
//
// The spec's Compression must be empty or [AutoCompression], and its Codecs nil.
func ChooseCompression[T any](ctx context.Context, spec Spec, values []T) (string, error) {
	target, err := spec.target()
	if err != nil {
		return "", err
	}
	binding, err := dtype.Bind[T](spec.Type)
	if err != nil {
		return "", err
	}
	if len(values) != shapes.Count(spec.Shape) {
		return "", fmt.Errorf("%w: a slice of %d elements for an array of shape %v", gozarr.ErrBounds, len(values), spec.Shape)
	}
	return choose.Compression(ctx, target, choose.Flat(target, false, func(_ context.Context, box boxes.Box) (dtype.Buffer, error) {
		window := dtype.NewBuffer(spec.Type, box.Shape)
		return window, binding.Encode(window, choose.Gather(values, spec.Shape, box, 1))
	}))
}

// ChooseCompression is like the function [ChooseCompression], for a new array that is to hold
// this one's values. The spec's Shape and Type are replaced by this array's.
//
// It reads a bounded sample, within the handle's [Budget], and lists the chunks if that finds
// mostly the fill value. Where the two arrays' chunks lie across each other, it tries parts of chunks.
func (a *Array) ChooseCompression(ctx context.Context, spec Spec) (string, error) {
	// A fixed cost, where the store's own would make the sample depend on how the array is reached.
	const requestBytes = 256 << 10
	if err := a.Supported(); err != nil {
		return "", err
	}
	v := a.view()
	spec.Shape, spec.Type = v.shape, v.typ
	target, err := spec.target()
	if err != nil {
		return "", err
	}
	return choose.Compression(ctx, target, choose.Source{
		Chunks: choose.TargetOf(v.meta, v.chunks).Chunks, RequestBytes: requestBytes,
		Read: func(ctx context.Context, box boxes.Box) (dtype.Buffer, error) {
			return a.ReadBuffer(ctx, Region(box).Selectors()...)
		},
		Stored: func(ctx context.Context) ([]boxes.Box, error) { return a.storedBoxes(ctx, v) },
	})
}

// target applies the defaults to a spec whose compression is still to be chosen.
func (s Spec) target() (choose.Target, error) {
	if err := choose.CheckOpen(s.Compression, s.Codecs); err != nil {
		return choose.Target{}, err
	}
	s.Compression = ""
	m, err := s.Metadata()
	if err != nil {
		return choose.Target{}, err
	}
	s.chooseLayout()
	return choose.TargetOf(m, s.Chunks), nil
}

// storedBoxes returns the indices of each stored object. A listing has no fixed order, so
// one that cannot be finished gives none.
func (a *Array) storedBoxes(ctx context.Context, v *view) ([]boxes.Box, error) {
	const maxKeys = 1 << 16
	var stored []boxes.Box
	complete, err := node.ListChunks(ctx, a.store, a.path, v.meta, maxKeys, func(coords []int) bool {
		stored = append(stored, boxes.IndicesOf(v.grid, v.shape, boxes.At(coords)))
		return true
	})
	if !complete {
		return nil, err
	}
	return stored, nil
}
