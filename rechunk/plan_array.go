package rechunk

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

// planArray settles the metadata of an array's copy, and whether its objects are the source's own.
func (n *plannedNode) planArray(_ context.Context, src *blobstore.Store, s Spec) (err error) {
	n.copy.Array, n.Undecoded, err = s.copyOf(src, n.Path, n.source.Array)
	return err
}

// copyOf returns the metadata of an array's copy, and whether its objects are the source's
// own, byte for byte.
func (s Spec) copyOf(src *blobstore.Store, path string, m *metadata.Array) (copy *metadata.Array, undecoded bool, err error) {
	format := cmp.Or(s.Format, m.Format())
	l, err := s.layout(m, format)
	if err != nil {
		return nil, false, err
	}
	var verbatim *metadata.Array
	if current := layoutOf(m); slices.Equal(l.inner, current.inner) && sameGrid(l.grid, current.grid) {
		if verbatim = withSameObjects(m, format); verbatim != nil && s.Compression == "" {
			return verbatim, true, nil
		}
	}
	if copy, err = reencoded(src, path, m, format, l, s.Compression); err != nil {
		return nil, false, err
	}
	return copy, verbatim != nil && sameDocuments(copy, verbatim), nil
}

// withSameObjects returns metadata in some format for an array's objects as they are, under
// that format's keys, or nil if there is none to be recommended.
func withSameObjects(m *metadata.Array, format int) *metadata.Array {
	if format == m.Format() {
		return m
	}
	spec, err := m.Spec().ToFormat(format)
	if err != nil || spec.Codecs == nil || format == 2 && slices.ContainsFunc(spec.Codecs, isCRC32C) {
		return nil
	}
	converted, _ := metadata.NewArray(spec) // Re-encoding may work, or will name the obstacle.
	return converted
}

func sameDocuments(a, b *metadata.Array) bool {
	first, err := a.Documents()
	second, _ := b.Documents()
	return err == nil && slices.EqualFunc(first, second, func(a, b metadata.Document) bool { return bytes.Equal(a.Data, b.Data) })
}
