package tree

import (
	"context"
	"errors"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// SettleShuffle returns the metadata by which to read an array, given its consolidated copy. That
// is the copy itself, unless it has a shuffle of no size: only the array's own document can show
// that netCDF wrote it, since Python lays out anew what it consolidates.
func SettleShuffle(ctx context.Context, st *blobstore.Store, path string, copied *metadata.Array) (*metadata.Array, error) {
	sizeless := func(c metadata.Codec) bool {
		config, _ := jsondoc.Value(c.Config).Object()
		size := string(config.Get("elementsize"))
		return c.Name == codectraits.NumcodecsPrefix+"shuffle" && (size == "0" || size == "1")
	}
	if copied.Format() != 2 || copied.Type().Size() <= 1 || !slices.ContainsFunc(copied.Codecs(), sizeless) {
		return copied, nil
	}
	own, err := node.Load(node.DocumentsOnly(ctx), st, path)
	if err != nil && !errors.Is(err, gozarr.ErrNotFound) {
		return nil, err
	}
	if m := own.Array; m != nil && m.Format() == 2 && slices.Equal(m.Shape(), copied.Shape()) && !slices.ContainsFunc(m.Codecs(), sizeless) {
		return m, nil
	}
	return copied, nil
}
