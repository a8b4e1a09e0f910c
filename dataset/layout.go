package dataset

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

const (
	rowDimension = "row"

	// committedAttribute repeats an array's length. Other programs resize an array
	// without it, which tells that from a commit that has not reached the array yet.
	committedAttribute = "gozarr_committed"
)

// The default layout. A random row costs the decoding of one chunk, so chunks are about
// a page. An append rewrites the last shard, so shards are no larger than they must be
// to keep the number of objects down.
const (
	chunkBytes     = 4 << 10
	shardBytes     = 16 << 20
	maxShardChunks = 4096    // an index of 64 KiB
	maxShardRows   = 1 << 16 // so that a narrow column's index is not most of a small dataset
	maxShardValues = 1024    // chunks of a ragged column's values, for the same reason
	blockBytes     = 4 << 20
	maxBlockRows   = 256

	// Guesses for samples whose size the schema does not give. Ragged bytes are taken for
	// encoded files, and get chunks of this size.
	textBytes = 64
	blobBytes = 16 << 10
)

// Layout says how a column is cut up along its first axis. Zero values are chosen to
// suit reading random rows.
type Layout struct {
	// Chunk and Shard count rows, or elements if the column is ragged. A chunk is decoded
	// as a whole. A shard is one stored object, and a multiple of Chunk.
	Chunk, Shard int
	Compression  string // as in [array.Spec]
}

// role is what an array holds of its column.
type role string

const (
	samplesRole role = ""
	valuesRole  role = "values"
	startRole   role = "start"
	shapeRole   role = "shape"
)

// part is one stored array of a split, as the manifest says it must be.
type part struct {
	path     string // relative to the root
	column   string
	role     role
	dataType dtype.Type
	shape    []int
}

func partPath(split, column string, r role) string {
	if r == samplesRole {
		return split + "/" + column
	}
	return split + "/" + column + "/" + string(r)
}

// parts lists a split's arrays. A ragged column's start comes before its shape, which is
// the order in which an update must write them.
func (s *splitManifest) parts(schema columns) []part {
	var parts []part
	for _, c := range schema {
		c = c.stored()
		add := func(r role, t dtype.Type, shape []int) {
			parts = append(parts, part{partPath(s.Name, c.Name, r), c.Name, r, t, shape})
		}
		if !c.IsRagged() {
			add(samplesRole, c.Type, withFirst(s.Rows, c.Shape))
			continue
		}
		add(valuesRole, c.Type, []int{s.Elements[c.Name]})
		add(startRole, dtype.Int64, []int{s.Rows})
		add(shapeRole, dtype.Int64, []int{s.Rows, len(c.Shape)})
	}
	return parts
}

func (m *manifest) parts() []part {
	var parts []part
	for i := range m.Splits {
		parts = append(parts, m.Splits[i].parts(m.Schema)...)
	}
	return parts
}

// groups lists the groups beneath the root, parents first.
func (m *manifest) groups() []string {
	var paths []string
	for _, s := range m.Splits {
		paths = append(paths, s.Name)
		for _, c := range m.Schema {
			if c.stored().IsRagged() {
				paths = append(paths, s.Name+"/"+c.Name)
			}
		}
	}
	return paths
}

// check reports how an array's metadata differs from what the manifest commits.
func (p part) check(m *metadata.Array) error {
	if m == nil {
		return fmt.Errorf("%s: %w: it is a group, and the manifest needs an array", p.path, gozarr.ErrCorrupt)
	}
	if m.Type() != p.dataType || !slices.Equal(m.Shape(), p.shape) {
		return fmt.Errorf("%s: %w: the column is out of step: the array is %s, and the manifest commits %s",
			p.path, gozarr.ErrCorrupt, describe(m.Type(), m.Shape()), describe(p.dataType, p.shape))
	}
	return nil
}

