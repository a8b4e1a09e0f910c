package blobstore

import (
	"context"
	"errors"
	"io"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/checksum"
	"github.com/gozarr/gozarr/internal/sched"
)

// One connection to an object store carries some 50 to 100 MB/s, so a long transfer is cut into
// parts that arrive together.
const (
	// leastPart is about what a connection carries while one more request waits for its answer.
	leastPart = 2 << 20
	// leadPart is the start of an object, whose headers tell its size. It is longer than the
	// other parts, since it sets out one round trip before them.
	leadPart = 2 * leastPart
	// mostParts fill a link of 25 Gbit/s.
	mostParts = 32
)

var (
	errIndivisible = errors.New("the server does not send exact ranges of a named version")
	errUnverified  = errors.New("the ranges came without the object's checksum, or do not match it")
)

// countParts returns how many requests should share n bytes. Beyond the caller's own, it counts
// only on free slots: when all are busy, more requests would move the bytes no sooner.
func (d *driven) countParts(key string, n int64) int {
	if n < 2*leastPart || d.slots == nil || d.indivisible.Load() || !d.cost(key).Waits {
		return 1
	}
	return int(min(n/leastPart, mostParts, int64(max(d.slots.free(), 1))))
}

// worthDividing reports whether an object of some size would arrive sooner in parts.
func (d *driven) worthDividing(key string, size int64) bool {
	return size >= leadPart+leastPart && d.countParts(key, size) > 1
}

// oneRequestMayDo reports whether a read in parts failed in a way that a single request need not.
func oneRequestMayDo(ctx context.Context, err error) bool {
	return err != nil && ctx.Err() == nil &&
		!errors.Is(err, errGaveUp) && !errors.Is(err, gozarr.ErrNotFound) && !errors.Is(err, gozarr.ErrTooLarge)
}

// parts runs the requests of one transfer. The first failure cancels the others.
type parts struct {
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	failing sync.Once
	err     error
}

func newParts(ctx context.Context) *parts {
	ctx, cancel := context.WithCancel(ctx)
	return &parts{ctx: ctx, cancel: cancel}
}

func (g *parts) fail(err error) {
	if err != nil {
		g.failing.Do(func() { g.err = err })
		g.cancel()
	}
}

// start begins to fill p from offset off of a version, with n requests.
func (g *parts) start(v *drivenVersion, p []byte, off int64, n int) {
	for ; n > 0; n-- {
		part, from := p[:len(p)/n], off
		p, off = p[len(part):], off+int64(len(part))
		g.running.Go(func() { g.fail(sched.Catch(func() error { return v.readPart(g.ctx, part, from) })) })
	}
}

// wait returns once nothing writes to the buffers any more. It raises a part's panic again.
func (g *parts) wait() error {
	g.running.Wait()
	g.cancel()
	return sched.Rethrow(g.err)
}

// readParts fills p from offset off, with n requests at once.
func (v *drivenVersion) readParts(ctx context.Context, p []byte, off int64, n int) error {
	g := newParts(ctx)
	g.start(v, p, off, n)
	return g.wait()
}

func (v *drivenVersion) readPart(ctx context.Context, p []byte, off int64) error {
	err := v.read(ctx, v.key, Range{Offset: off, Length: int64(len(p))}, func(object Object, b *body) error {
		return v.takePart(object, b, p, off)
	})
	if errors.Is(err, gozarr.ErrNotFound) {
		return v.check(Object{}, err)
	}
	return err
}

// takePart fills p from a response, if that is of this version and has just the bytes at off.
// A server that cannot do so is not asked for parts again.
func (v *drivenVersion) takePart(object Object, b *body, p []byte, off int64) error {
	if err := v.check(object, nil); err != nil {
		return err
	}
	if object.Size >= 0 {
		if _, err := locate(object.Size, off, len(p)); err != nil {
			return err
		}
	}
	if divisible(object) && object.Offset == off {
		if err := b.fill(p); err != io.EOF {
			return err
		}
	}
	v.indivisible.Store(true)
	return errIndivisible
}

// divisible reports whether a response shows enough to tell that another is of the same bytes.
// A time and a size do not, since an object can change twice in a second.
func divisible(object Object) bool { return object.Version != "" && object.Size >= 0 }

// inParts reads an object with one request if it is small, and otherwise starts the other parts
// as soon as the headers have shown its size and version. It reports whether it used any range.
//
// The first request names a range only if the store's last object was large. So a small object
// is asked for plainly, which every server answers at once. The price is that the first large
// objects each close a connection, by leaving a response unread.
func (r *objectRead) inParts(ctx context.Context) (ranged bool, err error) {
	var first Range
	if r.lastWasLarge.Load() && !r.rangesUnverified.Load() {
		first.Length = leadPart
	}
	var v *drivenVersion // nil until the object is divided
	var lead []byte
	g := newParts(ctx)
	g.fail(sched.Catch(func() error {
		return r.read(g.ctx, r.key, first, func(object Object, b *body) error {
			if v != nil { // This is a retry.
				return v.takePart(object, b, lead, 0)
			}
			if err := r.admit(object); err != nil {
				return err
			}
			if object.CRC32C != 0 {
				r.hasChecksums.Store(true)
			} else if first.Length > 0 && object.Size > 0 && r.hasChecksums.Load() {
				return errUnverified
			}
			large := divisible(object) && r.worthDividing(r.key, object.Size)
			r.lastWasLarge.Store(large)
			switch complete := first.Length == 0 || object.Size >= 0 && object.Size <= first.Length; {
			case complete && !large:
				if err := r.takeWhole(object, b); err != io.EOF || first.Length == 0 {
					return err
				}
				return errIndivisible // The server has shortened the range.
			case !divisible(object):
				return errIndivisible
			}
			v = r.newVersion(r.key, object.Info)
			if object.Size > trustedSize {
				lead = make([]byte, leadPart)
			} else {
				r.allocate(object.Size)
				lead = r.data[:leadPart]
				g.start(v, r.data[leadPart:], leadPart, r.countParts(r.key, object.Size-leadPart))
			}
			return v.takePart(object, b, lead, 0)
		})
	}))
	if err = g.wait(); err == nil && v != nil && r.found.Size > trustedSize {
		err = r.growFrom(ctx, v, lead)
	}
	ranged = first.Length > 0 || v != nil
	if err == nil && ranged && r.found.CRC32C != 0 && checksum.CRC32C(r.data) != r.found.CRC32C {
		err = errUnverified
	}
	if errors.Is(err, errUnverified) {
		r.rangesUnverified.Store(true)
	}
	return ranged, err
}

// growFrom reads the rest of an object that is too large to allocate on the server's word. Each
// buffer is in proportion to the bytes that have come.
func (r *objectRead) growFrom(ctx context.Context, v *drivenVersion, head []byte) error {
	for size := r.found.Size; int64(len(head)) < size; {
		have := int64(len(head))
		var next []byte
		if have >= size/earnestShare {
			r.allocate(size)
			next = r.data
		} else {
			next = make([]byte, min(have*earnestShare, size/earnestShare))
		}
		rest := next[copy(next, head):]
		if err := v.readParts(ctx, rest, have, r.countParts(r.key, int64(len(rest)))); err != nil {
			return err
		}
		head = next
	}
	return nil
}
