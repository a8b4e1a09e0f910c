package kerchunk

import (
	"bytes"
	"context"
	"io"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/reftable"
)

// A tableIndex is the [blobstore.Index] of references that are all in memory.
type tableIndex struct{ table *reftable.Table }

// Find implements [blobstore.Index].
func (x tableIndex) Find(_ context.Context, key string) (blobstore.Reference, error) {
	ref, found := x.table.Find(key)
	if !found {
		return blobstore.Reference{}, gozarr.ErrNotFound
	}
	return blobstore.Reference{Data: ref.Data, URL: ref.URL, Offset: ref.Offset, Length: ref.Length}, nil
}

// List implements [blobstore.Index].
func (x tableIndex) List(ctx context.Context, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	return x.table.List(ctx, dir, shallow, func(e reftable.Entry) error { return visit(blobstore.Entry{Key: e.Key, Size: e.Size, Dir: e.Dir}) })
}

// Close implements [blobstore.Index].
func (tableIndex) Close() error { return nil }

func openJSON(ctx context.Context, base *blobstore.Store, name string) (blobstore.Index, error) {
	table, err := loadJSON(ctx, base, name)
	if err != nil {
		return nil, err
	}
	return tableIndex{table}, nil
}

// loadJSON streams a local file. A remote one is fetched whole, which the store does in parallel.
func loadJSON(ctx context.Context, base *blobstore.Store, name string) (*reftable.Table, error) {
	if base.Remote() {
		data, err := base.Get(ctx, name, reftable.MaxJSONBytes)
		if err != nil {
			return nil, err
		}
		return reftable.ReadJSON(ctx, bytes.NewReader(data), int64(len(data)))
	}
	snapshot, err := base.Snapshot(ctx, name, blobstore.Info{})
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	info, err := snapshot.Info(ctx)
	if err != nil {
		return nil, err
	}
	if info.Size > reftable.MaxJSONBytes {
		return nil, reftable.TooLarge("the file has %d bytes, and may have %d GiB", info.Size, reftable.MaxJSONBytes>>30)
	}
	return reftable.ReadJSON(ctx, &snapshotReader{ctx: ctx, snapshot: snapshot, size: info.Size}, info.Size)
}

// snapshotReader reads an object from its start to its end.
type snapshotReader struct {
	ctx      context.Context
	snapshot *blobstore.Snapshot
	at, size int64
}

func (r *snapshotReader) Read(p []byte) (int, error) {
	if r.at == r.size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.size-r.at)]
	if err := r.snapshot.ReadAt(r.ctx, p, r.at); err != nil {
		return 0, err
	}
	r.at += int64(len(p))
	return len(p), nil
}
