package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset/split"
	"github.com/gozarr/gozarr/metadata"
)

var errClosed = fmt.Errorf("%w: %w", gozarr.ErrInvalid, closedError{})

type closedError struct{}

func (closedError) Error() string { return "it is closed" }
func (closedError) Unwrap() error { return fs.ErrClosed }

// Dataset reads the version of a dataset that was current when it was opened. Later
// appends do not show in it; later updates, which are made in place, do. It is safe for
// concurrent use.
type Dataset struct {
	snapshot *snapshot
	links    *linkOpener

	mu      sync.Mutex // orders the start of a read against Close
	open    context.Context
	cancel  context.CancelFunc
	reading sync.WaitGroup
	close   func() error
}

// Open opens the dataset at path, which is "" for the store's root. It never writes.
//
// A group without a manifest opens too: its arrays are the columns of a split named
// "train", or if it has no arrays each of its groups is a split. The folder of one split
// of a dataset is refused: open the root, and give the split's name to [Dataset.Select].
func Open(ctx context.Context, st *blobstore.Store, path string, opts ...Option) (*Dataset, error) {
	h, err := newHome(st, path, opts)
	if err != nil {
		return nil, h.wrap("open", err)
	}
	d := new(Dataset)
	if d.links, err = newLinkOpener(h); err != nil {
		return nil, h.wrap("open", err)
	}
	root, err := h.loadRoot(ctx)
	if Is(root) {
		d.snapshot, err = h.newSnapshot(ctx, root)
	} else if err == nil || errors.Is(err, gozarr.ErrNotFound) {
		d.snapshot, err = h.openPlain(ctx)
	}
	if err != nil {
		return nil, h.wrap("open", err)
	}
	d.open, d.cancel = context.WithCancel(context.Background())
	d.close = sync.OnceValue(func() error {
		d.mu.Lock()
		d.cancel()
		d.mu.Unlock()
		d.reading.Wait()
		return h.wrap("close", d.links.Close())
	})
	return d, nil
}

// Close stops the reads that are under way, loaders' too, and releases what was opened for
// links. It leaves the store open. Later reads fail with [fs.ErrClosed]. Every call returns
// the first error that the first call met.
func (d *Dataset) Close() error { return d.close() }

// reads runs f under a context that Close cancels, and makes Close wait for it.
func (d *Dataset) reads(ctx context.Context, f func(context.Context) error) error {
	d.mu.Lock()
	if d.open.Err() != nil {
		d.mu.Unlock()
		return d.snapshot.wrap("read", errClosed)
	}
	d.reading.Add(1)
	d.mu.Unlock()
	defer d.reading.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(d.open, cancel)()
	err := f(ctx)
	if err != nil && d.open.Err() != nil {
		err = errClosed
	}
	return d.snapshot.wrap("read", err)
}

// ID tells this dataset from others. A copy keeps it. A group without a manifest has one
// made from its URL.
func (d *Dataset) ID() string { return d.snapshot.manifest.ID }

// Version counts the commits up to the one that was opened. It is 0 for a group without
// a manifest.
func (d *Dataset) Version() int { return d.snapshot.manifest.Version }

// Columns returns every column, the linked ones too, in declared order.
func (d *Dataset) Columns() []Column { return d.snapshot.manifest.Schema.clone() }

// Splits returns the splits and their shard lengths, in declared order.
func (d *Dataset) Splits() []split.Info { return d.snapshot.manifest.infos() }

// Attributes returns the root's attributes, without the manifest.
func (d *Dataset) Attributes() metadata.Attributes {
	return d.snapshot.root.Attributes().Without(manifestAttribute)
}

// UnfinishedUpdate is an update that is committed, and has not been written into all of
// its columns: its writer was interrupted, or is still at work. The next writer completes it.
type UnfinishedUpdate struct {
	Split   string
	Rows    []int
	Columns []string
}

// String describes the update in a sentence.
func (u UnfinishedUpdate) String() string {
	rows := fmt.Sprintf("rows %v", u.Rows)
	if len(u.Rows) > 10 {
		rows = fmt.Sprintf("%d rows", len(u.Rows))
	}
	return fmt.Sprintf("an update of columns %q in %s of split %q was interrupted or is under way; the next writer completes it", u.Columns, rows, u.Split)
}

// Unfinished reports the update that was unfinished when the dataset was opened, if one
// was. This package reads its rows as updated. Other Zarr readers may see a mixture.
func (d *Dataset) Unfinished() (UnfinishedUpdate, bool) { return d.snapshot.manifest.unfinished() }

func (m *manifest) unfinished() (UnfinishedUpdate, bool) {
	if m.Update == nil {
		return UnfinishedUpdate{}, false
	}
	return UnfinishedUpdate{m.Update.Split, slices.Clone(m.Update.Rows), slices.Clone(m.Update.Columns)}, true
}
