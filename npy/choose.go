package npy

import (
	"context"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/codectraits/choose"
)

// ChooseCompression is [array.ChooseCompression] for the file's values, of which it reads a
// sample. It returns what [Import] uses for this spec in place of [array.AutoCompression]. The
// spec's Shape and Type are replaced by the file's.
func (f *File) ChooseCompression(ctx context.Context, spec array.Spec) (string, error) {
	if err := choose.CheckOpen(spec.Compression, spec.Codecs); err != nil {
		return "", err
	}
	spec.Shape, spec.Type, spec.Compression = f.Shape(), f.typ, ""
	m, err := spec.Metadata()
	if err != nil {
		return "", err
	}
	a, err := array.FromMetadata(blobstore.NewMemory(), "", m)
	if err != nil {
		return "", err
	}
	target := choose.TargetOf(m, a.Chunks())
	var memory scratch
	return choose.Compression(ctx, target, choose.Flat(target, f.fortran, func(ctx context.Context, box boxes.Box) (dtype.Buffer, error) {
		return f.readBox(ctx, &memory, f.shape, box.Start, box.Shape)
	}))
}
