// Package blobstore maps keys to bytes: on local disk, in memory, over HTTP, in a zip
// archive, or in any gocloud bucket. Importing blobstore/s3, blobstore/gcs or
// blobstore/azure adds that cloud's URL scheme to [Open].
//
// Every store keeps three promises. Only a definite "no such key" is
// [gozarr.ErrNotFound]. An object is replaced whole or not at all. [Store.Update] loses
// no other writer's change, or refuses to run.
//
// A key is a relative path with forward slashes, in which no part is empty, "." or "..".
package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
)

// A Store holds objects by key. It is safe for concurrent use.
type Store struct {
	*shared
	backend backend
	prefix  string  // empty, or ends with a slash
	view    bool    // another Store owns the backend
	finder  *finder // nil unless the address may lie in a repository or a set: see Detect
}

// shared is what a store has in common with its views.
type shared struct {
	config
	location    url.URL
	adapters    string // what follows location in a URL pipeline, up to the colon before the prefix
	format      int    // the Zarr format that the address names, or 0
	remote      bool
	durable     bool
	closed      atomic.Bool
	counters    *counters
	turns       turns
	whyReadOnly error    // if set, it says more than errReadOnly
	owned       []*Store // what the store is made of, to be closed after it
	// finish, if set, publishes or drops a new archive.
	finish func(publish bool) error
}

