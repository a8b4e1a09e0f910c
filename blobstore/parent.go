package blobstore

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/gozarr/gozarr/internal/node/address"
)

// Parent returns the store one folder up, with the same options, credentials and counters, and
// the name that s has in it. It makes no request. The parent is nil at the root of a server, a
// bucket, an archive, a repository, a reference set or a file system. Close it when done, and before s.
func (s *Store) Parent() (parent *Store, name string) {
	if s = s.current(); s.prefix == "" {
		return s.parentOnDisk()
	}
	own := s.dir()
	above, name := path.Split(own)
	// No key of the parent could spell a name that holds an escaped slash.
	if !validKey(own) || len(s.slashed) > 0 && strings.Contains(name, "%2F") {
		return nil, ""
	}
	return &Store{shared: s.shared, backend: s.backend, prefix: above, view: true, finder: s.finder}, name
}

func (s *Store) parentOnDisk() (parent *Store, name string) {
	// A new archive is a folder too, until it is published.
	if !s.LocalFolder() || s.finish != nil {
		return nil, ""
	}
	root := address.FromURLPath(s.location.Path)
	above := filepath.Dir(root)
	if above == root {
		return nil, ""
	}
	parent = newLocal(above, s.config)
	parent.format, parent.counters, parent.finder = s.format, s.counters, s.finder
	parent.backend.(*local).counters = s.counters
	return parent, filepath.Base(root)
}
