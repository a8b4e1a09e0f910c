// Package kerchunk reads kerchunk reference sets, which present NetCDF, TIFF and other files as Zarr
// by listing the byte range of each chunk. A set is a JSON file, perhaps compressed, or a folder of
// Parquet files.
//
// Importing the package lets [blobstore.Open] take addresses such as "refs.json/t2m":
//
//	import _ "github.com/gozarr/gozarr/blobstore/kerchunk"
//
// A reference that leads out of the folder that holds the set is followed only with
// [blobstore.WithAllowedRefs].
package kerchunk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/address"
)

// The limits of a set in Parquet. docs/kerchunk.md states them.
const (
	maxRecordSize   = 1 << 24   // rows of a Parquet file
	maxParquetBytes = 512 << 20 // of one Parquet file, stored and decoded
	maxParquetFiles = 1 << 20   // of one array
	cacheBytes      = 96 << 20  // of decoded Parquet files
)

func init() {
	blobstore.RegisterAdapter(blobstore.Adapter{Name: "kerchunk", Open: openAdapter})
}

func openAdapter(ctx context.Context, base *blobstore.Store, name, text string) (*blobstore.Store, string, error) {
	node, err := url.PathUnescape(strings.Trim(text, "/"))
	if err != nil {
		return nil, "", fmt.Errorf("%w: %w", gozarr.ErrInvalid, err)
	}
	s, err := Open(ctx, base, name)
	return s, node, err
}

// Open returns a read-only store of the set that is called name in base: a JSON file, which is read
// now, or a folder of Parquet files, which are read as they are needed. Relative references start
// from the folder that holds that file or folder. An empty name means that base is itself a folder of
// Parquet files, and then they start from base. base must stay open until the store is closed.
func Open(ctx context.Context, base *blobstore.Store, name string) (*blobstore.Store, error) {
	dir, name := path.Split(strings.TrimSuffix(name, "/"))
	base = base.Sub(strings.TrimSuffix(dir, "/"))
	index, err := openIndex(ctx, base, name)
	if err != nil {
		return nil, fmt.Errorf("reference set %q: %w", name, err)
	}
	return blobstore.NewIndexed(base, index, blobstore.IndexOptions{
		Name: name, Adapter: "kerchunk:", LiteralPaths: true,
		ReadOnly: fmt.Errorf("%w: a reference set cannot be changed; copy it to plain Zarr first", gozarr.ErrReadOnly),
	}), nil
}

// openIndex tries first the form that the name suggests, so that the usual set costs one request.
func openIndex(ctx context.Context, base *blobstore.Store, name string) (blobstore.Index, error) {
	if name == "" {
		return openParquet(ctx, base, name)
	}
	first, second := openJSON, openParquet
	if address.IsParquetName(name) {
		first, second = second, first
	}
	index, err := first(ctx, base, name)
	if !isAbsent(err) {
		return index, err
	}
	if index, other := second(ctx, base, name); !isAbsent(other) {
		return index, other
	}
	return nil, err
}

// isAbsent includes a refusal, which is how a bucket that may not be listed says "no such key".
func isAbsent(err error) bool {
	return errors.Is(err, gozarr.ErrNotFound) || errors.Is(err, blobstore.ErrObstructed) || errors.Is(err, fs.ErrPermission)
}
