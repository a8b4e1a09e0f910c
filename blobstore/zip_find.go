package blobstore

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/node/address"
)

// openPrefix opens a path in a bucket or on a server, where only its name and a request can
// show that it leads into an archive. It takes root over, unless it fails.
func openPrefix(ctx context.Context, root *Store, prefix string, adapted bool) (*Store, error) {
	searched := prefix
	if adapted {
		searched = path.Dir(prefix)
	}
	first, _, found := cutArchive(searched)
	if !found {
		return root.rootedAt(prefix), nil
	}
	if adapted {
		if literal, err := root.hasAny(ctx, []string{prefix}); literal || err != nil {
			return root.rootedAt(prefix), err
		}
	}
	var failure error
	for key, inside := range possibleArchives(prefix) {
		if adapted && inside == "" {
			break
		}
		archive, err := openArchive(ctx, root, key, inside)
		// Web servers answer for a folder with 404, with 403, or with a page about it.
		_, isPage := errors.AsType[address.NotStoreError](err)
		if !isPage && !errors.Is(err, gozarr.ErrNotFound) && !errors.Is(err, fs.ErrPermission) {
			return archive, err
		}
		if failure == nil || isPage {
			failure = err
		}
	}
	// An adapter goes on to say best what is wrong with its own file.
	if adapted || root.holdsObjects(ctx, first) || root.holdsNode(ctx, first) || first != prefix && root.holdsNode(ctx, prefix) {
		return root.rootedAt(prefix), nil // It is a folder with an archive's name.
	}
	return nil, failure
}

func (s *Store) holdsObjects(ctx context.Context, dir string) bool {
	for _, err := range s.ListDir(ctx, dir) {
		return err == nil
	}
	return false
}

// holdsNode looks into the documents, because some web servers have a page for every path.
func (s *Store) holdsNode(ctx context.Context, dir string) bool {
	const longestPage = 1 << 20
	for _, name := range slices.Concat(nodeDocuments[3], nodeDocuments[2]) {
		data, err := s.Get(ctx, joinKeys(dir, name), longestPage)
		if errors.Is(err, gozarr.ErrTooLarge) || address.Identify(data) == address.JSON {
			return true
		}
	}
	return false
}
