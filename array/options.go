package array

import (
	"context"

	"github.com/gozarr/gozarr/internal/shapes"
)

// An Option changes how a handle behaves. Pass options to [Open], [Create] or [Array.With].
type Option func(*options)

type options struct {
	overwrite          bool
	missingAsError     bool
	keepFill           bool
	soleWriter         bool
	refreshBeforeWrite bool
	guard              func(context.Context) error
	budget             *Budget
	cache              *Cache
	maxChunkBytes      int
	maxResultBytes     int
}

func (o options) with(opts []Option) options {
	for _, apply := range opts {
		apply(&o)
	}
	if o.budget == nil || *o.budget == (Budget{}) {
		o.budget = defaultBudget()
	}
	if o.cache != nil && o.cache.chunks == nil {
		o.cache = nil
	}
	return o
}

// WithOverwrite lets [Create] delete a node that is in its way. No other writer may
// be using that node.
func WithOverwrite() Option { return func(o *options) { o.overwrite = true } }

// WithMissingChunksAsErrors makes reading a chunk that is not stored an error that
// wraps [gozarr.ErrNotFound]. By default it reads as the fill value.
func WithMissingChunksAsErrors() Option { return func(o *options) { o.missingAsError = true } }

// WithFillChunksKept stores chunks that hold only the fill value. By default they
// are left out or deleted, unless the array is v2 and has no fill value.
func WithFillChunksKept() Option { return func(o *options) { o.keepFill = true } }

// WithSoleWriter declares that the handle's shape is the array's, and that nobody
// else will change it. A write that covers all of an edge chunk inside that shape then
// replaces the chunk without reading it. Others may still write chunks, so this is less
// than [blobstore.WithSingleWriter] declares, and does not stand in for it.
func WithSoleWriter() Option { return func(o *options) { o.soleWriter = true } }

// WithWriteGuard makes every write of a chunk or shard a compare-and-swap, and calls
// guard between its read and its swap; an error cancels the write. A guard that checks
// a lease thus stops a superseded writer from damaging its successor's data. It is
// called from several goroutines, and must not read or write arrays.
//
// Guarded writes keep chunks of fill. On S3 a version is a hash of the content, so they add a
// nonce, for which shards and zstd, gzip, zlib and Blosc have room. Rewriting any other chunk
// with the bytes it had fences nobody there.
//
// A shrinking [Array.Resize] is guarded throughout. Where the store is remote or has no
// conditional delete, it leaves chunks of fill beyond the new shape. Other changes of
// metadata, [Array.Delete] and [WithOverwrite] are not guarded.
func WithWriteGuard(guard func(context.Context) error) Option {
	return func(o *options) { o.guard = guard }
}

// WithRefreshBeforeWrite makes a handle from [FromMetadata] load the array's own
// metadata before its first write. It is for metadata from a copy that may be stale.
func WithRefreshBeforeWrite() Option { return func(o *options) { o.refreshBeforeWrite = true } }

// WithBudget draws workers and memory from b, in place of the process's shared budget.
func WithBudget(b *Budget) Option { return func(o *options) { o.budget = b } }

// WithCache keeps decoded chunks in c. Nil, the default, keeps none.
func WithCache(c *Cache) Option { return func(o *options) { o.cache = c } }

// WithMaxChunkBytes limits one decoded chunk (the inner chunk, if sharded). The
// default is 2 GiB.
func WithMaxChunkBytes(n int) Option { return func(o *options) { o.maxChunkBytes = max(n, 0) } }

// WithMaxResultBytes limits a result that a read allocates. The default is the memory
// that the process may use, since Go cannot recover from running out.
func WithMaxResultBytes(n int) Option {
	return func(o *options) { o.maxResultBytes = min(max(n, 0), shapes.MaxAllocation) }
}
