package kerchunk

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/reftable"
	"github.com/gozarr/gozarr/internal/chunkkey"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// A grid numbers the chunks of an array in C order, whatever the order within them.
type grid struct {
	path, prefix string
	counts       []int64 // along each axis; a scalar has one axis
	total        int64
	separator    string
	// err says why the chunks cannot be numbered. The set's other arrays can still be read.
	err error
	// Each kind of warning is given once for an array.
	absent, pathless, surplus sync.Once
}

func newGrid(path string, zarray []byte, recordSize int64) *grid {
	g := &grid{path: path, prefix: reftable.Join(path, ""), separator: "."}
	if err := g.measure(zarray, recordSize); err != nil {
		g.err = fmt.Errorf("%q: %w", g.prefix+".zarray", err)
	}
	return g
}

func (g *grid) measure(zarray []byte, recordSize int64) error {
	document, err := reftable.ParseDocument(zarray)
	if err != nil {
		return err
	}
	members, _ := document.Object()
	if separator, _ := members.Get("dimension_separator").Text(); separator == "/" {
		g.separator = separator
	}
	shape, hasShape := members.Get("shape").List()
	chunks, _ := members.Get("chunks").List()
	if hasShape && len(shape) == 0 {
		shape, chunks = []jsondoc.Value{jsondoc.Int(1)}, []jsondoc.Value{jsondoc.Int(1)}
	}
	if !hasShape || len(chunks) != len(shape) {
		return reftable.Corrupt("the shape and the chunks are not lists of one length")
	}
	most := maxParquetFiles * recordSize
	g.total = 1
	for axis := range shape {
		length, isLength := shape[axis].Int()
		step, isStep := chunks[axis].Int()
		if !isLength || !isStep || length < 0 || step < min(length, 1) {
			return reftable.Corrupt("an axis of length %v has chunks of %v", shape[axis], chunks[axis])
		}
		var count int64
		if length > 0 {
			count = int64((length-1)/step + 1)
		}
		g.counts = append(g.counts, count)
		if count > 0 && g.total > most/count {
			g.total = most + 1 // unless a later axis is empty
		} else {
			g.total *= count
		}
	}
	if g.total > most {
		return reftable.TooLarge("the array's references would fill more than %d Parquet files", maxParquetFiles)
	}
	return nil
}

// span returns the numbers of the chunks whose first coordinates are spelled in text, and how many
// coordinates that is. The range is empty if there are no such chunks.
func (g *grid) span(text string) (start, end int64, axes int) {
	size := g.total
	for digits := range strings.SplitSeq(text, g.separator) {
		n, err := strconv.ParseUint(digits, 10, 63)
		if err != nil || len(digits) > 1 && digits[0] == '0' || axes == len(g.counts) || int64(n) >= g.counts[axes] {
			return 0, 0, 0
		}
		size /= g.counts[axes]
		start += int64(n) * size
		axes++
	}
	return start, start + size, axes
}

// number returns the number of the chunk that a key beneath the array names.
func (g *grid) number(key string) (number int64, ok bool) {
	start, end, axes := g.span(key[len(g.prefix):])
	return start, start < end && axes == len(g.counts)
}

// numbersBeneath returns the range of the chunks beneath the array, or beneath a folder in it.
func (g *grid) numbersBeneath(dir string) (start, end int64) {
	if dir == g.path {
		return 0, g.total
	}
	start, end, axes := g.span(dir[len(g.prefix):])
	if g.separator != "/" || axes == len(g.counts) {
		return 0, 0
	}
	return start, end
}

// key is the inverse of number.
func (g *grid) key(number int64) string {
	coordinates := make([]int, len(g.counts))
	for axis := len(g.counts) - 1; axis >= 0; axis-- {
		coordinates[axis] = int(number % g.counts[axis])
		number /= g.counts[axis]
	}
	return g.prefix + string(chunkkey.Append(make([]byte, 0, 32), false, g.separator[0], coordinates))
}
