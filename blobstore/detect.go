package blobstore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node/address"
)

// Detect finds out whether the address that a store was opened by is that of an Icechunk repository
// or of a kerchunk set in Parquet, or of a node in one. If so, the store and its views from then on
// have the objects of the main branch or of the set, read-only. Until then they have the stored files,
// which [Store.Base] keeps.
//
// Arrays and groups call it when a node is missing, and before they create one, so only a program
// that reads keys itself needs to. It looks once, with three requests for each folder of the
// address, and not at all if the store has already given a node's metadata.
func (s *Store) Detect(ctx context.Context) (found bool, err error) {
	f := s.finder
	if f == nil || !strings.HasPrefix(s.prefix, f.root.prefix) {
		return false, nil
	}
	done, err := s.turns.wait(ctx, "") // No key is empty.
	if err != nil {
		return false, err
	}
	defer done()
	setSeen := f.setSeen.Load()
	if f.mounted.Load() == nil && (setSeen || !f.plain.Load()) {
		if err := f.search(ctx, setSeen); err != nil {
			return false, s.fail("open", "", err)
		}
		f.plain.Store(true)
		f.setSeen.CompareAndSwap(setSeen, false)
	}
	return f.mounted.Load() != nil, nil
}

// A finder holds what Detect knows about a store and its views.
type finder struct {
	root    *Store      // the place that the address names, as it is stored
	plain   atomic.Bool // a node or a search has shown that there is nothing to find
	setSeen atomic.Bool // a .zmetadata has since suggested otherwise
	mounted atomic.Pointer[Store]
}

// detectable lets Detect look at a store that Open has just made.
func (s *Store) detectable() *Store {
	if _, entered := s.backend.(*indexed); !entered && s.location.Scheme != "mem" {
		s.finder = &finder{root: s.stored()}
	}
	return s
}

// current returns the store that has the objects of s, which is s unless Detect has found another.
func (s *Store) current() *Store {
	if s.finder == nil {
		return s
	}
	mounted := s.finder.mounted.Load()
	if mounted == nil {
		return s
	}
	beneath, inside := strings.CutPrefix(s.prefix, s.finder.root.prefix)
	if !inside {
		return s
	}
	return &Store{shared: mounted.shared, backend: mounted.backend, prefix: mounted.prefix + beneath, view: true}
}

// note learns from an object that s has read.
func (f *finder) note(s *Store, key string, data []byte) {
	switch name := key[strings.LastIndexByte(key, '/')+1:]; name {
	case "zarr.json", ".zarray", ".zgroup":
		// A group above the address may well hold a repository.
		if !f.plain.Load() && strings.HasPrefix(s.prefix, f.root.prefix) && address.Identify(data[:min(len(data), address.HeadSize)]) == address.JSON {
			f.plain.Store(true)
		}
	case ".zmetadata":
		if bytes.Contains(data, []byte(address.RecordSize)) {
			f.setSeen.Store(true)
		}
	}
}

func (f *finder) close() error {
	if f == nil || f.mounted.Load() == nil {
		return nil
	}
	return f.mounted.Load().Close()
}

// A candidate is a folder of the address.
type candidate struct {
	folder  *Store
	down    string // the path from it to the address
	adapter string // "" unless it is a repository or a set
}

// search looks at all the folders of the address at once, and mounts the nearest that is not plain.
func (f *finder) search(ctx context.Context, setSeen bool) error {
	var candidates []*candidate
	for folder, down := f.root, ""; folder != nil; {
		candidates = append(candidates, &candidate{folder: folder, down: down})
		above, name := folder.Parent()
		folder, down = above, path.Join(name, down)
	}
	var looking sync.WaitGroup
	for _, c := range candidates {
		looking.Go(func() { c.adapter = identifyFolder(ctx, c.folder, setSeen) })
	}
	looking.Wait()
	nearest := slices.IndexFunc(candidates, func(c *candidate) bool { return c.adapter != "" })
	for i, c := range candidates {
		if i != nearest {
			_ = c.folder.Close()
		}
	}
	if nearest < 0 {
		return ctx.Err()
	}
	return f.mount(ctx, candidates[nearest])
}

func (f *finder) mount(ctx context.Context, c *candidate) error {
	s, err := mountAt(ctx, c.adapter, c.folder, "")
	if err != nil {
		_ = c.folder.Close()
		return neverAbsent(err)
	}
	s.owned = append(s.owned, c.folder)
	if c.adapter == icechunkAdapter {
		s.readOnly = true
		s.whyReadOnly = fmt.Errorf("%w: %s is an Icechunk repository, which changes only by a commit to a branch, such as %q",
			gozarr.ErrReadOnly, c.folder.name(), c.folder.name()+"|icechunk://branch.main/"+address.Escape(c.down))
	}
	if err := s.rootedAt(c.down).requireFormat(ctx, f.root.format); err != nil {
		_ = s.Close()
		return err
	}
	f.mounted.Store(s)
	return nil
}

// identifyFolder returns the adapter that reads a folder, or "". What cannot be read counts as absent,
// since permissions may end anywhere above an address.
func identifyFolder(ctx context.Context, folder *Store, setSeen bool) string {
	// Consolidated metadata can be long, and is mostly that of plain Zarr.
	zmetadataLimit := int64(1 << 20)
	if setSeen || !folder.remote {
		zmetadataLimit = jsondoc.MaxBytes
	}
	var spec1, spec2, set bool
	var looking sync.WaitGroup
	looking.Go(func() { spec2 = hasRepoFile(ctx, folder) })
	looking.Go(func() {
		ref := peek(ctx, folder, "refs/branch.main/ref.json", address.HeadSize)
		spec1 = address.Identify(ref) == address.JSON && bytes.Contains(ref, []byte(`"snapshot"`))
	})
	looking.Go(func() { set = address.IsParquetSet(peek(ctx, folder, ".zmetadata", zmetadataLimit)) })
	looking.Wait()
	switch {
	case spec1 || spec2:
		return icechunkAdapter
	case set:
		return kerchunkAdapter
	}
	return ""
}

// repoFile holds the branches and tags of a repository of spec 2.
const repoFile = "repo"

// hasRepoFile knows the file by its first bytes or, if it is damaged, by the snapshot that every
// repository starts with.
func hasRepoFile(ctx context.Context, folder *Store) bool {
	const magic, firstSnapshot = "ICE\U0001F9CACHUNK", "snapshots/1CECHNKREP0F1RSTCMT0"
	startsWithMagic := func(key string) (starts, exists bool) {
		if !mayHold(folder, key) {
			return false, false
		}
		file, err := folder.Snapshot(ctx, key, Info{})
		if err != nil {
			return false, false
		}
		defer file.Close()
		head := make([]byte, len(magic))
		err = file.ReadAt(ctx, head, 0)
		return string(head) == magic, err == nil || errors.Is(err, gozarr.ErrCorrupt)
	}
	starts, exists := startsWithMagic(repoFile)
	if exists && !starts {
		starts, _ = startsWithMagic(firstSnapshot)
	}
	return starts
}

// peek returns an object, or nil.
func peek(ctx context.Context, folder *Store, key string, limit int64) (data []byte) {
	if mayHold(folder, key) {
		data, _ = folder.Get(ctx, key, limit)
	}
	return data
}

// mayHold answers for a local folder without the counted request, and is true for any other store.
func mayHold(folder *Store, key string) bool {
	if !folder.LocalFolder() {
		return true
	}
	info, err := os.Stat(joinLocal(address.FromURLPath(folder.location.Path), folder.prefix+key))
	return err == nil && info.Mode().IsRegular()
}
