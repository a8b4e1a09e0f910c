package dataset

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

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
