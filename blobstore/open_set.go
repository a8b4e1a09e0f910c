package blobstore

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node/address"
)

// enterNamedSet opens the reference set that a part of a new store's path is named like, on a server,
// in a bucket or in an archive. It returns s itself if there is none, also with an error, and otherwise
// takes s over.
func enterNamedSet(ctx context.Context, s *Store) (*Store, error) {
	if _, entered := s.backend.(*indexed); entered {
		return s, nil
	}
	parts := strings.Split(s.dir(), "/")
	for i, part := range parts {
		if !address.IsReferenceSet(part) {
			continue
		}
		key := strings.Join(parts[:i+1], "/")
		set, err := mountAt(ctx, kerchunkAdapter, s.stored().rootedAt(key), "")
		if err == nil {
			set.owned = append(set.owned, s)
			return set.rootedAt(strings.Join(parts[i+1:], "/")), nil
		}
		if !s.onlyNamedLikeSet(ctx, key, err) {
			return s, err
		}
	}
	return s, nil
}

// onlyNamedLikeSet reports whether a key that has failed to open as a set is a plain folder, or
// is free to become one.
func (s *Store) onlyNamedLikeSet(ctx context.Context, key string, failure error) bool {
	// Web servers answer for a folder with 404, with 403, or with a page about it.
	absent := func(err error) bool { return errors.Is(err, gozarr.ErrNotFound) || errors.Is(err, fs.ErrPermission) }
	if ctx.Err() != nil || errors.Is(failure, errGaveUp) {
		return false
	}
	if absent(failure) {
		return true
	}
	root := s.stored().rootedAt("")
	if zmetadata, _ := root.Get(ctx, key+"/.zmetadata", jsondoc.MaxBytes); address.IsParquetSet(zmetadata) {
		return false
	}
	if _, err := root.Stat(ctx, key); absent(err) {
		return true
	}
	return slices.ContainsFunc([]string{key, s.dir()}, func(dir string) bool { return root.holdsNode(ctx, dir) })
}
