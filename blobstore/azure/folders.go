package azure

import (
	"context"
	"errors"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

// The answers of an account with a hierarchical namespace, for which the SDK has no names.
const (
	folderNotEmpty bloberror.Code = "DirectoryIsNotEmpty"
	notForFolders  bloberror.Code = "OperationNotSupportedOnDirectory"
	notInThisState bloberror.Code = "OperationNotAllowedInCurrentState"
	pathConflict   bloberror.Code = "PathConflict"
)

// isFolder reports whether a blob stands for a folder. An account with a hierarchical namespace
// shows its folders so, and Hadoop and blobfuse write such blobs to other accounts.
func (d *driver) isFolder(size *int64, metadata map[string]*string) bool {
	for name, mark := range metadata {
		if strings.EqualFold(name, "hdi_isfolder") && strings.EqualFold(value(mark, ""), "true") && value(size, 0) == 0 {
			d.hasFolders.Store(true)
			return true
		}
	}
	return false
}

// ListFew lets the store see whether a folder holds an object. The first page is long enough to
// get past the folders above the first chunk of an array.
func (d *driver) ListFew(ctx context.Context, opts blobstore.ListOptions) ([]blobstore.Entry, string, error) {
	if opts.Token != "" {
		return d.List(ctx, opts)
	}
	return d.list(ctx, opts, 16)
}

// obstacle returns the error for a write that failed because a hierarchical namespace allows no
// blob and folder of one name, and otherwise nil. It removes an empty folder that is in the way.
func (d *driver) obstacle(ctx context.Context, key string, opts blobstore.WriteOptions, failure error) error {
	if opts.IfVersion == "" && bloberror.HasCode(failure, bloberror.BlobNotFound) {
		return errors.New("a part of the key's path is a blob, which a hierarchical namespace does not allow")
	}
	taken := opts.IfAbsent && d.hasFolders.Load() && bloberror.HasCode(failure, bloberror.BlobAlreadyExists, bloberror.ConditionNotMet)
	if !taken && !bloberror.HasCode(failure, folderNotEmpty, notForFolders, notInThisState, pathConflict) {
		return nil
	}
	found, err := d.blob(key).GetProperties(once(ctx), nil)
	if err == nil && !d.isFolder(found.ContentLength, found.Metadata) {
		return nil
	}
	if err != nil {
		return ifTransient(err)
	}
	_, err = d.blob(key).Delete(once(ctx), &blob.DeleteOptions{AccessConditions: conditions(false, string(value(found.ETag, "")))})
	inTheWay := errors.New("the key is the name of a folder, which a hierarchical namespace does not allow")
	if err == nil || bloberror.HasCode(err, bloberror.BlobNotFound, bloberror.ConditionNotMet) {
		return &wire.Transient{Err: inTheWay, NotApplied: true}
	}
	if err := ifTransient(err); err != nil {
		return err
	}
	return inTheWay
}

// ifTransient returns the passing failure of a request that followed a refused write, or nil.
func ifTransient(err error) error {
	transient, ok := errors.AsType[*wire.Transient](classify(err))
	if !ok {
		return nil
	}
	transient.NotApplied = true
	return transient
}
