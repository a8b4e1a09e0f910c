package blobstore

import (
	"context"
	"io/fs"
	"iter"
	"path/filepath"

	"github.com/gozarr/gozarr/internal/node/guard"
)

// Targets streams the URLs of the files that a store's references name, whether they are allowed or
// not, so that a program can keep from deleting them. One beneath a mapped prefix is given as it
// would be read. A URL has no query, and may come more than once. An error ends the sequence.
//
// It reads all of the index and none of the targets. A store that is not over an [Index] has none.
func (s *Store) Targets(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		s := s.current()
		x, ok := s.backend.(*indexed)
		if !ok {
			return
		}
		const remembered = 4096
		seen := map[string]bool{}
		dir, err := s.resolveDir(ctx, "")
		if err == nil {
			err = x.index.List(ctx, dir, false, func(e Entry) error {
				ref, err := x.find(ctx, e.Key)
				if err != nil || ref.URL == "" || seen[ref.URL] {
					return err
				}
				if len(seen) == remembered {
					clear(seen)
				}
				seen[ref.URL] = true
				if url := x.routes.urlOf(ref.URL); url != "" && !yield(url, nil) {
					return fs.SkipAll
				}
				return ctx.Err()
			})
		}
		if err != nil && err != fs.SkipAll {
			yield("", s.fail("list", "", neverAbsent(err)))
		}
	}
}

// urlOf returns where a location leads, or "" if it is not valid or lies in a store with no address.
func (r *routes) urlOf(location string) string {
	wanted, err := guard.ParseReference(location, r.literal)
	if err == nil && wanted.Local() && !filepath.IsAbs(wanted.Path) {
		if !r.own.placed {
			return ""
		}
		wanted, err = r.own.place.Join(wanted.Path)
	}
	if err != nil {
		return ""
	}
	if rt, relative := r.match(wanted); rt != nil && rt.placed {
		if wanted, err = rt.place.Join(relative); err != nil {
			return ""
		}
	}
	return guard.WithoutSecrets(wanted.String())
}
