package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

const (
	// rememberedCommits is how many commits a writer can fall behind, and still find out
	// whether its own, whose reply was lost, is among them.
	rememberedCommits = 16
	// settleTimeout bounds that inquiry, which goes on after the caller's context has ended.
	settleTimeout = 30 * time.Second
)

var errSuperseded = fmt.Errorf("%w: another writer has taken over; OpenWriter takes the dataset back", gozarr.ErrConflict)

// Writer is a dataset's only writer, until another one is opened. From then on its writes
// fail with [gozarr.ErrConflict], and cannot harm what the other commits.
//
// A write that returns nil is committed. One that fails has left the dataset as it was,
// unless the error is [gozarr.ErrOutcomeUnknown], and the writer can be used again.
// A Writer is safe for concurrent use, and does one write at a time.
type Writer struct {
	home  *home
	links *linkOpener
	id    string

	lastRoot atomic.Pointer[seenRoot]

	mu      sync.Mutex
	claims  int
	current *snapshot
	// unsettled is set after a failure. A request that failed may yet be applied, so the
	// writer must claim the dataset again, which fences off its own earlier self.
	unsettled bool
	// behind is set while the arrays lack part of a commit that the root has.
	behind   bool
	closed   bool
	closeErr error
}

func newWriter(st *blobstore.Store, path string, opts []Option) (*Writer, error) {
	h, err := newHome(st, path, opts)
	w := &Writer{home: h, id: randomID()}
	if err == nil {
		w.links, err = newLinkOpener(h)
	}
	return w, err
}

// OpenWriter takes over the dataset at path from any earlier writer, and finishes what that
// one committed and left undone. It does not wait, so a crashed writer blocks nobody.
func OpenWriter(ctx context.Context, st *blobstore.Store, path string, opts ...Option) (*Writer, error) {
	w, err := newWriter(st, path, opts)
	if err == nil {
		err = w.takeOver(ctx)
	}
	if err != nil {
		return nil, w.home.wrap("write to", err)
	}
	return w, nil
}

func (w *Writer) takeOver(ctx context.Context) error {
	// A writer that cannot write must find that out before it displaces one that can.
	root, err := w.home.loadRoot(ctx)
	if err != nil {
		return err
	}
	s, err := w.home.newSnapshot(ctx, root)
	if err != nil {
		return err
	}
	if root.Format() != 3 {
		return fmt.Errorf("%w: in Zarr v2 no one document can hold a commit; copy the dataset to v3", gozarr.ErrUnsupported)
	}
	if _, err := w.home.registry.transforms(s.manifest.Schema); err != nil {
		return err
	}
	if root.Consolidated() == nil {
		if err := w.home.consolidate(ctx); err != nil {
			return err
		}
	}
	if _, err := w.claim(ctx); err != nil {
		return err
	}
	return w.catchUp(ctx)
}

// Close finishes anything that a committed write left undone, and reports if it cannot: the
// next writer then does. It leaves the store open. Later calls return the same error.
func (w *Writer) Close(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.closed {
		var err error
		if w.closed = true; w.behind {
			err = w.settle(ctx)
		}
		if errors.Is(err, errSuperseded) {
			err = nil // it is the other writer's to finish
		}
		w.closeErr = w.home.wrap("close", errors.Join(err, w.links.Close()))
	}
	return w.closeErr
}

// AddSplit declares a split without rows, after the others. A name that is taken is [gozarr.ErrExists].
func (w *Writer) AddSplit(ctx context.Context, name string) error {
	return w.write(ctx, "add a split to", func() error {
		trial, err := manifestOf(w.current.root)
		if err != nil {
			return err
		}
		if err := trial.addSplit(name); err != nil {
			return err
		}
		if err := w.home.checkVacant(ctx, w.home.key(name)); err != nil {
			return err
		}
		return w.commit(ctx, func(m *manifest) error { return m.addSplit(name) }, w.catchUp)
	})
}

// write runs one operation, on a dataset of which nothing earlier is left undone.
func (w *Writer) write(ctx context.Context, operation string, f func() error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := errClosed
	if !w.closed {
		err = w.settle(ctx)
	}
	if err == nil {
		err = f()
	}
	if errors.Is(err, gozarr.ErrOutcomeUnknown) && !errors.Is(err, errMaybeCommitted) {
		err = uncommittedError{err}
	}
	return w.home.wrap(operation, err)
}

var errMaybeCommitted = fmt.Errorf("%w: the commit may have been made", gozarr.ErrOutcomeUnknown)

// uncommittedError is a failure that leaves the fate of some object unknown, and that of the rows
// certain. It matches its causes, except for ErrOutcomeUnknown.
type uncommittedError struct{ cause error }

func (e uncommittedError) Error() string { return "nothing was committed: " + e.cause.Error() }

func (e uncommittedError) Is(target error) bool {
	return target != gozarr.ErrOutcomeUnknown && errors.Is(e.cause, target)
}

func (w *Writer) settle(ctx context.Context) error {
	if w.unsettled {
		if _, err := w.claim(ctx); err != nil {
			return err
		}
	}
	if w.behind {
		return w.finish(ctx, w.catchUp)
	}
	return nil
}

