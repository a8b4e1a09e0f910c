package node

import (
	"bytes"
	"cmp"
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// errParquetReferences refuses a folder that has only the metadata of its arrays in Zarr's form.
// Where their chunks are is recorded in Parquet files, so every value would read as the fill value.
var errParquetReferences = fmt.Errorf("%w: a kerchunk reference set in Parquet, whose chunks lie in other files; open it with xarray's kerchunk engine and write that as Zarr", gozarr.ErrUnsupported)

// refuseReferences looks at the content of a .zmetadata. That of a reference set also says how
// many references each Parquet file has.
func refuseReferences(zmetadata []byte) error {
	const mark = "record_size"
	if !bytes.Contains(zmetadata, []byte(mark)) {
		return nil
	}
	whole, err := jsondoc.Parse(zmetadata)
	if err != nil {
		return nil //nolint:nilerr // Whoever parses it as consolidated metadata reports that.
	}
	if members, _ := whole.Object(); members.Get(mark) != nil {
		return fmt.Errorf("%s: %w", Zmetadata, errParquetReferences)
	}
	return nil
}

// ExplainReferences is for after a failure at a clean path. If the folder is a reference set it
// returns the error that says so, and otherwise the cause.
func ExplainReferences(ctx context.Context, st *blobstore.Store, path string, cause error) error {
	zmetadata, _ := Read(ctx, st, Key(path, Zmetadata)) // The cause stands if it cannot be read.
	return cmp.Or(inDocument(path, refuseReferences(zmetadata)), cause)
}
