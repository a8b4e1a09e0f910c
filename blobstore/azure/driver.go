package azure

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/bloberror"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/blockblob"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

const pageSize = 1000

type driver struct {
	client      *container.Client
	prefix, url string
	pool        *http.Transport // nil if the caller's client is used
	noBatches   atomic.Bool
	hasFolders  atomic.Bool // a response has shown one
}

func (d *driver) Traits() blobstore.Traits {
	return blobstore.Traits{URL: d.url, Remote: true, ConditionalWrites: true, ConditionalDeletes: true, UniqueVersions: true}
}

func (d *driver) blob(key string) *blockblob.Client {
	return d.client.NewBlockBlobClient(d.prefix + key)
}

// once turns the SDK's retries off: it would repeat a conditional write that was applied.
func once(ctx context.Context) context.Context {
	return policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1})
}

func value[T any](p *T, otherwise T) T {
	if p == nil {
		return otherwise
	}
	return *p
}

func describe(size int64, etag *azcore.ETag, modified *time.Time, metadata map[string]*string) blobstore.Object {
	object := blobstore.Object{Info: blobstore.Info{Size: size, Version: wire.Version(string(value(etag, "")))}}
	object.Modified = value(modified, time.Time{})
	for name, tag := range metadata {
		if strings.EqualFold(name, wire.TagName) {
			object.Tag = value(tag, "")
		}
	}
	return object
}

func (d *driver) Read(ctx context.Context, key string, r blobstore.Range) (blobstore.Object, error) {
	// Without this header, Go would inflate an object that is marked as gzip.
	ctx = policy.WithHTTPHeader(once(ctx), http.Header{"Accept-Encoding": {"identity"}})
	out, err := d.blob(key).DownloadStream(ctx, &blob.DownloadStreamOptions{Range: blob.HTTPRange{Offset: r.Offset, Count: r.Length}})
	if err != nil {
		return blobstore.Object{}, classify(err)
	}
	if d.isFolder(out.ContentLength, out.Metadata) {
		_ = out.Body.Close()
		return blobstore.Object{}, gozarr.ErrNotFound
	}
	offset, size, err := wire.Extent(value(out.ContentRange, ""), value(out.ContentLength, -1))
	if err != nil {
		return blobstore.Object{}, errors.Join(err, out.Body.Close())
	}
	object := describe(size, out.ETag, out.LastModified, out.Metadata)
	object.Offset, object.Body, object.ContentEncoding = offset, out.Body, value(out.ContentEncoding, "")
	return object, nil
}

func (d *driver) Stat(ctx context.Context, key string) (blobstore.Object, error) {
	out, err := d.blob(key).GetProperties(once(ctx), nil)
	if err != nil {
		return blobstore.Object{}, classify(err)
	}
	if d.isFolder(out.ContentLength, out.Metadata) {
		return blobstore.Object{}, gozarr.ErrNotFound
	}
	if out.ContentLength == nil {
		return blobstore.Object{}, errors.New("the response gives no size")
	}
	return describe(*out.ContentLength, out.ETag, out.LastModified, out.Metadata), nil
}

func conditions(ifAbsent bool, ifVersion string) *blob.AccessConditions {
	var c blob.ModifiedAccessConditions
	if ifAbsent {
		c.IfNoneMatch = new(azcore.ETagAny)
	} else if ifVersion != "" {
		c.IfMatch = new(azcore.ETag(ifVersion))
	}
	return &blob.AccessConditions{ModifiedAccessConditions: &c}
}

func (d *driver) Write(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	err := d.upload(ctx, key, data, opts)
	if obstacle := d.obstacle(ctx, key, opts, err); obstacle != nil {
		return obstacle
	}
	return classify(err)
}

// upload returns the SDK's own error.
func (d *driver) upload(ctx context.Context, key string, data []byte, opts blobstore.WriteOptions) error {
	client, only := d.blob(key), conditions(opts.IfAbsent, opts.IfVersion)
	var metadata map[string]*string
	if opts.Tag != "" {
		metadata = map[string]*string{wire.TagName: &opts.Tag}
	}
	if len(data) <= wire.LargeUpload {
		payload := wire.Lend(data)
		defer payload.Revoke()
		_, err := client.Upload(once(ctx), payload, &blockblob.UploadOptions{Metadata: metadata, AccessConditions: only})
		return err
	}

	parts := wire.Parts(data)
	blocks := make([]string, len(parts))
	upload := rand.Text() // Racing uploads of one key share a space of block names.
	err := wire.SendParts(once(ctx), parts, classify, func(ctx context.Context, i int, part *wire.Payload) error {
		blocks[i] = base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%s%010d", upload, i))
		_, err := client.StageBlock(ctx, blocks[i], part, nil)
		return err
	})
	if err != nil {
		return err
	}
	return wire.WhileRefused(ctx, classify, func() error {
		_, err := client.CommitBlockList(once(ctx), blocks, &blockblob.CommitBlockListOptions{Metadata: metadata, AccessConditions: only})
		return err
	})
}