// finish runs the steps that follow a commit, and notes whether they are still to do.
func (w *Writer) finish(ctx context.Context, steps func(context.Context) error) error {
	err := steps(ctx)
	w.behind, w.unsettled = err != nil, w.unsettled || err != nil
	return err
}

func (w *Writer) catchUp(ctx context.Context) error {
	if err := w.current.publishAll(ctx); err != nil {
		return err
	}
	if err := w.current.checkUpdatable(ctx); err != nil {
		return err
	}
	return w.completeUpdate(ctx)
}

func (w *Writer) token() string { return w.id + "." + strconv.Itoa(w.claims) }

// claim stores a new token in the root, after which no request made under another can
// change it. Only a writer's first claim displaces other writers. The manifest that was
// found is returned also with errSuperseded.
func (w *Writer) claim(ctx context.Context) (found *manifest, err error) {
	w.claims++
	w.unsettled = true
	err = w.updateRoot(ctx, func(root *metadata.Group, m *manifest) (*metadata.Group, error) {
		found = m
		if w.current != nil && !strings.HasPrefix(m.Writer, w.id+".") {
			return nil, errSuperseded
		}
		m.Writer = w.token()
		return m.into(root)
	})
	w.unsettled = err != nil
	return found, err
}

// updateRoot is a compare-and-swap of the root, which becomes the writer's current version.
func (w *Writer) updateRoot(ctx context.Context, f func(*metadata.Group, *manifest) (*metadata.Group, error)) error {
	var next *snapshot
	_, err := node.UpdateGroup(ctx, w.home.store, w.home.path, 3, func(root *metadata.Group) (*metadata.Group, error) {
		m, err := manifestOf(root)
		if err != nil {
			return nil, err
		}
		if root, err = f(root, m); err != nil {
			return nil, err
		}
		// Nothing is stored that would not open, and nothing can fail once it is stored.
		next, err = w.home.newSnapshot(ctx, root)
		return root, err
	})
	if err == nil {
		w.current = next
	}
	return err
}

// commit makes the next version by replacing the root, and then runs the steps that follow.
// If those fail the commit stands, and they are left to the next write or to Close.
func (w *Writer) commit(ctx context.Context, change func(*manifest) error, then func(context.Context) error) error {
	id, version := randomID(), w.current.manifest.Version+1
	sent := false
	err := w.updateRoot(ctx, func(root *metadata.Group, m *manifest) (*metadata.Group, error) {
		if m.Writer != w.token() || m.Version != version-1 {
			return nil, errSuperseded
		}
		nodes, err := consolidatedNodes(root)
		if err != nil {
			return nil, err
		}
		if err := change(m); err != nil {
			return nil, err
		}
		m.Version, m.Commits = version, slices.Insert(m.Commits[:min(len(m.Commits), rememberedCommits-1)], 0, id)
		sent = true
		return m.root(root, nodes)
	})
	if err != nil && sent {
		err = w.outcome(ctx, id, version, err)
	}
	if err == nil && !w.unsettled {
		_ = w.finish(ctx, then)
	}
	return err
}

// outcome finds out whether a commit that reported failure was applied all the same, and
// returns nil if so. Once the root has another token, that can no longer change.
func (w *Writer) outcome(ctx context.Context, id string, version int, failure error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTimeout)
	defer cancel()
	w.behind = true
	found, err := w.claim(ctx)
	switch {
	case found != nil && slices.Contains(found.Commits, id):
		return nil
	case (err == nil || errors.Is(err, errSuperseded)) && found.Version-version < len(found.Commits):
		return failure
	default:
		return fmt.Errorf("%w, as version %d: %s", errMaybeCommitted, version, failure.Error())
	}
}

// guarded returns a handle that writes to a part under the given length. Each of its writes
// reads the object's version, checks that this is still the writer, and then swaps. A new
// writer changes the token first and the object later, so one of the two stops an old one.
func (w *Writer) guarded(path string, length int) (*array.Array, error) {
	h, m := w.home, w.current.arrays[path].Metadata()
	m, err := m.WithShape(withFirst(length, m.Shape()[1:]))
	if err != nil {
		return nil, err
	}
	return array.FromMetadata(h.store, h.key(path), m, append(slices.Clip(h.arrayOptions), array.WithFillChunksKept(), array.WithWriteGuard(w.guard))...)
}

// guard runs concurrently, but only during a write, when the token does not change.
func (w *Writer) guard(ctx context.Context) error {
	data, err := w.home.store.Get(ctx, w.home.key(node.ZarrJSON), jsondoc.MaxBytes)
	if err != nil {
		return err
	}
	last := w.lastRoot.Load()
	if last == nil || !bytes.Equal(last.data, data) {
		n, err := metadata.ParseV3(data)
		if err != nil {
			return err
		}
		m, err := manifestOf(n.Group)
		if err != nil {
			return err
		}
		last = &seenRoot{data, m.Writer}
		w.lastRoot.Store(last)
	}
	if last.writer != w.token() {
		return errSuperseded
	}
	return nil
}

// seenRoot saves the guard from parsing the same document for every object.
type seenRoot struct {
	data   []byte
	writer string
}