// A backend carries out a Store's operations on valid keys. There are two: the local
// folder, which has locks, and any Driver, which has requests.
type backend interface {
	checkKey(key string) error
	cost(key string) Cost
	get(ctx context.Context, key string, limit int64, alloc func(int) []byte) ([]byte, error)
	stat(ctx context.Context, key string) (Info, error)
	snapshot(ctx context.Context, key string, known Info) (objectVersion, error)
	put(ctx context.Context, key string, data []byte) error
	create(ctx context.Context, key string, data []byte) error
	update(ctx context.Context, key string, limit int64, f updateFunc) error
	delete(ctx context.Context, key string) error
	// list calls visit with full keys. dir has no trailing slash.
	list(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error
	deleteAll(ctx context.Context, dir string) error
	batch() (backend, func() error)
	close() error
}

type updateFunc = func(old []byte, exists bool) (Change, error)

// Info describes an object.
type Info struct {
	Size int64
	// Version changes whenever the content does. It is empty where the store cannot promise that.
	Version string
}

// An Entry is one item of a listing.
type Entry struct {
	Key  string // relative to the store, with no trailing slash
	Size int64
	Dir  bool
}

// A Change is what the function given to [Store.Update] decided.
type Change struct {
	// Data is the new content.
	Data []byte
	// Skip leaves the object as it is.
	Skip bool
	// Delete removes the object. A remote store stores Data in its place, because a request to
	// create the object may still be on its way. So does one that has no conditional delete,
	// such as S3, which gives [gozarr.ErrUnsupported] if Data is nil.
	Delete bool
	// NeverRepeats promises that no writer ever stores content that the object has held before,
	// as when each one adds a nonce or only appends. See [Store.RepeatsVersions].
	NeverRepeats bool
}

// Close releases the store, and publishes one made by [CreateZip]. On a view made by
// Sub or Batch it does nothing.
func (s *Store) Close() error { return s.end(true) }

// Discard is Close, except that a store made by [CreateZip] is dropped unpublished.
func (s *Store) Discard() error { return s.end(false) }

func (s *Store) end(publish bool) error {
	if s.view || s.closed.Swap(true) {
		return nil
	}
	err := errors.Join(s.finder.close(s), s.backend.close())
	if s.finish != nil {
		err = s.finish(publish)
	}
	for _, part := range s.owned {
		err = errors.Join(err, part.Close())
	}
	return s.fail("close", "", err)
}

// URL returns the store's absolute address, without credentials or signatures. It is a URL
// pipeline, such as https://host/123|zip:t2m, only where a path would not lead to the same place.
func (s *Store) URL() string {
	root, adapters := s.current().address()
	return root.String() + adapters
}

// address returns the root of the store's URL, and the rest of it if that is a pipeline.
func (s *Store) address() (root url.URL, adapters string) {
	root, adapters = s.locate(s.dir())
	s.slashed.restore(&root)
	return root, adapters
}

// locate is address for one of the backend's keys.
func (s *shared) locate(key string) (root url.URL, adapters string) {
	root = s.location
	if s.adapters != "" {
		return root, s.adapters + address.Escape(key)
	}
	if key != "" {
		root.Path = strings.TrimSuffix(root.Path, "/") + "/" + key
	}
	return root, ""
}

// Sub returns a view of the objects beneath prefix. It shares the budget and counters of
// s, and lasts until s is closed. If prefix is not a valid key, its operations fail.
func (s *Store) Sub(prefix string) *Store {
	return &Store{shared: s.shared, backend: s.backend, prefix: s.prefix + folderPrefix(strings.Trim(prefix, "/")), view: true, finder: s.finder}
}

// stored returns a view that keeps to the backend of s, whatever [Store.Detect] finds.
func (s *Store) stored() *Store {
	return &Store{shared: s.shared, backend: s.backend, prefix: s.prefix, view: true}
}

// dir returns the store's root as a key of its backend, or "".
func (s *Store) dir() string { return strings.TrimSuffix(s.prefix, "/") }

// rootedAt moves a new store's root down to dir.
func (s *Store) rootedAt(dir string) *Store {
	s.prefix = folderPrefix(dir)
	return s
}

// folderPrefix returns what the keys beneath dir start with.
func folderPrefix(dir string) string {
	if dir == "" {
		return ""
	}
	return dir + "/"
}

// Batch returns a view whose writes may put off folder syncs until commit. They are
// visible at once, and sure to survive a power cut when commit has returned.
func (s *Store) Batch() (b *Store, commit func(context.Context) error) {
	backend, sync := s.backend.batch()
	b = &Store{shared: s.shared, backend: backend, prefix: s.prefix, view: true, finder: s.finder}
	return b, func(context.Context) error { return s.fail("sync", "", sync()) }
}

// Remote reports whether requests have a latency worth hiding. It is false for local
// disk, memory, and a zip archive on either.
func (s *Store) Remote() bool { return s.current().remote }

// LocalFolder reports whether the store is a local folder, where a small range of any
// object costs next to nothing. It is false for a zip archive.
func (s *Store) LocalFolder() bool {
	folder, ok := s.current().backend.(*local)
	return ok && folder.names == nil
}

// Durable reports whether writes wait for a local disk to sync.
func (s *Store) Durable() bool { return s.durable }

// Writable reports whether the store takes writes.
func (s *Store) Writable() bool { return !s.current().readOnly }

// CheckWritable returns nil if the store takes writes. Otherwise its error wraps
// [gozarr.ErrReadOnly] and says why, and where to write instead if there is such an address.
func (s *Store) CheckWritable() error {
	if s = s.current(); s.readOnly {
		return cmp.Or(s.whyReadOnly, errReadOnly)
	}
	return nil
}

// MaxRequests returns how many requests a remote store runs at once. More wait their turn.
func (s *Store) MaxRequests() int { return s.maxRequests }

// Get returns a whole object. One longer than limit gives [gozarr.ErrTooLarge], before
// anything is allocated for it. A large remote object comes as parallel ranges of one version.
func (s *Store) Get(ctx context.Context, key string, limit int64) ([]byte, error) {
	return s.GetInto(ctx, key, limit, func(n int) []byte { return make([]byte, n) })
}

// GetInto is Get into a buffer from alloc, which must return n bytes. A retry may call
// alloc again.
func (s *Store) GetInto(ctx context.Context, key string, limit int64, alloc func(n int) []byte) ([]byte, error) {
	s = s.current()
	full, err := s.resolve(ctx, key)
	if err != nil {
		return nil, s.fail("read", key, err)
	}
	if data := alreadyRead(ctx, key); data != nil && int64(len(data)) <= limit {
		return append(alloc(len(data))[:0], data...), nil
	}
	data, err := s.backend.get(ctx, full, limit, alloc)
	if err == nil && s.finder != nil {
		s.finder.note(s, key, data)
	}
	return data, s.fail("read", key, err)
}

// Stat describes an object. On local disk it gives no version; [Store.Snapshot] does.
func (s *Store) Stat(ctx context.Context, key string) (Info, error) {
	s = s.current()
	full, err := s.resolve(ctx, key)
	if err != nil {
		return Info{}, s.fail("stat", key, err)
	}
	info, err := s.backend.stat(ctx, full)
	return info, s.fail("stat", key, err)
}

// Put stores data under key, in place of whatever is there. It does not keep data.
func (s *Store) Put(ctx context.Context, key string, data []byte) error {
	s = s.current()
	return s.write(ctx, "write", key, s.singleWriter, func(full string) error { return s.backend.put(ctx, full, data) })
}

// Create stores data under a new key. Of racing creators one wins, and the others get
// [gozarr.ErrExists].
func (s *Store) Create(ctx context.Context, key string, data []byte) error {
	s = s.current()
	return s.write(ctx, "create", key, s.singleWriter, func(full string) error { return s.backend.create(ctx, full, data) })
}

// Delete removes an object. An absent one is no error.
func (s *Store) Delete(ctx context.Context, key string) error {
	s = s.current()
	return s.write(ctx, "delete", key, s.singleWriter, func(full string) error { return s.backend.delete(ctx, full) })
}

// Update reads, changes and writes an object as one step, whoever else is writing it.
// f may run more than once, and the result of its last run is the one applied. It must not
// write the same key, change old, or keep it. An error from f is returned as it is.
//
// A store with neither locks nor compare-and-swap gives [gozarr.ErrUnsupported], unless it
// was opened [WithSingleWriter]. If the reply to the write is lost and the object does not
// show whether it was applied, Update gives [gozarr.ErrOutcomeUnknown]: the change is applied
// at most once, and perhaps later. [Change.NeverRepeats] makes that much rarer on S3.
func (s *Store) Update(ctx context.Context, key string, limit int64, f func(old []byte, exists bool) (Change, error)) error {
	s = s.current()
	var refusal error
	err := s.write(ctx, "update", key, true, func(full string) error {
		return s.backend.update(ctx, full, limit, func(old []byte, exists bool) (change Change, _ error) {
			change, refusal = f(old, exists)
			return change, refusal
		})
	})
	if refusal != nil {
		return refusal
	}
	return err
}

// write runs a change to one key, after this store's other changes to it if inTurn.
func (s *Store) write(ctx context.Context, op, key string, inTurn bool, change func(full string) error) error {
	full, err := s.resolve(ctx, key)
	if err != nil && err != gozarr.ErrNotFound { // Only a read-only store hides a key.
		return s.fail(op, key, err)
	}
	if s.readOnly {
		return s.fail(op, key, s.CheckWritable())
	}
	if err := s.checkFormat(key); err != nil && op != "delete" {
		return s.fail(op, key, err)
	}
	if inTurn {
		done, err := s.turns.wait(ctx, full)
		if err != nil {
			return s.fail(op, key, err)
		}
		defer done()
	}
	return s.fail(op, key, change(full))
}

// List streams every object beneath dir, in no particular order. "" is the whole store.
// An error ends the sequence. A store that cannot list gives [gozarr.ErrUnsupported].
func (s *Store) List(ctx context.Context, dir string) iter.Seq2[Entry, error] {
	return s.entries(ctx, dir, false)
}

// ListDir is like List, but gives only the objects and folders directly in dir.
// A missing dir is empty.
func (s *Store) ListDir(ctx context.Context, dir string) iter.Seq2[Entry, error] {
	return s.entries(ctx, dir, true)
}

func (s *Store) entries(ctx context.Context, dir string, shallow bool) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		s := s.current()
		full, err := s.resolveDir(ctx, dir)
		if err == nil {
			err = s.backend.list(ctx, full, shallow, func(e Entry) error {
				e.Key = strings.TrimPrefix(e.Key, s.prefix)
				if !s.hides(e.Key) && !yield(e, nil) {
					return fs.SkipAll
				}
				return nil
			})
		}
		if err != nil && err != fs.SkipAll {
			yield(Entry{}, s.fail("list", dir, err))
		}
	}
}

