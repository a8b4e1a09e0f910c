package files

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// Strays are the objects inside an array that are neither its documents nor its chunks.
type Strays struct {
	Count int
	first []string // in sorted order, relative to the array
	// Incomplete is set if the array has more objects than were listed.
	Incomplete bool
	// Denied is set if the listing ended at a folder on disk that may not be read.
	Denied error
}

// Names lists the first few.
func (s Strays) Names() string { return listFirst(s.first, s.Count) }

// mostNamed is how many objects a warning names.
const mostNamed = 3

func listFirst(first []string, count int) string {
	if count > len(first) {
		return strings.Join(first, ", ") + ", ..."
	}
	return strings.Join(first, ", ")
}

// FindStrays lists up to maxKeys objects of the array at a clean path. It finds none in a store
// that cannot list. One that is in the way of a chunk is damage, and so an error.
func FindStrays(ctx context.Context, st *blobstore.Store, path string, m *metadata.Array, maxKeys int) (found Strays, _ error) {
	keys, keysErr := node.NewChunkKeys(path, m)
	grid, gridErr := chunkgrid.New(m.Shape(), m.Grid())
	isChunk := func(key string) bool {
		if keysErr != nil || gridErr != nil { // No object can be read as a chunk.
			return false
		}
		coords, ok := keys.Parse(key)
		return ok && grid.Contains(coords)
	}
	for entry, err := range st.List(ctx, path) {
		if node.CannotList(st, err) {
			break
		} else if errors.Is(err, fs.ErrPermission) {
			found.Denied = err
			break
		} else if err != nil {
			return found, err
		}
		if maxKeys--; maxKeys < 0 {
			found.Incomplete = true
			break
		}
		name := node.Relative(path, entry.Key)
		if top, _, _ := strings.Cut(name, "/"); node.IsDocument(name) || node.IsScratch(top) || isChunk(entry.Key) {
			continue
		}
		if err := checkObstruction(ctx, st, entry.Key, len(m.Shape()), isChunk); err != nil {
			return found, err
		}
		found.Count++
		found.first = append(found.first, name)
		slices.Sort(found.first)
		found.first = found.first[:min(len(found.first), mostNamed)]
	}
	return found, nil
}

// checkObstruction fails if a stray on disk lies in a folder that has a chunk's name, or takes the
// place of a folder of chunks.
func checkObstruction(ctx context.Context, st *blobstore.Store, stray string, rank int, isChunk func(string) bool) error {
	if !st.LocalFolder() {
		return nil
	}
	keys := node.Ancestors(stray)
	for depth := 1; depth <= rank; depth++ {
		keys = append(keys, stray+strings.Repeat("/0", depth))
	}
	i := slices.IndexFunc(keys, isChunk)
	if i < 0 {
		return nil
	}
	if _, err := st.Stat(ctx, keys[i]); !errors.Is(err, gozarr.ErrNotFound) {
		return err
	}
	return nil
}
