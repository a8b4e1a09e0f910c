package blobstore

import (
	"context"
	"io"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// A Driver is the least that a new kind of store must provide; [New] makes a Store of it.
// It may also be a [Writer], a [Lister] and a [BulkDeleter]. Package storetest checks one.
//
// A call is one attempt: the Store validates keys, limits concurrency, retries, times out
// and counts. Calls run concurrently. An error wraps [gozarr.ErrNotFound] only for a
// definite "no such key", and is a [*TransientError] if another attempt may succeed.
// A remote driver may be asked the same Read or Stat twice at once, and may have a body
// closed unread. Its calls and bodies should end when their context does.
type Driver interface {
	Traits() Traits
	// Read returns a body that covers as much of the range as exists, and may cover more.
	// A range that the object cannot satisfy may instead give [gozarr.ErrBounds].
	Read(ctx context.Context, key string, r Range) (Object, error)
	// Stat returns an Object with its size and without a body.
	Stat(ctx context.Context, key string) (Object, error)
	Close() error
}

// Traits are the fixed facts about a [Driver].
type Traits struct {
	// URL is the store's address. It must hold no secret.
	URL string
	// Remote is set if requests have latency, and can stall.
	Remote bool
	// SuffixReads is set if Read takes a negative offset.
	SuffixReads bool
	// ConditionalWrites is set if Write honours IfVersion atomically.
	ConditionalWrites bool
	// ConditionalDeletes is set if Delete honours ifVersion atomically.
	ConditionalDeletes bool
	// UniqueVersions is set if no two writes of a key get the same version, even with the same
	// content. Without it, writers take the precautions that [Store.RepeatsVersions] describes.
	UniqueVersions bool
}

// A Range is a part of an object. The zero Range is all of it. An Offset of -Length is its end.
type Range struct{ Offset, Length int64 }

// An Object is a [Driver]'s answer to Read or Stat.
type Object struct {
	// Info describes the whole object. In answer to Read, Size may be -1 for unknown.
	Info
	// Modified, if known, helps to notice a change where there is no version.
	Modified time.Time
	// ETag is the entity tag, where that is not what Version holds. A [Reference] may record it.
	ETag string
	// Tag is the one given to the Write that made this version, if the driver keeps tags.
	Tag string
	// CRC32C is the checksum of the whole object, or zero if unknown. The Store verifies it for
	// an object that it has read by ranges. The body of a whole object is the driver's to verify.
	CRC32C uint32
	// ContentEncoding is the header of that name, if Body has the bytes as they are stored under it.
	ContentEncoding string
	// Offset is the place of Body's first byte in the object.
	Offset int64
	Body   io.ReadCloser
}

// A Writer is a [Driver] that takes writes.
type Writer interface {
	// Write replaces an object whole or not at all, and does not keep data. A condition that
	// does not hold gives [gozarr.ErrConflict].
	Write(ctx context.Context, key string, data []byte, opts WriteOptions) error
	// Delete removes an object, or gives [gozarr.ErrConflict] if ifVersion is set and is not its
	// version. For a missing object it may give nil or [gozarr.ErrNotFound].
	Delete(ctx context.Context, key, ifVersion string) error
}

// WriteOptions go with one write. At most one condition is set.
type WriteOptions struct {
	IfAbsent  bool
	IfVersion string
	// Tag is under 1 KiB of ASCII, to be kept in the object's own metadata. By it the
	// Store recognises a write whose reply was lost.
	Tag string
}

// A Lister is a [Driver] that can enumerate its keys.
type Lister interface {
	// List returns one page of the keys that start with the prefix, and the token of the
	// next page, which is empty after the last.
	List(ctx context.Context, opts ListOptions) (page []Entry, next string, err error)
}

// ListOptions select one page of a listing.
type ListOptions struct {
	// Prefix is empty or ends with a slash.
	Prefix string
	// Shallow asks for one Dir entry in place of all the keys beneath each folder.
	Shallow bool
	// Token is empty for the first page.
	Token string
}

// A BulkDeleter is a [Writer] that removes many objects in one request.
type BulkDeleter interface {
	// DeleteMany removes at most 256 objects. Missing ones are no error. If it gives
	// [gozarr.ErrUnsupported], they are deleted one by one.
	DeleteMany(ctx context.Context, keys []string) error
}

// A TransientError is a [Driver]'s failure that another attempt may not meet.
type TransientError struct {
	Err error
	// RetryAfter is the pause that the server asked for, if any.
	RetryAfter time.Duration
	// NotApplied is set if the request surely changed nothing.
	NotApplied bool
	// Throttled is set if the server asks for less load, as with 429 and 503. The Store then
	// runs fewer requests at once, and by default keeps trying for minutes.
	Throttled bool
}

func (e *TransientError) Error() string { return e.Err.Error() }
func (e *TransientError) Unwrap() error { return e.Err }

// New returns a store over a driver. Closing the store closes the driver.
func New(d Driver, opts ...Option) *Store { return newDriven(d, newConfig(opts)) }

func newDriven(d Driver, c config) *Store {
	b := &driven{driver: d, traits: d.Traits(), config: c, counters: c.newCounters()}
	b.writer, _ = d.(Writer)
	if b.traits.Remote {
		b.slots = newSlots(c.maxRequests)
		if !c.noHedging {
			b.hedging = newHedgePolicy()
		}
	}
	c.readOnly = c.readOnly || b.writer == nil
	s := &shared{config: c, remote: b.traits.Remote, counters: b.counters}
	if u, err := url.Parse(b.traits.URL); err == nil {
		s.location = *u
	}
	return &Store{shared: s, backend: b}
}

// driven is the backend for a Driver.
type driven struct {
	driver Driver
	writer Writer // nil if read-only
	traits Traits
	config config
	*counters

	slots   *slots       // nil unless remote
	hedging *hedgePolicy // nil unless remote, and if hedging is off

	unanswered sync.Map // the keys of conditional writes that may still be on their way

	lastWasLarge atomic.Bool // the latest object was worth reading in parts
	indivisible  atomic.Bool // the server has shown that it cannot send parts
	hasChecksums atomic.Bool // a response has had its object's checksum
	// The answer to a first range may lack the right checksum, so no first request names one.
	rangesUnverified atomic.Bool

	noSuffixes    atomic.Bool // the server has ignored or refused a range from an object's end
	rangesIgnored atomic.Bool // it ignored the latest range from an offset

	folders atomic.Int32 // foldersUnknown, foldersImplied or foldersKept
}

func (d *driven) checkKey(string) error          { return nil }
func (d *driven) batch() (backend, func() error) { return d, func() error { return nil } }
func (d *driven) close() error                   { return d.driver.Close() }