func (d *driver) Delete(ctx context.Context, key, ifVersion string) error {
	_, err := d.blob(key).Delete(once(ctx), &blob.DeleteOptions{AccessConditions: conditions(false, ifVersion)})
	if bloberror.HasCode(err, folderNotEmpty, notForFolders) {
		return gozarr.ErrNotFound // A folder is no object.
	}
	return classify(err)
}

// DeleteMany gives ErrUnsupported where the account or the credentials allow no batches.
// The store then deletes one by one, which also shows the cause of any real refusal.
func (d *driver) DeleteMany(ctx context.Context, keys []string) error {
	if d.noBatches.Load() {
		return gozarr.ErrUnsupported
	}
	err := d.deleteBatch(ctx, keys)
	if _, transient := errors.AsType[*wire.Transient](err); err == nil || transient || ctx.Err() != nil {
		return err
	}
	d.noBatches.Store(true)
	return gozarr.ErrUnsupported
}

func (d *driver) deleteBatch(ctx context.Context, keys []string) error {
	batch, err := d.client.NewBatchBuilder()
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := batch.Delete(d.prefix+key, nil); err != nil {
			return err
		}
	}
	out, err := d.client.SubmitBatch(once(ctx), batch, nil)
	if err != nil {
		return classify(err)
	}
	if len(out.Responses) != len(keys) {
		return errors.New("the batch was not answered in full")
	}
	var left wire.Undeleted
	for _, item := range out.Responses {
		err := classify(item.Error)
		if err == nil || err == gozarr.ErrNotFound {
			continue
		}
		transient, ok := errors.AsType[*wire.Transient](err)
		i := value(item.ContentID, -1)
		if !ok || i < 0 || i >= len(keys) {
			return err
		}
		left.Add(keys[i], transient.Err, transient.Throttled)
	}
	return left.Outcome()
}

func (d *driver) List(ctx context.Context, opts blobstore.ListOptions) ([]blobstore.Entry, string, error) {
	return d.list(ctx, opts, pageSize)
}

// list gives each folder as a Dir entry, in a deep listing too.
func (d *driver) list(ctx context.Context, opts blobstore.ListOptions, most int32) ([]blobstore.Entry, string, error) {
	listing := &container.ListBlobsHierarchyOptions{
		Prefix: new(d.prefix + opts.Prefix), MaxResults: &most, Include: container.ListBlobsInclude{Metadata: true},
	}
	if opts.Token != "" {
		listing.Marker = &opts.Token
	}
	delimiter := ""
	if opts.Shallow {
		delimiter = "/"
	}
	out, err := d.client.NewListBlobsHierarchyPager(delimiter, listing).NextPage(once(ctx))
	if err != nil {
		return nil, "", classify(err)
	}
	if out.Segment == nil {
		return nil, "", &wire.Transient{Err: errors.New("the response is not a listing")}
	}
	var page []blobstore.Entry
	for _, item := range out.Segment.BlobItems {
		key := strings.TrimPrefix(value(item.Name, ""), d.prefix)
		switch {
		case item.Properties == nil:
		case !d.isFolder(item.Properties.ContentLength, item.Metadata):
			page = append(page, blobstore.Entry{Key: key, Size: value(item.Properties.ContentLength, 0)})
		case !opts.Shallow: // A shallow listing has it as a prefix too, unless it is empty.
			page = append(page, blobstore.Entry{Key: strings.TrimSuffix(key, "/") + "/", Dir: true})
		}
	}
	for _, folder := range out.Segment.BlobPrefixes {
		page = append(page, blobstore.Entry{Key: strings.TrimPrefix(value(folder.Name, ""), d.prefix), Dir: true})
	}
	return page, value(out.NextMarker, ""), nil
}

func (d *driver) Close() error {
	if d.pool != nil {
		d.pool.CloseIdleConnections()
	}
	return nil
}

func classify(err error) error {
	if err == nil {
		return nil
	}
	if failed, ok := errors.AsType[*azidentity.AuthenticationFailedError](err); ok {
		// A token is renewed in mid-job, when the service that issues it may be busy.
		if answer := failed.RawResponse; answer != nil && wire.Passing(answer.StatusCode) {
			return &wire.Transient{Err: wire.Redact(err), NotApplied: true}
		}
		return fmt.Errorf("%w: %w", fs.ErrPermission, wire.Redact(err))
	}
	answer, ok := errors.AsType[*azcore.ResponseError](err)
	if !ok || answer.RawResponse == nil {
		return wire.Network(err)
	}
	// Only the code is shown: the body may echo a signature.
	failure := wire.Status(answer.StatusCode, answer.RawResponse.Header, answer.ErrorCode)
	switch bloberror.Code(answer.ErrorCode) {
	case bloberror.BlobNotFound:
		return gozarr.ErrNotFound
	case bloberror.BlobAlreadyExists:
		return gozarr.ErrConflict
	case bloberror.ServerBusy:
		return wire.SlowDown(failure, answer.RawResponse.Header)
	case bloberror.InvalidBlockList: // Another writer's commit dropped the staged blocks.
		return &wire.Transient{Err: failure, NotApplied: true}
	}
	return failure
}