// DeleteAll removes every object beneath dir. It is not one step: after a failure, run it again.
func (s *Store) DeleteAll(ctx context.Context, dir string) error {
	s = s.current()
	full, err := s.resolveDir(ctx, dir)
	if err == nil {
		err = s.CheckWritable()
	}
	if err == nil {
		err = s.backend.deleteAll(ctx, full)
	}
	return s.fail("delete all of", dir, err)
}

// resolve checks that an operation on key can start, and returns the backend's key.
func (s *Store) resolve(ctx context.Context, key string) (string, error) {
	key = s.prefix + key
	if !validKey(key) {
		return "", errBadKey
	}
	if err := s.backend.checkKey(key); err != nil {
		return "", err
	}
	if err := s.usable(ctx); err != nil || !s.hides(key) {
		return key, err
	}
	return "", gozarr.ErrNotFound
}

func (s *Store) resolveDir(ctx context.Context, dir string) (string, error) {
	if dir = strings.TrimSuffix(dir, "/"); dir != "" {
		return s.resolve(ctx, dir)
	}
	if s.prefix == "" {
		return "", s.usable(ctx)
	}
	whole := Store{shared: s.shared, backend: s.backend}
	return whole.resolve(ctx, s.dir())
}

func (s *Store) usable(ctx context.Context) error {
	if s.closed.Load() {
		return errClosed
	}
	return ctx.Err()
}

var errBadKey = fmt.Errorf(`%w: a key is a relative path in which no part is empty, "." or ".."`, gozarr.ErrInvalid)

func validKey(key string) bool {
	for part := range strings.SplitSeq(key, "/") {
		if part == "" || part == "." || part == ".." {
			return false
		}
	}
	return strings.IndexByte(key, 0) < 0
}
