package node

import (
	"context"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/keyencoding"
	"github.com/gozarr/gozarr/metadata"
)

// mostSampled bounds the requests that opening one node of a large hierarchy takes.
const mostSampled = 16

// A survey tells a node that was published without documents from one that has lost them, or
// was removed after its copy was made. The latter would read as the fill value.
type survey struct {
	st       *blobstore.Store // the folder of the group that holds the copies
	copies   *metadata.Consolidated
	listable bool
}

// confirms reports whether to believe n, the copy of a node that has no documents.
func (s survey) confirms(ctx context.Context, path string, n metadata.Node) (bool, error) {
	needed := 1
	if s.listable {
		for _, dir := range append(Ancestors(path), path) {
			if folder, err := ListFolder(ctx, s.st, dir); err != nil || folder.Unfinished != "" {
				return false, err
			}
		}
		needed = 2 // One may be what is left of this very node.
	} else if n.Array != nil {
		if holds, err := s.holdsData(ctx, path, n.Array); holds || err != nil {
			return holds, err
		}
	} else if documented, holding, err := s.sample(ctx, path); documented || holding > 0 || err != nil {
		return err == nil, err
	}
	documented, holding, err := s.sample(ctx, "")
	if documented || err != nil {
		return false, err
	}
	if holding >= needed {
		return true, nil
	}
	// Too few arrays hold data to tell, so a group that lacks its document too must show it.
	groups := []string{""}
	top, _, _ := strings.Cut(path, "/")
	if copied, _ := s.copies.Node(top); copied.Group != nil && holding > 0 {
		groups = append(groups, top)
	}
	for _, group := range groups {
		if own, err := firstPresent(ctx, s.st, group, ZarrJSON, Zgroup); own == "" {
			return err == nil, err
		}
	}
	return false, nil
}

// sample looks at the first arrays beneath a path. It reports whether any has a document, and
// how many hold data.
func (s survey) sample(ctx context.Context, dir string) (documented bool, holding int, err error) {
	var paths []string
	var arrays []*metadata.Array
	copies := s.copies.Sub(dir)
	for _, path := range copies.Paths() {
		if n, _ := copies.Node(path); n.Array != nil {
			if paths, arrays = append(paths, Key(dir, path)), append(arrays, n.Array); len(paths) == mostSampled {
				break
			}
		}
	}
	hasDocument, hasData := make([]bool, len(paths)), make([]bool, len(paths))
	err = Each(ctx, s.st, len(paths), func(ctx context.Context, i int) error {
		document, err := firstPresent(ctx, s.st, paths[i], ZarrJSON, Zarray)
		if hasDocument[i] = document != ""; document == "" && err == nil {
			hasData[i], err = s.holdsData(ctx, paths[i], arrays[i])
		}
		return err
	})
	for _, has := range hasData {
		if has {
			holding++
		}
	}
	return slices.Contains(hasDocument, true), holding, err
}

// holdsData reports whether an array's folder holds anything, or without a listing, its first chunk.
func (s survey) holdsData(ctx context.Context, path string, m *metadata.Array) (bool, error) {
	if s.listable {
		for _, err := range s.st.ListDir(ctx, path) {
			return err == nil, err
		}
		return false, nil
	}
	keys, err := keyencoding.New(m.KeyEncoding())
	if err != nil {
		return false, nil //nolint:nilerr // Chunks that cannot be named are no evidence.
	}
	chunk, err := firstPresent(ctx, s.st, path, keys.Key(make([]int, len(m.Shape()))))
	return chunk != "", err
}
