// Package stored gives package chunkio the objects of a store as sources. It keeps all the
// ranges of a read to one version of an object, and remembers shard indexes between reads.
package stored

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
	"github.com/gozarr/gozarr/internal/lru"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/pool"
)

// Objects is the stored chunks or shards of one array. It is safe for concurrent use.
type Objects struct {
	*node.ChunkKeys
	store   *blobstore.Store
	indexes *lru.Cache[string, *chunkio.Shard, *keptIndex] // by key, and by the layout that it was checked against
	layers  int                                            // of gzip
	plain   atomic.Bool                                    // the store has been found to be no repository and no set
}

// New returns the objects that a store has under some keys. The codecs end by putting
// gzipLayers of gzip around each.
func New(st *blobstore.Store, keys *node.ChunkKeys, gzipLayers int) *Objects {
	return &Objects{ChunkKeys: keys, store: st, indexes: lru.New[string, *chunkio.Shard, *keptIndex](indexCacheBytes, nil), layers: gzipLayers}
}

// ForContent returns a context in which the store gives a whole object as the codecs made it,
// without any gzip that an uploader put around it.
func (s *Objects) ForContent(ctx context.Context) context.Context {
	return (&contentcoding.Request{OwnLayers: s.layers}).In(ctx)
}

// maxRereads is how often a read by range starts again because its object was replaced.
// After that it takes the object whole, which no writer can disturb.
const maxRereads = 3

var (
	errAbsent   = fmt.Errorf("the object was %w", gozarr.ErrNotFound)
	errReplaced = errors.New("the object was replaced during the read")
	errWrapped  = errors.New("the object's ranges may be those of an uploader's gzip")
)

// Read has a chain read a task from an object. If the object turns out to be absent, or to have
// been replaced, the chain reads all of the task again.
func (s *Objects) Read(ctx context.Context, key string, chain *chunkio.Chain, t *chunkio.Task) error {
	indexed := s.store.Gathers()
	err := s.readStored(ctx, key, chain, t)
	// A handle that was made from metadata has read no document, so its store may not know yet that
	// its address is that of a repository or a set, where no chunk is a file of that name.
	if errors.Is(err, errAbsent) && !indexed && !s.plain.Load() {
		switch found, failure := s.store.Detect(ctx); {
		case failure != nil:
			return failure
		case found:
			err = s.readStored(ctx, key, chain, t)
		default:
			s.plain.Store(true)
		}
	}
	if errors.Is(err, errAbsent) {
		s.ForgetIndex(key)
		return chain.Read(ctx, chunkio.Source{}, t)
	}
	return err
}

// readStored is Read for an object that exists, and otherwise gives errAbsent.
func (s *Objects) readStored(ctx context.Context, key string, chain *chunkio.Chain, t *chunkio.Task) error {
	// An old v2 array may spell its keys in a second way, which Find tries if the first is absent.
	return s.Find(key, func(key string) error {
		for range maxRereads {
			err := s.attempt(ctx, key, chain, t)
			if err == errWrapped {
				break
			}
			if !errors.Is(err, errReplaced) {
				return err
			}
			s.ForgetIndex(key)
		}
		latest := s.newObject(key, nil)
		return latest.explain(chain.WithFetched(ctx, chunkio.SourceOf(latest), t, func(src chunkio.Source) error { return chain.Read(ctx, src, t) }))
	})
}

func (s *Objects) attempt(ctx context.Context, key string, chain *chunkio.Chain, t *chunkio.Task) error {
	o := s.newObject(key, chain.Shard())
	defer func() {
		if o.snapshot != nil {
			_ = o.snapshot.Close()
		}
	}()
	err := chain.Read(ctx, chunkio.SourceOf(o), t)
	// A valid index shows that a shard is not wrapped. A plain chunk has only its length, which may match by chance.
	doubtful := errors.Is(err, gozarr.ErrCorrupt) || errors.Is(err, errReplaced) || err == nil && o.shard == nil
	if o.snapshot != nil && o.coding.Seen() == contentcoding.Gzip && doubtful {
		s.ForgetIndex(key)
		return errWrapped
	}
	return o.explain(err)
}

// object implements [chunkio.Object] for one attempt at a read.
type object struct {
	*Objects
	key    string
	shard  *chunkio.Shard // nil if the object is not one
	coding contentcoding.Request

	expected blobstore.Info // the version that a kept index describes
	opening  sync.Once
	snapshot *blobstore.Snapshot
	err      error // from opening
}

func (s *Objects) newObject(key string, shard *chunkio.Shard) *object {
	return &object{Objects: s, key: key, shard: shard, coding: contentcoding.Request{OwnLayers: s.layers}}
}

func (o *object) forContent(ctx context.Context) context.Context {
	if !o.store.Remote() {
		return ctx
	}
	return o.coding.In(ctx)
}

// explain names the Content-Encoding of an object that could not be decoded.
func (o *object) explain(err error) error {
	if coding := o.coding.Seen(); coding != "" && errors.Is(err, gozarr.ErrCorrupt) {
		return fmt.Errorf("%w (the object is marked Content-Encoding: %s, and only valid gzip is undone)", err, coding)
	}
	return err
}

func (o *object) Cost() chunkio.Cost { return chunkio.Cost(o.store.Cost(o.key)) }

func (o *object) Get(ctx context.Context, limit int) ([]byte, error) {
	data, err := o.store.GetInto(o.forContent(ctx), o.key, int64(limit), pool.Get)
	if errors.Is(err, gozarr.ErrNotFound) {
		return nil, errAbsent
	}
	return data, err
}

func (o *object) ReadAt(ctx context.Context, p []byte, offset int) error {
	if err := o.open(ctx); err != nil {
		return err
	}
	return classify(o.snapshot.ReadAt(ctx, p, int64(offset)))
}

func (o *object) Size(ctx context.Context) (int, error) {
	info, err := o.info(ctx)
	return int(info.Size), err
}

func (o *object) info(ctx context.Context) (blobstore.Info, error) {
	if err := o.open(ctx); err != nil {
		return blobstore.Info{}, err
	}
	info, err := o.snapshot.Info(ctx)
	return info, classify(err)
}

func (o *object) open(ctx context.Context) error {
	o.opening.Do(func() { o.snapshot, o.err = o.store.Snapshot(o.forContent(ctx), o.key, o.expected) })
	return classify(o.err)
}

// classify marks the failures of a snapshot that call for another attempt.
func classify(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, gozarr.ErrNotFound):
		return errAbsent
	case errors.Is(err, gozarr.ErrConflict), errors.Is(err, gozarr.ErrCorrupt):
		// A range past the end of a shorter successor can fail before its version is seen.
		return errReplaced
	}
	return err
}
