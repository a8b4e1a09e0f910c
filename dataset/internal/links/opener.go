// Package links reads linked samples, from allowed locations only. A link comes from whoever
// wrote the dataset, so nothing is opened or sent until the link is known to lie beneath one.
package links

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/node/guard"
	"github.com/gozarr/gozarr/internal/sched/openfiles"
	"github.com/gozarr/gozarr/internal/wording"
)

const defaultMaxBytes = 1 << 30

// Location is dataset.Location.
type Location struct {
	URL        string
	Credential string
	Store      *blobstore.Store
	Header     http.Header
	Transport  http.RoundTripper
	MaxBytes   int64
}

type location struct {
	Location
	guard.Target

	mu     sync.Mutex
	opened *blobstore.Store
}

// Opener reads links. It is safe for concurrent use, except for Close.
type Opener struct {
	base      guard.Target // what relative links start from
	baseErr   error
	locations []*location // the longest first, so that the closest one applies
	transport *http.Transport
}

// NewOpener returns an opener for the links of the dataset at a path of a store. It does no I/O.
func NewOpener(storeURL, path string, allowed []Location) (*Opener, error) {
	o := &Opener{transport: newTransport()}
	// In every version of a repository, a dataset's folder is its path beneath the repository's own.
	storeURL, _, above := address.CutVersion(storeURL)
	if o.base, o.baseErr = guard.Parse(storeURL); o.baseErr == nil {
		o.base, o.baseErr = o.base.Join(above + "/" + path)
	}
	for _, l := range allowed {
		t, err := guard.Parse(l.URL)
		if err == nil && t.Local() {
			t.Path, err = filepath.Abs(t.Path)
		}
		if err == nil && l.MaxBytes < 0 {
			err = invalid("MaxBytes is negative")
		}
		if err != nil {
			return nil, fmt.Errorf("location %q: %w", guard.WithoutSecrets(l.URL), err)
		}
		l.MaxBytes, l.Header = cmp.Or(l.MaxBytes, defaultMaxBytes), l.Header.Clone()
		o.locations = append(o.locations, &location{Location: l, Target: t})
	}
	slices.SortStableFunc(o.locations, func(a, b *location) int { return len(b.Path) - len(a.Path) })
	return o, nil
}

// Close releases what the opener opened, and returns the first error.
func (o *Opener) Close() (first error) {
	o.transport.CloseIdleConnections()
	for _, l := range o.locations {
		if l.opened != nil {
			first = cmp.Or(first, l.opened.Close())
		}
	}
	return first
}

// Read returns what a link points to. A link outside every location with its credential is
// [fs.ErrPermission], and a dead one is [gozarr.ErrNotFound].
func (o *Opener) Read(ctx context.Context, link, credential string) ([]byte, error) {
	data, err := o.read(ctx, link, credential)
	return data, wrap(link, err)
}

func (o *Opener) read(ctx context.Context, link, credential string) ([]byte, error) {
	t, err := parseLink(link)
	if err == nil && t.Local() && !filepath.IsAbs(t.Path) {
		if o.baseErr != nil {
			return nil, invalid("it is relative, and the dataset's store has no address to start from")
		}
		t, err = o.base.Join(t.Path)
	}
	if err != nil {
		return nil, err
	}
	l, relative := o.find(t, credential)
	switch {
	case l == nil && credential == "":
		return nil, fmt.Errorf("%w: it is not beneath an allowed location", fs.ErrPermission)
	case l == nil:
		return nil, fmt.Errorf("%w: it is not beneath a location allowed for the credential %q", fs.ErrPermission, credential)
	case l.Store != nil:
		return l.Store.Get(ctx, filepath.ToSlash(relative), l.MaxBytes)
	case t.Local():
		var data []byte
		err := openfiles.Brief.Use(ctx, func() (err error) {
			data, err = l.readFile(relative)
			return err
		})
		return data, err
	case t.Web():
		return o.download(ctx, l, t)
	}
	st, err := l.bucket(ctx)
	if err != nil {
		return nil, err
	}
	return st.Get(ctx, relative, l.MaxBytes)
}

func (o *Opener) find(t guard.Target, credential string) (*location, string) {
	for _, l := range o.locations {
		if relative, ok := t.Beneath(l.Target); ok && l.Credential == credential {
			return l, relative
		}
	}
	return nil, ""
}

func (l *location) bucket(ctx context.Context) (_ *blobstore.Store, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.opened == nil {
		// A cloud client may keep the context, to refresh its credentials with.
		l.opened, err = blobstore.Open(context.WithoutCancel(ctx), l.Location.URL, blobstore.WithReadOnly())
	}
	return l.opened, err
}

// readFile goes through an os.Root, which refuses symbolic links that lead out of it.
func (l *location) readFile(relative string) ([]byte, error) {
	root, err := os.OpenRoot(l.Path)
	if err != nil {
		return nil, fmt.Errorf("the allowed location: %w", err)
	}
	defer root.Close()
	// Opening a pipe would block, so the kind of file is checked first.
	info, err := root.Stat(relative)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("the link is dead: %w", gozarr.ErrNotFound)
	case err != nil:
		return nil, fmt.Errorf("%w: it cannot be reached within its location: %w", fs.ErrPermission, err)
	case !info.Mode().IsRegular():
		return nil, invalid("it is not a regular file")
	}
	f, err := root.Open(relative)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return l.readAll(f, info.Size())
}

// readAll reads a body whose size is only a claim, or -1.
func (l *location) readAll(r io.Reader, size int64) (data []byte, err error) {
	if size <= l.MaxBytes {
		data, err = io.ReadAll(io.LimitReader(r, max(l.MaxBytes+1, l.MaxBytes)))
	}
	if size = max(size, int64(len(data))); size > l.MaxBytes {
		return nil, fmt.Errorf("%w: it has %d bytes or more, and the limit is %d%s", gozarr.ErrTooLarge, size, l.MaxBytes, wording.RaiseLinkLimit)
	}
	return data, err
}
