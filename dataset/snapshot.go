package dataset

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/metadata"
)

var errReplaced = fmt.Errorf("%w: another dataset has replaced this one", gozarr.ErrConflict)

// home is where a dataset is kept, and how it was opened.
type home struct {
	store *blobstore.Store
	path  string
	options
	crew *sched.Crew
}

func newHome(st *blobstore.Store, path string, opts []Option) (*home, error) {
	path, err := node.Clean(path)
	workers := runtime.GOMAXPROCS(0)
	if st.Cost(path).Waits {
		workers = st.MaxRequests()
	}
	return &home{store: st, path: path, options: newOptions(opts), crew: sched.NewCrew(workers)}, err
}

func (h *home) key(relative string) string { return node.Key(h.path, relative) }

// wrap names the operation and the dataset in an error.
func (h *home) wrap(operation string, err error) error {
	if err == nil {
		return nil
	}
	if h.path == "" {
		return fmt.Errorf("%s dataset: %w", operation, err)
	}
	return fmt.Errorf("%s dataset %q: %w", operation, h.path, err)
}

func (h *home) loadRoot(ctx context.Context) (*metadata.Group, error) {
	n, err := node.Load(ctx, h.store, h.path)
	if err == nil && n.Group == nil {
		err = fmt.Errorf("%w: it is an array, and a dataset is a group", gozarr.ErrInvalid)
	}
	return n.Group, err
}

// authority returns a node's metadata as the root has it. A copy of a dataset may have
// no consolidated metadata, and then the node's own stands in.
func (h *home) authority(ctx context.Context, root *metadata.Group, path string) (n metadata.Node, err error) {
	if c := root.Consolidated(); c != nil {
		n, err = c.Node(path)
	} else {
		n, err = node.Load(ctx, h.store, h.key(path))
	}
	if errors.Is(err, gozarr.ErrNotFound) {
		err = errMissing(path)
	}
	return n, err
}

// each runs f for every i below n, some at once, and stops at the first error.
func each(ctx context.Context, crew *sched.Crew, n int, f func(ctx context.Context, i int) error) error {
	return crew.Run(ctx, n, func(ctx context.Context, items iter.Seq[int]) error {
		for i := range items {
			if err := f(ctx, i); err != nil {
				return err
			}
		}
		return nil
	})
}

// snapshot reads one version of a dataset.
type snapshot struct {
	*home
	root     *metadata.Group
	manifest *manifest
	arrays   map[string]*array.Array // by a part's path
	overlays map[string]overlay
	later    atomic.Pointer[snapshot] // the latest that an update which this version predates has led to
	progress updateProgress
}

func (h *home) newSnapshot(ctx context.Context, root *metadata.Group) (*snapshot, error) {
	m, err := manifestOf(root)
	if err != nil {
		return nil, err
	}
	parts := m.parts()
	handles := make([]*array.Array, len(parts))
	st := h.pinnedStore()
	err = each(ctx, h.crew, len(parts), func(ctx context.Context, i int) error {
		n, err := h.authority(ctx, root, parts[i].path)
		if err != nil {
			return err
		}
		if err := parts[i].check(n.Array); err != nil {
			return err
		}
		opts := append(slices.Clip(h.arrayOptions), array.WithMissingChunksAsErrors())
		if !m.mayCache(parts[i]) {
			opts = append(opts, array.WithCache(nil))
		}
		handles[i], err = array.FromMetadata(st, h.key(parts[i].path), n.Array, opts...)
		return err
	})
	if err != nil {
		return nil, err
	}
	s := &snapshot{home: h, root: root, manifest: m, arrays: map[string]*array.Array{}, overlays: map[string]overlay{}}
	for i, p := range parts {
		s.arrays[p.path] = handles[i]
		if m.Update != nil {
			s.overlays[p.path] = newOverlay(m.Update.Arrays[p.path], p)
		}
	}
	return s, nil
}

// pinnedStore returns the store for one version's arrays. A cache tells Store values apart,
// so it will not answer with a last chunk that it read before the rows were appended.
func (h *home) pinnedStore() *blobstore.Store { return h.store.Sub("") }

// mayCache is false where an old chunk would give a value that the row never had, or no
// longer has in this version: a start and a shape must be read in order, and an update
// must not be undone when its overlay is dropped.
func (m *manifest) mayCache(p part) bool {
	updating := m.Update != nil && len(m.Update.Arrays[p.path].Rows) > 0
	return p.role != startRole && p.role != shapeRole && !updating
}

// read returns a column's samples, as they are stored, at some rows of a split.
func (s *snapshot) read(ctx context.Context, split string, c Column, rows []int) (stack Stack, err error) {
	if c = c.stored(); c.IsRagged() {
		stack, err = s.readRagged(ctx, split, c, rows)
	} else {
		stack.Values, err = s.readRows(ctx, partPath(split, c.Name, samplesRole), rows)
	}
	if err != nil {
		return Stack{}, fmt.Errorf("column %q: %w", c.Name, err)
	}
	return stack, nil
}

func (s *snapshot) readRows(ctx context.Context, path string, rows []int) (dtype.Buffer, error) {
	o, err := s.overlayFor(ctx, path, rows)
	if err != nil {
		return dtype.Buffer{}, err
	}
	b, err := s.arrays[path].ReadBuffer(ctx, array.Indices(rows...))
	if err != nil {
		return b, missingIsDamage(err)
	}
	o.apply(b, rows)
	return b, nil
}

// missingIsDamage marks a chunk that is not found: a dataset stores them all.
func missingIsDamage(err error) error {
	if errors.Is(err, gozarr.ErrNotFound) && !errors.Is(err, gozarr.ErrCorrupt) {
		return fmt.Errorf("%w: committed rows are missing: %w", gozarr.ErrCorrupt, err)
	}
	return err
}

// newer returns a version of the dataset after the given one, or nil if there is none.
func (s *snapshot) newer(ctx context.Context, version int) (*snapshot, error) {
	if later := s.later.Load(); later != nil && later.manifest.Version > version {
		return later, nil
	}
	root, err := s.loadRoot(ctx)
	if err != nil {
		return nil, err
	}
	later, err := s.newSnapshot(ctx, root)
	if err != nil {
		return nil, err
	}
	if later.manifest.ID != s.manifest.ID {
		return nil, errReplaced
	}
	if later.manifest.Version <= version {
		return nil, nil
	}
	s.later.Store(later)
	return later, nil
}
