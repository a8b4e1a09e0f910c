package node

import (
	"cmp"
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/address"
)

// errParquetReferences refuses a folder that has only the metadata of its arrays in Zarr's form.
// Where their chunks are is recorded in Parquet files, so every value would read as the fill value.
// [blobstore.Store.Detect] opens such a set if the store's address is the set's or lies in it.
var errParquetReferences = fmt.Errorf(`%w: a kerchunk reference set in Parquet, whose chunks lie in other files; open it by the address of its folder, followed by "|kerchunk:"`, gozarr.ErrUnsupported)

// refuseReferences looks at the content of a .zmetadata.
func refuseReferences(zmetadata []byte) error {
	if address.IsParquetSet(zmetadata) {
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
