package icechunk

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// newFiles writes files that must all be on disk before the repo file names them.
type newFiles struct {
	store, batch *blobstore.Store
	syncBatch    func(context.Context) error
	// failure stays, because a second sync would not report what the first has lost.
	failure error

	mu sync.Mutex
	// forCommits has the keys of the metadata files that attempts to commit have written.
	forCommits []string
}

func newFilesIn(store *blobstore.Store) *newFiles {
	f := &newFiles{store: store}
	f.batch, f.syncBatch = store.Batch()
	return f
}

func (f *newFiles) put(ctx context.Context, key string, data []byte) error {
	return notApplied(f.batch.Put(ctx, key, data))
}

// putEncoded stores the result of one of the format's encoders.
func (f *newFiles) putEncoded(ctx context.Context, key string, file []byte, err error) error {
	if err := checkEncoded(file, err); err != nil {
		return err
	}
	f.mu.Lock()
	f.forCommits = append(f.forCommits, key)
	f.mu.Unlock()
	return f.put(ctx, key, file)
}

// sync must not run at the same time as put.
func (f *newFiles) sync(ctx context.Context) error {
	if f.failure == nil {
		f.failure = notApplied(f.syncBatch(ctx))
		f.batch, f.syncBatch = f.store.Batch()
	}
	return f.failure
}

// checkEncoded returns an encoder's error, or one for a file that is too large to be read again.
func checkEncoded(file []byte, err error) error {
	if err == nil && len(file) > maxStoredFile {
		return fmt.Errorf("%w: the file would have %d bytes, and the limit is %d", gozarr.ErrTooLarge, len(file), maxStoredFile)
	}
	return err
}

// notApplied returns the failure to write a file that nothing refers to yet. Whatever became of
// that file, the repository is unchanged.
func notApplied(err error) error {
	if errors.Is(err, gozarr.ErrOutcomeUnknown) {
		return errors.New("the repository is unchanged, since a file could not be stored: " + err.Error())
	}
	return err
}

// deleteFiles removes files that this process wrote and that nothing refers to. It stops at the
// first failure: what is left does no harm, and Icechunk's garbage collection removes it.
func (r *Repository) deleteFiles(ctx context.Context, keys []string) {
	if len(keys) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), aftercareTime)
	defer cancel()
	batch, _ := r.store.Batch() // The deletions need not survive a power cut.
	deletions, ctx := errgroup.WithContext(ctx)
	deletions.SetLimit(32)
	for i := 0; i < len(keys) && ctx.Err() == nil; i++ {
		deletions.Go(func() error { return batch.Delete(ctx, keys[i]) })
	}
	_ = deletions.Wait()
}
