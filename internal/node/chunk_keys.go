package node

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/keyencoding"
	"github.com/gozarr/gozarr/metadata"
)

// ChunkKeys gives the keys under which one array's chunks or shards are stored.
// It is safe for concurrent use.
//
// It also deals with v2 arrays that declare no dimension_separator. The specification
// gives them dotted keys, such as "0.0", but old writers stored nested keys, such as
// "0/0", without saying so. Reading such an array as all fill values, or writing a second
// set of chunks beside the first, would lose data silently. The separator of such an array
// is therefore in doubt until the store shows that its keys are dotted.
type ChunkKeys struct {
	path     string
	prefix   string // what every key starts with
	rank     int
	encoding keyencoding.Encoding

	mayBeNested bool        // the metadata leaves the separator in doubt
	knownDotted atomic.Bool // the store has settled that doubt
}

// NewChunkKeys returns the keys of the array that m describes, at a clean path.
func NewChunkKeys(path string, m *metadata.Array) (*ChunkKeys, error) {
	encoding, err := keyencoding.New(m.KeyEncoding())
	if err != nil {
		return nil, err
	}
	k := &ChunkKeys{path: path, prefix: Key(path, ""), rank: len(m.Shape()), encoding: encoding}
	k.mayBeNested = !m.SeparatorDeclared() && k.rank > 1 // A key with one coordinate has no separator.
	return k, nil
}

// Key returns the key in the store under which a chunk is written, and first looked for.
func (k *ChunkKeys) Key(coords []int) string {
	var room [96]byte
	return string(k.encoding.Append(append(room[:0], k.prefix...), coords))
}

// Find calls try with a key that [ChunkKeys.Key] returned. If try reports
// [gozarr.ErrNotFound] and the separator is in doubt, Find calls it again with the nested
// spelling. It returns the last error of try. Success with the dotted key settles the doubt.
func (k *ChunkKeys) Find(key string, try func(key string) error) error {
	err := try(key)
	if !k.inDoubt() {
		return err
	}
	if errors.Is(err, gozarr.ErrNotFound) {
		return try(k.nested(key))
	}
	if err == nil {
		k.knownDotted.Store(true)
	}
	return err
}

// Spellings returns every key that the metadata allows a chunk to have, in the order to
// try them. Unlike [ChunkKeys.Find], it does not depend on what was found in a store.
func (k *ChunkKeys) Spellings(coords []int) []string {
	key := k.Key(coords)
	if k.mayBeNested {
		return []string{key, k.nested(key)}
	}
	return []string{key}
}

// Parse returns the coordinates of the chunk that has a key among its
// [ChunkKeys.Spellings]. They may lie outside the array's grid.
func (k *ChunkKeys) Parse(fullKey string) (coords []int, ok bool) {
	name, ok := strings.CutPrefix(fullKey, k.prefix)
	if !ok {
		return nil, false
	}
	if k.mayBeNested && !strings.Contains(name, ".") {
		name = strings.ReplaceAll(name, "/", ".")
	}
	return k.encoding.Parse(name, k.rank)
}

// CheckWritable refuses to let dotted chunks be written beside nested ones. While the
// separator is in doubt, it lists the array's folder as far as the first sign of either
// kind. A store that cannot list is taken to follow the specification.
func (k *ChunkKeys) CheckWritable(ctx context.Context, st *blobstore.Store) error {
	if !k.inDoubt() {
		return nil
	}
	for entry, err := range st.ListDir(ctx, k.path) {
		if errors.Is(err, gozarr.ErrUnsupported) {
			break
		} else if err != nil {
			return err
		}
		if k.isNestedFolder(entry) {
			return fmt.Errorf(`%w: .zarray declares no dimension_separator, but the folder %q suggests nested keys; add "dimension_separator": "/"`,
				gozarr.ErrUnsupported, entry.Key)
		}
		if _, isChunk := k.Parse(entry.Key); isChunk {
			break
		}
	}
	k.knownDotted.Store(true)
	return nil
}

// StoredNested reports whether the array's chunks are nested although its metadata does
// not say so. It lists all of the array's folder, and reports [gozarr.ErrCorrupt] if that
// holds chunks of both kinds.
func (k *ChunkKeys) StoredNested(ctx context.Context, st *blobstore.Store) (bool, error) {
	if !k.mayBeNested {
		return false, nil
	}
	var folder, chunk string
	for entry, err := range st.ListDir(ctx, k.path) {
		if err != nil {
			return false, err
		}
		if k.isNestedFolder(entry) {
			folder = Relative(k.path, entry.Key)
		} else if _, isChunk := k.Parse(entry.Key); isChunk {
			chunk = Relative(k.path, entry.Key)
		}
	}
	if folder != "" && chunk != "" {
		return false, fmt.Errorf(`%w: .zarray has no "dimension_separator", and there is both a chunk %q and a folder %q`, gozarr.ErrCorrupt, chunk, folder)
	}
	return folder != "", nil
}

func (k *ChunkKeys) inDoubt() bool { return k.mayBeNested && !k.knownDotted.Load() }

// nested returns the nested spelling of a dotted key. Dots in the array's path stay.
func (k *ChunkKeys) nested(key string) string {
	return k.prefix + strings.ReplaceAll(key[len(k.prefix):], ".", "/")
}

// isNestedFolder reports whether an entry of the array's folder is a folder named by a
// coordinate, as the first level of nested keys is.
func (k *ChunkKeys) isNestedFolder(entry blobstore.Entry) bool {
	if !entry.Dir {
		return false
	}
	_, isCoordinate := k.encoding.Parse(Relative(k.path, entry.Key), 1)
	return isCoordinate
}
