package dataset

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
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
