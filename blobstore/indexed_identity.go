package blobstore

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"reflect"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
)

// PinnedURL is [Store.URL] with an Icechunk branch or tag replaced by the snapshot that the store
// reads. Another process that opens it reads the same values, whatever has been committed since.
// For any other store, and for that of a session, it is the URL itself.
func (s *Store) PinnedURL() string {
	s = s.current()
	x, ok := s.backend.(*indexed)
	if !ok || x.pinnedAdapter == "" {
		return s.URL()
	}
	return address.WithoutLastAdapter(s.URL()) + "|" + x.pinnedAdapter + address.Escape(s.dir())
}

// sameRepository reports whether two stores are versions of one Icechunk repository, and follow its
// references to the same places.
func (s *Store) sameRepository(other *Store) bool {
	if !address.InRepository(s.URL()) || !address.InRepository(other.URL()) {
		return false
	}
	a, b := s.Base(), other.Base()
	// Stores in memory, and those of a program's own drivers, all have one URL.
	if named := a.location.Scheme == "file" || a.location.Host != ""; !named && a.backend != b.backend {
		return false
	}
	// A query can choose the server, as an endpoint does, and a mirror has the same references.
	return a.URL() == b.URL() && a.query == b.query && slices.EqualFunc(a.allowedRefs, b.allowedRefs, sameRoute)
}

func sameRoute(a, b route) bool {
	if !reflect.DeepEqual(a.prefix, b.prefix) || a.source != b.source {
		return false
	}
	if a.store == nil || b.store == nil {
		return a.store == b.store
	}
	return a.store.backend == b.store.backend && a.store.prefix == b.store.prefix
}

// Changes yields the keys beneath dir that only one of two versions of an Icechunk repository has,
// or for which they hold different references. Any other key has the same bytes in both. It reads
// no chunk. An error ends the sequence, and is [gozarr.ErrUnsupported] unless the stores are of
// one repository and have the same [WithAllowedRefs].
func (s *Store) Changes(ctx context.Context, other *Store, dir string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		if !s.sameRepository(other) {
			yield("", fmt.Errorf("%w: %s and %s are not versions of one repository", gozarr.ErrUnsupported, s.URL(), other.URL()))
			return
		}
		for side, listed := range []*Store{s, other} {
			for entry, err := range listed.List(ctx, dir) {
				var ours, theirs *Reference
				if err == nil {
					ours, err = s.reference(ctx, entry.Key)
				}
				// The first listing has covered every key that s has.
				if err == nil && side == 1 && ours != nil {
					continue
				}
				if err == nil {
					theirs, err = other.reference(ctx, entry.Key)
				}
				if err != nil {
					yield("", err)
					return
				}
				if !ours.equal(theirs) && !yield(entry.Key, nil) {
					return
				}
			}
		}
	}
}

// reference returns nil for a key that the store's index lacks.
func (s *Store) reference(ctx context.Context, key string) (*Reference, error) {
	s = s.current()
	x, ok := s.backend.(*indexed)
	if !ok {
		return nil, s.fail("read", key, fmt.Errorf("%w: the store has no references", gozarr.ErrUnsupported))
	}
	ref, err := x.find(ctx, s.prefix+key)
	if err == gozarr.ErrNotFound {
		return nil, nil
	}
	return &ref, s.fail("read", key, err)
}

func (r *Reference) equal(other *Reference) bool {
	return r != nil && other != nil && bytes.Equal(r.Data, other.Data) && r.Key == other.Key && r.URL == other.URL &&
		r.Offset == other.Offset && r.Length == other.Length && r.ETag == other.ETag && r.Modified.Equal(other.Modified)
}
