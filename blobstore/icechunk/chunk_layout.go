package icechunk

import (
	"math"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/chunkkey"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// A chunkLayout says which chunks an array can have, and spells their keys.
//
// A manifest holds indices and no keys. Icechunk's own store spells them all as "c/0/1", but a Zarr
// reader asks for them in the encoding that the array declares.
type chunkLayout struct {
	counts    []uint32 // of chunks along each axis
	prefixed  bool     // keys start with "c"
	separator byte
}

// layoutOf reads the layout from an array's zarr.json. Where that is not understood, it takes the
// snapshot's word and Icechunk's keys. The document comes first because a reader goes by it: a
// chunk that a damaged count left out would read as fill.
func layoutOf(node *format.Node) chunkLayout {
	document, _ := jsondoc.Parse(node.Document)
	members, _ := document.Object()
	l := chunkLayout{prefixed: true, separator: '/'}
	name, config := extensionOf(members.Get("chunk_key_encoding"))
	if name == "v2" {
		l.prefixed, l.separator = false, '.'
	}
	if separator, _ := config.Get("separator").Text(); separator == "." || separator == "/" {
		l.separator = separator[0]
	}
	var ok bool
	if l.counts, ok = declaredCounts(members); !ok {
		for _, d := range node.Array.Shape {
			l.counts = append(l.counts, d.Chunks)
		}
	}
	return l
}

// extensionOf takes apart a member that is a name, or an object with a name and a configuration.
func extensionOf(v jsondoc.Value) (name string, config jsondoc.Object) {
	if name, ok := v.Text(); ok {
		return name, config
	}
	members, _ := v.Object()
	name, _ = members.Get("name").Text()
	config, _ = members.Get("configuration").Object()
	return name, config
}

func declaredCounts(document jsondoc.Object) (counts []uint32, ok bool) {
	name, config := extensionOf(document.Get("chunk_grid"))
	axes, hasGrid := config.Get(map[string]string{"regular": "chunk_shape", "rectilinear": "chunk_shapes"}[name]).List()
	shape, hasShape := document.Get("shape").List()
	if !hasGrid || !hasShape || len(axes) != len(shape) {
		return nil, false
	}
	for d, edges := range axes {
		length, isInt := shape[d].Int()
		count, valid := chunksToCover(length, edges)
		if !isInt || !valid {
			return nil, false
		}
		counts = append(counts, uint32(min(uint64(count), math.MaxUint32)))
	}
	return counts, true
}

// chunksToCover counts the chunks that hold an axis's elements. edges is the length of all chunks,
// or a list in which each item is a length, or a length and how often it repeats.
func chunksToCover(length int, edges jsondoc.Value) (count int, ok bool) {
	runs, isList := edges.List()
	if !isList {
		runs = []jsondoc.Value{jsondoc.Values(edges, jsondoc.Int(math.MaxInt))}
	}
	for _, run := range runs {
		if length <= 0 {
			break
		}
		repeats := 1
		if pair, _ := run.List(); len(pair) == 2 {
			run = pair[0]
			repeats, _ = pair[1].Int()
		}
		edge, _ := run.Int()
		if edge <= 0 || repeats <= 0 {
			return 0, false
		}
		if needed := (length-1)/edge + 1; needed <= repeats {
			return count + needed, true
		}
		count += repeats
		length -= edge * repeats
	}
	return count, length == 0
}

// contains reports whether a chunk lies within the array's present shape.
func (l chunkLayout) contains(index []uint32) bool {
	if len(index) != len(l.counts) {
		return false
	}
	for d, i := range index {
		if i >= l.counts[d] {
			return false
		}
	}
	return true
}

// appendKey appends a chunk's key, relative to its array.
func (l chunkLayout) appendKey(key []byte, index []uint32) []byte {
	coords := make([]int, 0, 8)
	for _, i := range index {
		coords = append(coords, int(i))
	}
	return chunkkey.Append(key, l.prefixed, l.separator, coords)
}

// parseKey is the reverse of appendKey. The index may lie outside the array.
func (l chunkLayout) parseKey(key string) (index []uint32, ok bool) {
	if len(l.counts) == 0 {
		return nil, key == string(l.appendKey(nil, nil))
	}
	index, ok = l.parseStart(key)
	return index, ok && len(index) == len(l.counts)
}

// parseStart returns the coordinates in a key that may end early, such as "c" or "c/3".
func (l chunkLayout) parseStart(key string) (index []uint32, ok bool) {
	index = make([]uint32, 0, len(l.counts))
	wantPrefix := l.prefixed
	for part := range strings.SplitSeq(key, string(l.separator)) {
		if wantPrefix {
			if part != "c" {
				return nil, false
			}
			wantPrefix = false
			continue
		}
		i, err := strconv.ParseUint(part, 10, 32)
		if err != nil || len(part) > 1 && part[0] == '0' {
			return nil, false
		}
		index = append(index, uint32(i))
	}
	return index, true
}
