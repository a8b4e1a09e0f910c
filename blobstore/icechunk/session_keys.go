package icechunk

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// scratchPrefix starts the names under which copies, appends and deletions keep their state.
const scratchPrefix = "__gozarr_"

// The kinds of key that a session is given.
const (
	strayKey = iota
	scratchKey
	documentKey
	chunkKey
)

// A sessionKey is a key taken apart. That needs no metadata, since a chunk may come before its array.
type sessionKey struct {
	kind  int
	text  string
	path  string // of the node
	index packedIndex
}

// nativeLayout has the only chunk keys that Icechunk's own store understands.
var nativeLayout = chunkLayout{prefixed: true, separator: '/'}

func classify(text string) sessionKey {
	key := sessionKey{text: text}
	if strings.HasPrefix(text, scratchPrefix) || strings.Contains(text, "/"+scratchPrefix) {
		key.kind = scratchKey
		return key
	}
	if !utf8.ValidString(text) {
		return key
	}
	for path, rest := range splits(text) {
		if rest == documentName {
			key.kind, key.path = documentKey, path
			break
		}
		if rest[0] != 'c' {
			continue
		}
		if index, ok := nativeLayout.parseStart(rest); ok {
			key.kind, key.path, key.index = chunkKey, path, packIndex(index)
		}
		break
	}
	return key
}

// A packedIndex is a chunk's coordinates in a form that is small, and that sorts as they do.
type packedIndex string

func packIndex(index []uint32) packedIndex {
	packed := make([]byte, 0, 32)
	for _, i := range index {
		packed = binary.BigEndian.AppendUint32(packed, i)
	}
	return packedIndex(packed)
}

func (p packedIndex) unpack() []uint32 {
	index := make([]uint32, len(p)/4)
	for d := range index {
		index[d] = binary.BigEndian.Uint32([]byte(p[4*d : 4*d+4]))
	}
	return index
}

// keyOf returns the key of a chunk of the array at a path.
func keyOf(path string, index []uint32) string {
	return string(nativeLayout.appendKey([]byte(keyPrefix(path)), index))
}

var errKeyEncoding = fmt.Errorf(`%w: Icechunk's readers find chunks only by keys such as "c/0/1", so an array needs the default chunk key encoding with "/"`, gozarr.ErrUnsupported)

func errStray(key string) error {
	switch name := path.Base(key); {
	case !utf8.ValidString(key):
		return fmt.Errorf("%w: Icechunk takes only names in UTF-8", gozarr.ErrInvalid)
	case slices.Contains([]string{".zarray", ".zgroup", ".zattrs", ".zmetadata"}, name):
		return fmt.Errorf("%w: Icechunk holds only Zarr v3, and this is a document of v2", gozarr.ErrUnsupported)
	case strings.Trim(strings.TrimPrefix(name, "c."), "0123456789.") == "":
		return errKeyEncoding
	}
	return fmt.Errorf(`%w: Icechunk holds only each node's zarr.json and chunks with keys such as "c/0/1", and this is neither`, gozarr.ErrInvalid)
}

// describeDocument checks a zarr.json as strictly as Icechunk does. For an array it returns what a
// snapshot records of it, and whether its chunk keys are Icechunk's.
func describeDocument(document []byte) (array *format.Array, nativeKeys bool, _ error) {
	value, err := jsondoc.Parse(document)
	if err != nil {
		return nil, false, fmt.Errorf("%w: the document is not JSON: %w", gozarr.ErrInvalid, err)
	}
	if !json.Valid(value) {
		return nil, false, fmt.Errorf("%w: Icechunk takes only strict JSON, and the document has a bare NaN or Infinity", gozarr.ErrUnsupported)
	}
	if !utf8.Valid(document) || !json.Valid(document) {
		return nil, false, fmt.Errorf("%w: Icechunk takes only JSON in UTF-8, with no byte order mark", gozarr.ErrUnsupported)
	}
	members, _ := value.Object()
	kind, _ := members.Get("node_type").Text()
	if version, _ := members.Get("zarr_format").Int(); version != 3 || kind != "array" && kind != "group" {
		return nil, false, fmt.Errorf("%w: Icechunk takes only the document of an array or a group in Zarr v3", gozarr.ErrInvalid)
	}
	if kind == "group" {
		return nil, true, nil
	}
	array = new(format.Array)
	if array.Shape, err = describeShape(members); err != nil {
		return nil, false, err
	}
	var names []*string
	if list := members.Get("dimension_names"); list != nil && json.Unmarshal(list, &names) != nil {
		return nil, false, fmt.Errorf("%w: dimension_names is not a list of strings and nulls", gozarr.ErrInvalid)
	}
	for _, name := range names {
		array.DimensionNames = append(array.DimensionNames, format.DimensionName{Named: name != nil})
		if name != nil {
			array.DimensionNames[len(array.DimensionNames)-1].Name = *name
		}
	}
	encoding, config := extensionOf(members.Get("chunk_key_encoding"))
	separator, _ := config.Get("separator").Text()
	return array, (encoding == "" || encoding == "default") && (separator == "" || separator == "/"), nil
}

func describeShape(members jsondoc.Object) ([]format.Dimension, error) {
	grid, config := extensionOf(members.Get("chunk_grid"))
	if grid != "regular" && grid != "rectilinear" {
		return nil, fmt.Errorf("%w: Icechunk takes only regular and rectilinear chunk grids, not %.100q", gozarr.ErrUnsupported, grid)
	}
	var lengths, edges []uint64
	counts, ok := declaredCounts(members)
	if !ok || json.Unmarshal(members.Get("shape"), &lengths) != nil || grid == "regular" && json.Unmarshal(config.Get("chunk_shape"), &edges) != nil {
		return nil, fmt.Errorf("%w: the array's shape and chunk grid are not whole numbers that fit together", gozarr.ErrInvalid)
	}
	axes, _ := config.Get("chunk_shapes").List()
	shape := make([]format.Dimension, len(counts))
	for d, count := range counts {
		if grid == "rectilinear" {
			if count, ok = listedChunks(axes[d]); !ok {
				return nil, fmt.Errorf("%w: Icechunk needs a list of chunk lengths for each axis of a rectilinear grid, and axis %d has %v", gozarr.ErrUnsupported, d, axes[d])
			}
		}
		if count == math.MaxUint32 {
			return nil, fmt.Errorf("%w: Icechunk takes fewer than %d chunks along an axis", gozarr.ErrTooLarge, count)
		}
		shape[d] = format.Dimension{Length: lengths[d], Chunks: count}
	}
	return shape, nil
}

// listedChunks counts an axis's chunks in a rectilinear grid as Icechunk does: with those that lie
// past the array's end.
func listedChunks(axis jsondoc.Value) (count uint32, ok bool) {
	runs, ok := axis.List()
	for _, run := range runs {
		repeats := 1
		if pair, _ := run.List(); len(pair) == 2 {
			repeats, _ = pair[1].Int()
		}
		count += uint32(min(uint64(repeats), uint64(math.MaxUint32-count)))
	}
	return count, ok
}
