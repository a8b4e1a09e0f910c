package blobstore

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/lru"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/node/guard"
)

// A route says where the references beneath one prefix are read from.
type route struct {
	prefix guard.Target
	source string // the address to open, unless store is given
	store  *Store
	// place is where source or store is, if placed. An archive or a pipeline has no such place.
	place  guard.Target
	placed bool
	mapped bool // the place is not the prefix
}

// routes is the guard on the references of one index. Nothing is opened or sent for a reference
// until a route is known to cover it, and the data has no say in how a route's store is opened.
// So there is at most one open store for each prefix that the user has allowed.
type routes struct {
	base    *Store
	literal bool
	own     *route   // the base store's folder
	all     []*route // those that have a prefix, the longest first
	remote  bool     // some of them are
	known   *lru.Cache[struct{}, string, *referent]

	mu     sync.Mutex
	opened map[string]*Store // by source
	owned  []*Store
}

// knownBytes bounds the memory for resolved targets, each of which takes about referentBytes besides its names.
const knownBytes, referentBytes = 4 << 20, 512

func newRoutes(base *Store, literal bool) *routes {
	r := &routes{base: base, literal: literal, remote: base.remote, opened: map[string]*Store{}}
	r.known = lru.New[struct{}, string, *referent](knownBytes, nil)
	for _, allowed := range base.allowedRefs {
		r.all = append(r.all, &allowed)
		r.remote = r.remote || allowed.isRemote()
	}
	r.own = &route{store: base}
	if r.own.place, r.own.placed = base.place(); r.own.placed {
		r.own.prefix = r.own.place
		r.all = append(r.all, r.own)
	}
	slices.SortStableFunc(r.all, func(a, b *route) int { return b.depth() - a.depth() })
	return r
}

// depth is the same with a trailing slash as without, so that of two such prefixes the first applies.
func (rt *route) depth() int { return len(filepath.Clean("/" + rt.prefix.Path)) }

func (rt *route) isRemote() bool {
	if rt.store != nil {
		return rt.store.remote
	}
	root, _ := address.Split(rt.source)
	_, _, local := address.Local(root)
	return !local
}

// place returns where a store's objects are, in the form that references are compared with.
func (s *Store) place() (guard.Target, bool) {
	root, adapters := s.address()
	switch s.backend.(type) {
	case *local, *driven:
		place, err := guard.FromURL(&root)
		return place, err == nil && adapters == ""
	}
	return guard.Target{}, false
}

// resolve returns the target of a reference, or the guard's refusal.
func (r *routes) resolve(ctx context.Context, location string) (*referent, error) {
	return r.known.Get(ctx, struct{}{}, location, func() (*referent, int, error) {
		name := guard.Show(location, r.literal)
		t, err := r.admit(ctx, location)
		if err != nil {
			return nil, 0, fmt.Errorf("the reference to %q: %w", name, neverAbsent(err))
		}
		t.name = name
		return t, referentBytes + 3*len(location), nil
	})
}

func (r *routes) admit(ctx context.Context, location string) (*referent, error) {
	if r.base.optionErr != nil {
		return nil, r.base.optionErr
	}
	written, err := guard.ParseReference(location, r.literal)
	if err != nil {
		return nil, err
	}
	wanted := written
	if wanted.Local() && !filepath.IsAbs(wanted.Path) {
		if !r.own.placed {
			return r.inUnplacedBase(wanted.Path)
		}
		if wanted, err = r.own.place.Join(wanted.Path); err != nil {
			return nil, err
		}
	}
	rt, relative := r.match(wanted)
	if rt == nil && wanted.Local() && slices.ContainsFunc(r.all, func(rt *route) bool { return rt.prefix.Local() }) {
		// The path may reach an allowed folder by way of a link.
		if folder, err := filepath.EvalSymlinks(filepath.Dir(wanted.Path)); err == nil {
			rt, relative = r.match(guard.Target{Path: filepath.Join(folder, filepath.Base(wanted.Path))})
		}
	}
	if rt == nil {
		return nil, r.refuse("it is", wanted)
	}
	store, err := r.open(ctx, rt)
	if err != nil {
		return nil, err
	}
	t, err := r.newReferent(store, relative)
	if err == nil && store.webDriver() != nil {
		t.web, err = r.newWebReference(rt, written, relative)
	}
	return t, err
}

// inUnplacedBase resolves a relative reference in a store that has no address to compare, such as an archive.
func (r *routes) inUnplacedBase(relative string) (*referent, error) {
	if !filepath.IsLocal(relative) {
		return nil, fmt.Errorf("%w: it leads out of the folder that holds the references, which has no address to start from", fs.ErrPermission)
	}
	return r.newReferent(r.base, filepath.ToSlash(relative))
}

func (r *routes) match(wanted guard.Target) (*route, string) {
	for _, rt := range r.all {
		if relative, ok := wanted.Within(rt.prefix); ok {
			return rt, relative
		}
	}
	return nil, ""
}

func (r *routes) newReferent(store *Store, relative string) (*referent, error) {
	t := &referent{store: store, key: store.prefix + relative}
	if relative == "" {
		t.key = store.dir()
	}
	// Only a server has keys with an empty part.
	if t.key == "" || !store.remote && !validKey(t.key) {
		return nil, fmt.Errorf("%w: it names no file", gozarr.ErrCorrupt)
	}
	if err := store.backend.checkKey(t.key); err != nil {
		return nil, err
	}
	if store.counters != r.base.counters {
		t.counters = r.base.counters
	}
	if !store.LocalFolder() {
		return t, nil
	}
	file := joinLocal(address.FromURLPath(store.location.Path), t.key)
	t.confine = func() error { return r.confine(file) }
	// This comes before the file is opened. If it cannot be reached, opening it says best why.
	if refused, ok := errors.AsType[refusedError](t.confine()); ok {
		return nil, refused
	}
	return t, nil
}

// confine refuses a file whose symbolic links lead out of every local folder that may be read.
func (r *routes) confine(file string) error {
	resolved, err := filepath.EvalSymlinks(file)
	if err != nil {
		return err
	}
	for _, rt := range r.all {
		if !rt.placed || !rt.place.Local() {
			continue
		}
		if folder, err := filepath.EvalSymlinks(rt.place.Path); err == nil {
			if _, ok := (guard.Target{Path: resolved}).Within(guard.Target{Path: folder}); ok {
				return nil
			}
		}
	}
	return r.refuse(fmt.Sprintf("a symbolic link leads to %q, which is", resolved), guard.Target{Path: resolved})
}

func (r *routes) close() (err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.owned {
		err = errors.Join(err, s.Close())
	}
	r.owned, r.opened = nil, nil
	return err
}
