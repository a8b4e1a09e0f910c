package blobstore

import (
	"cmp"
	"context"
	"time"
)

// A Reference says where an object's bytes are: in Data, or in a range of a target, which is
// named by Key or by URL.
type Reference struct {
	// Data is the object itself, if Key and URL are empty. The store does not change it.
	Data []byte
	// Key names an object of the store that the index lies over, whose content never changes.
	Key string
	// URL is a location that comes from the data: a URL, an absolute path, or a path relative to the
	// store that the index lies over. Outside that store it is followed only with [WithAllowedRefs].
	URL string
	// Offset and Length give the range. A Length of -1 is the whole target.
	Offset, Length int64
	// ETag, if set, must be the target's. Quotes around it do not count.
	ETag string
	// Modified, if set, is a time that the target must be no newer than, in whole seconds.
	Modified time.Time
}

// An Index maps keys to references, as an Icechunk snapshot or a kerchunk set does.
// [NewIndexed] makes a Store of it. Calls run concurrently, and keys are valid.
type Index interface {
	// Find returns [gozarr.ErrNotFound] itself, not wrapped, for a key that the index definitely
	// lacks. An error that only wraps it, as a failed read of a manifest does, is damage:
	// the Store reports it as [gozarr.ErrCorrupt], so that it never reads as the fill value.
	Find(ctx context.Context, key string) (Reference, error)
	// List calls visit for each object beneath dir, with its whole key, and returns visit's first
	// error as it is. dir is "" or has no trailing slash. If shallow is set, one Dir entry stands
	// for all the keys beneath each folder in dir. Size is -1 for a reference to a whole target.
	// visit may call Find.
	List(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error
	// Close is called when the Store is closed.
	Close() error
}

// A WritableIndex is an [Index] that takes writes, and that only its one Store writes to.
// That Store never changes one key twice at once, which is how it provides Create and Update.
type WritableIndex interface {
	Index
	// Set stores an object. It does not keep data.
	Set(ctx context.Context, key string, data []byte) error
	// Delete removes an object. An absent one is no error.
	Delete(ctx context.Context, key string) error
	// DeleteAll removes every object beneath dir, which is "" or has no trailing slash.
	DeleteAll(ctx context.Context, dir string) error
}

// IndexOptions describe an [Index] to [NewIndexed].
type IndexOptions struct {
	// Name is the key in the base store of the file or folder that holds the index, such as
	// "refs.json". It is empty if that is the base store itself, as for a repository.
	Name string
	// Adapter is what follows "|" in the store's URL, up to where a node's path would start:
	// "kerchunk:" or "icechunk://branch.main/". Names in it are percent-encoded.
	Adapter string
	// PinnedAdapter is for an Adapter that may later name another version, as a branch does. It
	// names this one for good, in [Store.PinnedURL].
	PinnedAdapter string
	// LiteralPaths says that a reference to a file or into a bucket is not percent-encoded, and has
	// no query or fragment, which is how fsspec reads it. An HTTP reference is always a real URL.
	LiteralPaths bool
	// ReadOnly, if set, is the error for a write to an index that takes none. It should wrap
	// [gozarr.ErrReadOnly].
	ReadOnly error
}

// NewIndexed returns a store of the objects that an index refers to. It takes writes if the index is
// a [WritableIndex] and base takes writes. Relative references start from base, whose options
// and counters it shares, and which must stay open. Closing the store closes the index.
//
// A target that is missing, forbidden, too short or changed is an error, and never [gozarr.ErrNotFound].
func NewIndexed(base *Store, index Index, opts IndexOptions) *Store {
	base = base.current().stored()
	x := &indexed{base: base, index: index, routes: newRoutes(base, opts.LiteralPaths), pinnedAdapter: opts.PinnedAdapter}
	s := &shared{config: base.config, remote: x.routes.remote, durable: base.durable, counters: base.counters}
	if x.writer, _ = index.(WritableIndex); x.writer == nil {
		s.readOnly, s.whyReadOnly = true, cmp.Or(opts.ReadOnly, errIndexReadOnly)
	}
	s.singleWriter = true // It makes each write wait for its key's turn.
	s.location, s.adapters = base.locate(joinKeys(base.dir(), opts.Name))
	s.adapters += "|" + opts.Adapter
	return &Store{shared: s, backend: x}
}

// Base returns a view of the objects as they are stored. For a store over an [Index] that is the
// store beneath it, so the files of a repository and not its arrays. For any other it has the
// objects of s, and [Store.Detect] never changes that.
func (s *Store) Base() *Store {
	if x, ok := s.current().backend.(*indexed); ok {
		return x.base
	}
	return s.stored()
}