// resize returns m with the part's committed length.
func (p part) resize(m *metadata.Array) (*metadata.Array, error) {
	attributes, err := m.Attributes().With(committedAttribute, p.shape[0])
	if err != nil {
		return nil, err
	}
	return m.WithAttributes(attributes).WithShape(p.shape)
}

func (p part) dimensionNames() []string {
	switch p.role {
	case valuesRole:
		return []string{p.column + "_element"}
	case shapeRole:
		return []string{rowDimension, p.column + "_axis"}
	}
	names := []string{rowDimension}
	for axis := range p.shape[1:] {
		names = append(names, p.column+"_dim_"+strconv.Itoa(axis))
	}
	return names
}

// newArray lays a part out. Default chunks of rows are powers of two that divide a block.
func (p part) newArray(layout Layout, blockRows int) (*metadata.Array, error) {
	if p.role == startRole || p.role == shapeRole {
		layout.Chunk, layout.Shard = 0, 0
	}
	if layout.Chunk < 0 || layout.Shard < 0 {
		return nil, fmt.Errorf("%w: the layout has a negative length", gozarr.ErrInvalid)
	}
	entry := sampleBytes(p.dataType, p.shape[1:])
	chunk := powerOfTwoBelow(chunkBytes / entry)
	if p.role != valuesRole {
		chunk = min(chunk, blockRows)
	} else if p.dataType == dtype.Uint8 {
		chunk = blobBytes
	}
	if layout.Shard > 0 {
		chunk = min(chunk, 1<<bits.TrailingZeros(uint(layout.Shard)))
	}
	chunk = cmp.Or(layout.Chunk, chunk)
	mostChunks := min(maxShardRows/chunk, maxShardChunks)
	if p.role == valuesRole {
		mostChunks = maxShardValues
	}
	shard := cmp.Or(layout.Shard, chunk*powerOfTwoBelow(min(shardBytes/shapes.Mul(chunk, entry), mostChunks)))
	return array.Spec{
		Shape:          p.shape,
		Type:           p.dataType,
		Chunks:         withFirst(chunk, p.shape[1:]),
		Shards:         withFirst(shard, p.shape[1:]),
		Compression:    layout.Compression,
		DimensionNames: p.dimensionNames(),
	}.Metadata()
}

// sampleBytes estimates the size of one sample. It is at least 1.
func sampleBytes(t dtype.Type, shape []int) int {
	switch {
	case slices.Contains(shape, Ragged):
		return blobBytes
	case t == dtype.String:
		return max(1, shapes.Mul(shapes.Count(shape), textBytes))
	case t.Variable():
		return max(1, shapes.Mul(shapes.Count(shape), blobBytes))
	default:
		return max(1, shapes.Mul(shapes.Count(shape), t.Size()))
	}
}

func (cs columns) rowBytes() int {
	total := 0
	for _, c := range cs {
		total = shapes.Add(total, sampleBytes(c.stored().Type, c.stored().Shape))
	}
	return max(total, 1)
}

// blockRows chooses the unit of a block shuffle: a few megabytes, in whole chunks of the
// heaviest fixed-shape column. chunkRows gives 0 for a column with the default chunks.
func (cs columns) blockRows(chunkRows func(Column) int) int {
	rows := min(powerOfTwoBelow(blockBytes/cs.rowBytes()), maxBlockRows)
	heaviest, chunk := 0, 0
	for _, c := range cs {
		if c = c.stored(); !c.IsRagged() && sampleBytes(c.Type, c.Shape) > heaviest {
			heaviest, chunk = sampleBytes(c.Type, c.Shape), chunkRows(c)
		}
	}
	if chunk > 0 {
		rows = min(shapes.CeilDiv(rows, chunk)*chunk, maxLength)
	}
	return rows
}

// powerOfTwoBelow rounds down, and gives at least 1.
func powerOfTwoBelow(n int) int { return 1 << (bits.Len(uint(max(n, 1))) - 1) }

func withFirst(first int, rest []int) []int { return append([]int{first}, rest...) }
