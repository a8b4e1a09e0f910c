package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
)

func (d *driven) snapshot(ctx context.Context, key string, known Info) (objectVersion, error) {
	v := d.newVersion(key, known)
	v.coding = contentcoding.From(ctx)
	return v, nil
}

func (d *driven) newVersion(key string, known Info) *drivenVersion {
	v := &drivenVersion{driven: d, key: key, expected: Object{Info: Info{Size: -1}}}
	if known.Version != "" {
		v.expected.Info, v.state = known, assumed
	}
	return v
}

// A drivenVersion compares every response with the first. It sends no If-Match, which
// some servers ignore.
type drivenVersion struct {
	*driven
	key string
	// coding goes with every request, in place of the reader's, so that all see one form of the object.
	coding *contentcoding.Request

	mu       sync.Mutex
	state    versionState
	expected Object
}

type versionState int

const (
	unseen    versionState = iota
	assumed                // the caller named a version
	confirmed              // a response has shown it
	absent
)

// check compares the outcome of a request with what is expected, and adopts the first.
func (v *drivenVersion) check(got Object, err error) error {
	missing := errors.Is(err, gozarr.ErrNotFound)
	if err != nil && !missing {
		return err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if missing && (v.state == unseen || v.state == absent) {
		v.state = absent
		return err
	}
	if missing || v.state == absent || v.state != unseen && !sameVersion(v.expected, got) {
		return errReplaced
	}
	if got.Size < 0 {
		got.Size = v.expected.Size
	}
	got.Body = nil
	v.expected, v.state = got, confirmed
	return nil
}

func sameVersion(a, b Object) bool {
	if a.Version != b.Version || a.Size >= 0 && b.Size >= 0 && a.Size != b.Size {
		return false
	}
	return a.Version != "" || a.Modified.Equal(b.Modified)
}

func (v *drivenVersion) current() (Info, versionState) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.expected.Info, v.state
}

func (v *drivenVersion) info(ctx context.Context) (Info, error) {
	if info, state := v.current(); state == confirmed && info.Size >= 0 {
		return info, nil
	}
	return v.lookUp(ctx)
}

func (v *drivenVersion) lookUp(ctx context.Context) (Info, error) {
	object, err := v.statObject(v.coding.In(ctx), v.key)
	if err = v.check(object, err); err != nil {
		return Info{}, err
	}
	return object.Info, nil
}

func (v *drivenVersion) readAt(ctx context.Context, p []byte, off int64) error {
	ctx = v.coding.In(ctx)
	info, _ := v.current()
	start, outside := locate(info.Size, off, len(p))
	if len(p) == 0 || outside != nil && (info.Size >= 0 || off < 0 && !v.worthAskingForSuffix()) {
		return v.readAfter(ctx, v.info, p, off)
	}
	if outside != nil {
		start = off // The size is not known yet.
	}
	err := v.readRange(ctx, p, start)
	switch {
	case errors.Is(err, errSuffixIgnored):
		v.noSuffixes.Store(true)
		return v.readAfter(ctx, v.info, p, off)
	case errors.Is(err, gozarr.ErrBounds):
		// The object is short, or was replaced, or the server takes no suffix.
		if err = v.readAfter(ctx, v.lookUp, p, off); err == nil && start < 0 {
			v.noSuffixes.Store(true)
		}
	}
	return err
}

var errSuffixIgnored = errors.New("the server sent the start of the object in place of its end")

// worthAskingForSuffix reports whether an object's end should be asked for without its size.
// Where every range is ignored, knowing the size would save nothing.
func (d *driven) worthAskingForSuffix() bool {
	return d.traits.SuffixReads && (!d.noSuffixes.Load() || d.rangesIgnored.Load())
}

// readAfter reads once it has learned the object's size.
func (v *drivenVersion) readAfter(ctx context.Context, learn func(context.Context) (Info, error), p []byte, off int64) error {
	info, err := learn(ctx)
	if err != nil {
		return err
	}
	start, err := locate(info.Size, off, len(p))
	if err != nil || len(p) == 0 {
		return err
	}
	return v.readRange(ctx, p, start)
}

// readRange reads a long range in parts, unless the object is known to have no version.
func (v *drivenVersion) readRange(ctx context.Context, p []byte, off int64) error {
	info, state := v.current()
	if n := v.countParts(v.key, int64(len(p))); n > 1 && off >= 0 && (state == unseen || info.Version != "") {
		if err := v.readParts(ctx, p, off, n); !oneRequestMayDo(ctx, err) || errors.Is(err, errReplaced) {
			return err
		}
	}
	return v.readUndivided(ctx, p, off)
}

func (v *drivenVersion) readUndivided(ctx context.Context, p []byte, off int64) error {
	err := v.read(ctx, v.key, Range{Offset: off, Length: int64(len(p))}, func(object Object, b *body) (err error) {
		if err := v.check(object, nil); err != nil {
			return err
		}
		start := off
		if object.Size >= 0 {
			if start, err = locate(object.Size, off, len(p)); err != nil {
				return err
			}
		} else if off < 0 {
			return gozarr.ErrBounds
		}
		if object.Offset > start {
			return fmt.Errorf("the response starts at byte %d, after the requested %d", object.Offset, start)
		}
		unwanted := start - object.Offset
		if off > 0 && object.Size >= 0 {
			v.rangesIgnored.Store(object.Offset == 0)
		}
		if off < 0 && unwanted > v.cost(v.key).Overhead && !v.rangesIgnored.Load() {
			return errSuffixIgnored // Another request costs less than reading on.
		}
		if unwanted > 0 {
			_, err = io.CopyN(io.Discard, b, unwanted)
		}
		if err == nil {
			err = b.fill(p)
		}
		if err == io.EOF && off < 0 && unwanted > 0 {
			return errSuffixIgnored // The server has taken "-n" for "0-n".
		}
		if err == io.EOF && object.Size < 0 {
			return gozarr.ErrBounds
		}
		return err
	})
	if errors.Is(err, gozarr.ErrNotFound) {
		return v.check(Object{}, err)
	}
	return err
}

func (v *drivenVersion) close() {}
