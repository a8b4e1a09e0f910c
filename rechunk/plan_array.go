package rechunk

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// planArray settles the metadata of an array's copy, and whether its objects are the source's
// own, byte for byte.
func (n *plannedNode) planArray(ctx context.Context, src *blobstore.Store, s Spec) error {
	m := n.source.Array
	format := cmp.Or(s.Format, m.Format())
	l, err := s.layout(m, format)
	if err != nil {
		return err
	}
	var verbatim *metadata.Array
	if current := layoutOf(m); slices.Equal(l.inner, current.inner) && sameGrid(l.grid, current.grid) && !n.Selection.regroups() {
		verbatim = withSameObjects(m, format)
	}
	shedsCRC32C := format < m.Format() && verbatim != nil && slices.ContainsFunc(verbatim.Codecs(), isCRC32C)
	keepsObjects := verbatim != nil && s.Compression == ""
	if keepsObjects && !shedsCRC32C {
		n.warnOfKerchunkCodec()
		n.copy.Array, n.Undecoded = verbatim, true
		return nil
	}
	a, err := array.FromMetadata(src, n.Path, n.stored())
	if err == nil {
		err = a.Supported()
	}
	if err != nil && keepsObjects {
		n.warnf(gozarr.WarnIncompatible, "it keeps crc32c, which few readers of Zarr v2 know, since its chunks cannot be decoded here")
		n.copy.Array, n.Undecoded = verbatim, true
		return nil
	} else if err != nil {
		return err
	}

	switch objects, err := holdsPythonObjects(ctx, src, n.Path, n.stored()); {
	case err != nil:
		return err
	case objects && format == m.Format() && n.Selection.regroups():
		return fmt.Errorf("%w: a part of its chunks cannot be copied without turning the numbers or objects in its json2 into strings", gozarr.ErrUnsupported)
	case objects && format == m.Format():
		n.warnf(gozarr.WarnLeftOut, "it keeps its chunks and codecs, since others would turn the numbers or objects in its json2 into strings")
		n.copy.Array, n.Undecoded = m, true
		return nil
	case objects:
		n.warnf(gozarr.WarnMeaningChanged, "Zarr v3 has no json2, so its numbers and objects become strings of their JSON, and None an empty string")
		s.Compression = cmp.Or(s.Compression, "zstd") // No second warning is to claim that every value is kept.
	}
	r := recoder{node: n, src: src, format: format, layout: l}
	if s.Compression == "" {
		n.copy.Array, err = r.withNearestCodecs(ctx)
	} else {
		n.copy.Array, err = r.build(compressing(m, format, s.Compression))
	}
	n.Undecoded = err == nil && verbatim != nil && sameDocuments(n.copy.Array, verbatim)
	return err
}

// kerchunkCodecs are those that Python has only from the package kerchunk, which uses them to describe other formats.
var kerchunkCodecs = []string{"grib", "fill_hdf_strings", "record_member", "deflate", "FITSAscii", "FITSVarBintable"}

// warnOfKerchunkCodec tells that the copy of a reference set will not be the plain Zarr that one expects.
func (n *plannedNode) warnOfKerchunkCodec() {
	for _, c := range n.source.Array.Codecs() {
		if id := strings.TrimPrefix(c.Name, codectraits.NumcodecsPrefix); slices.Contains(kerchunkCodecs, id) {
			n.warnf(gozarr.WarnIncompatible, "its chunks are copied as they are, in kerchunk's own codec %q; gozarr cannot read them, and Python only with kerchunk installed", id)
		}
	}
}

// withSameObjects returns metadata in some format for an array's objects as they are, under
// that format's keys, or nil if there is none.
func withSameObjects(m *metadata.Array, format int) *metadata.Array {
	if format == m.Format() {
		return m
	}
	spec, err := m.Spec().ToFormat(format)
	if err != nil || spec.Codecs == nil || format == 3 && checkKnownInV3(m.Codecs()) != nil {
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

// holdsPythonObjects reports whether an array that reads as strings holds anything else. Only
// its chunks can tell, so all of them are read.
func holdsPythonObjects(ctx context.Context, src *blobstore.Store, path string, m *metadata.Array) (bool, error) {
	spec := m.Spec()
	i := slices.IndexFunc(spec.Codecs, func(c metadata.Codec) bool { return c.Name == codectraits.JSONName })
	if i < 0 || !m.Type().Variable() {
		return false, nil
	}
	config, _ := jsondoc.Value(spec.Codecs[i].Config).Object()
	spec.Codecs[i].Config = config.With(codectraits.JSONVerbatim, jsondoc.Value("true")).Value().Raw()
	asJSON, err := metadata.NewArray(spec)
	if err != nil {
		return false, err
	}
	a, err := array.FromMetadata(src, path, asJSON)
	if err != nil {
		return false, err
	}
	absent := string(m.Fill().Bytes())
	for chunk, err := range a.ChunkBuffers(ctx) {
		if err != nil || slices.ContainsFunc(chunk.Items, func(text string) bool { return text != absent && text[0] != '"' }) {
			return err == nil, err
		}
	}
	return false, nil
}
