package blobstore

import (
	"bytes"
	"context"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gozarr/gozarr/internal/node/address"
)

// Detect finds out whether the address that a store was opened by is that of an Icechunk repository
// or of a kerchunk set in Parquet, or of a node in one. If so, the store, and those of its views and
// parents that lie in there, from then on have the objects of the main branch or of the set, read-only.
// Until then they have the stored files, which [Store.Base] keeps.
//
// Arrays and groups call it when a node or a chunk is missing, and before they create a node, so only
// a program that reads keys itself needs to. It looks once, and not at all if the store has already
// given a node's metadata.
func (s *Store) Detect(ctx context.Context) (found bool, err error) {
	f := s.finder
	if f == nil {
		return false, nil
	}
	done, err := f.root.turns.wait(ctx, "") // No key is empty.
	if err != nil {
		return false, err
	}
	defer done()
	setSeen := f.setSeen.Load()
	if before := f.finding.Load(); before == nil || before == plainFiles && setSeen {
		if err := f.look(ctx, setSeen); err != nil {
			return false, s.fail("open", "", err)
		}
		f.setSeen.CompareAndSwap(setSeen, false)
	}
	return s.current() != s, nil
}

// A finder holds what Detect knows about a store, its views and its parents.
type finder struct {
	root    *Store                  // the place that the address names, as it is stored
	finding atomic.Pointer[finding] // nil until a node or a search has settled it
	setSeen atomic.Bool             // a .zmetadata suggests a set, whatever documents lie beside it
}

// A finding is the repository or the set that an address leads into.
type finding struct {
	store  *Store // at its root
	folder string // the position of the folder that holds its files
}

// plainFiles is the finding for an address that leads into neither.
var plainFiles = new(finding)

// detectable lets Detect look at a store that Open has just made.
func (s *Store) detectable() *Store {
	if _, entered := s.backend.(*indexed); !entered && s.location.Scheme != "mem" {
		s.finder = &finder{root: s.stored()}
	}
	return s
}

// position is the path of a store, with a trailing slash. Unlike the prefix, it can be compared with
// that of a parent on disk, which has a backend of its own.
func (s *Store) position() string { return strings.TrimSuffix(s.location.Path, "/") + "/" + s.prefix }

// current returns the store that has the objects of s, which is s unless Detect has found another.
func (s *Store) current() *Store {
	if s.finder == nil {
		return s
	}
	found := s.finder.finding.Load()
	if found == nil || found == plainFiles {
		return s
	}
	beneath, inside := strings.CutPrefix(s.position(), found.folder)
	if !inside {
		return s
	}
	return &Store{shared: found.store.shared, backend: found.store.backend, prefix: found.store.prefix + beneath, view: true}
}

// note learns from an object that s has read.
func (f *finder) note(s *Store, key string, data []byte) {
	switch dir, name := path.Split(key); name {
	case "zarr.json", ".zarray", ".zgroup":
		// A group above the address may well hold a repository.
		if f.finding.Load() == nil && strings.HasPrefix(s.position()+dir, f.root.position()) && address.Identify(data[:min(len(data), address.HeadSize)]) == address.JSON {
			f.finding.CompareAndSwap(nil, plainFiles)
		}
	case ".zmetadata":
		if strings.HasPrefix(f.root.position(), s.position()+dir) && bytes.Contains(data, []byte(address.RecordSize)) {
			f.setSeen.Store(true)
		}
	}
}

// close releases what was found, if s is the store that was opened and not a parent of it.
func (f *finder) close(s *Store) error {
	if f == nil || f.root.shared != s.shared {
		return nil
	}
	if found := f.finding.Load(); found != nil && found != plainFiles {
		return found.store.Close()
	}
	return nil
}

// look settles the finding, unless it fails.
func (f *finder) look(ctx context.Context, setSeen bool) error {
	c, err := search(ctx, f.root, setSeen)
	if err != nil {
		return err
	}
	if c != nil {
		s, err := c.mount(ctx, f.root.format)
		if err != nil {
			return err
		}
		found := &finding{store: s, folder: c.folder.position()}
		switch {
		case f.isStray(ctx, s, c.down):
		case setSeen && c.adapter == kerchunkAdapter:
			f.finding.Store(found)
			return nil
		// A plain node that was opened meanwhile must keep its chunks.
		case f.finding.CompareAndSwap(nil, found):
			return nil
		}
		_ = s.Close()
	}
	f.finding.CompareAndSwap(nil, plainFiles)
	return nil
}

// isStray reports whether the address is that of a plain node which merely lies among the files of s.
func (f *finder) isStray(ctx context.Context, s *Store, down string) bool {
	if down == "" {
		return false
	}
	listed, _ := s.Sub(down).hasAny(ctx, slices.Concat(nodeDocuments[3], nodeDocuments[2]))
	return !listed && f.root.holdsNode(ctx, "")
}

// mount opens the repository or the set in a folder, which it takes over.
func (c *candidate) mount(ctx context.Context, format int) (*Store, error) {
	if c.repo != nil {
		ctx = context.WithValue(ctx, repoReadKey{}, c.repo)
	}
	s, err := mountAt(ctx, c.adapter, c.folder, "")
	if err != nil {
		_ = c.folder.Close()
		return nil, neverAbsent(err)
	}
	s.owned = append(s.owned, c.folder)
	if c.adapter == icechunkAdapter {
		s.readOnly, s.whyReadOnly = true, address.NeedsCommit(c.folder.name(), c.down)
	}
	if err := s.Sub(c.down).requireFormat(ctx, format); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

// repoReadKey holds, in the context of an adapter's Open, the repo file that the search has just read.
type repoReadKey struct{}

// alreadyRead returns that file if key names it, and otherwise nil.
func alreadyRead(ctx context.Context, key string) (data []byte) {
	if key == repoFile {
		data, _ = ctx.Value(repoReadKey{}).([]byte)
	}
	return data
}
