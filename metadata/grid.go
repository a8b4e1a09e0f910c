package metadata

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

const maxDimensions = 64

// A Grid cuts an array into stored objects: chunks, or shards if it is sharded.
type Grid struct {
	// Chunks is the shape of every chunk of a regular grid.
	Chunks []int
	// Edges gives the chunk lengths along each axis of a rectilinear grid, and is
	// nil for a regular one. They may reach past the array's shape.
	Edges [][]Run
}

// A Run is Count neighbouring chunks of one length. A Run with a Count of 0 stands
// alone on its axis, and repeats as often as the array needs.
type Run struct {
	Length, Count int
}

func (g Grid) clone() Grid {
	g = Grid{slices.Clone(g.Chunks), slices.Clone(g.Edges)}
	for axis, runs := range g.Edges {
		g.Edges[axis] = slices.Clone(runs)
	}
	return g
}

// listed returns a list with at most an item for each dimension. It also takes a
// lone number or string, which is how R writes a list of one.
func listed(v jsondoc.Value) ([]jsondoc.Value, bool) {
	if v.IsNull() || v[0] == '{' || v.Len() > maxDimensions {
		return nil, false
	}
	if items, ok := v.List(); ok {
		return items, true
	}
	return []jsondoc.Value{v}, true
}

func parseLengths(field string, v jsondoc.Value) ([]int, error) {
	if n := v.Len(); n > maxDimensions {
		return nil, fmt.Errorf("%w: %s has %d dimensions, and the limit is %d", gozarr.ErrTooLarge, field, n, maxDimensions)
	}
	items, ok := listed(v)
	if !ok {
		return nil, wrongField(field, "a list of integers", v)
	}
	lengths := make([]int, len(items))
	for i, item := range items {
		if lengths[i], ok = item.Int(); !ok || lengths[i] < 0 {
			return nil, wrongField(fmt.Sprintf("%s[%d]", field, i), "an integer from 0 to 2^63-1", item)
		}
	}
	return lengths, nil
}

func lengthsValue(lengths []int) jsondoc.Value { return jsondoc.List(lengths, jsondoc.Int) }

// parseChunks lets a length of 0 pass on an empty axis; see repairEmptyChunks.
func parseChunks(field string, v jsondoc.Value, shape []int) ([]int, error) {
	chunks, err := parseLengths(field, v)
	if err != nil {
		return nil, err
	}
	if len(chunks) != len(shape) {
		return nil, fmt.Errorf("%s %v and shape %v differ in their number of dimensions", field, chunks, shape)
	}
	for axis, n := range chunks {
		if n == 0 && shape[axis] > 0 {
			return nil, fmt.Errorf("%s[%d] is 0, but a chunk length must be positive", field, axis)
		}
	}
	return chunks, nil
}

// repairEmptyChunks replaces each chunk length of 0 by the least that fits the
// inner chunks of a shard, which it repairs too. It changes its arguments.
func repairEmptyChunks(chunks []int, chain []extension) {
	var inner []int
	if len(chain) > 0 && chain[0].name == ShardingName {
		inner, _ = chain[0].innerChunkShape() // The codec reports a bad one.
		if slices.Contains(inner, 0) {
			repairEmptyChunks(inner, nil)
			chain[0] = chain[0].withInnerChunkShape(inner)
		}
	}
	for axis, n := range chunks {
		if n == 0 {
			if chunks[axis] = 1; axis < len(inner) {
				chunks[axis] = inner[axis]
			}
		}
	}
}

func parseGrid(v jsondoc.Value, shape []int) (g Grid, err error) {
	e, err := parseExtension("chunk_grid", v)
	if err != nil {
		return g, err
	}
	switch e.name {
	case "regular":
		g.Chunks, err = parseChunks("chunk_shape", e.config.Get("chunk_shape"), shape)
	case "rectilinear":
		g.Edges, err = parseEdges(e.config, shape)
	default:
		err = unsupportedf("chunk grid %q", e.name)
	}
	return g, err
}

func parseEdges(config jsondoc.Object, shape []int) ([][]Run, error) {
	if kind := config.Get("kind"); !kind.IsNull() && string(kind) != `"inline"` {
		return nil, unsupportedf("rectilinear chunk grid of kind %s", kind)
	}
	axes, ok := config.Get("chunk_shapes").List()
	if !ok || len(axes) != len(shape) {
		return nil, wrongField("chunk_shapes", fmt.Sprintf("a list for %d dimensions", len(shape)), config.Get("chunk_shapes"))
	}
	edges := make([][]Run, len(axes))
	for axis, v := range axes {
		if edges[axis], ok = parseRuns(v); !ok {
			return nil, wrongField(fmt.Sprintf("chunk_shapes[%d]", axis), "positive chunk lengths or [length, count] pairs", v)
		}
		switch total, ok := covered(edges[axis]); {
		case !ok:
			return nil, fmt.Errorf("the chunk lengths of chunk_shapes[%d] add up to more than 2^63-1", axis)
		case total < shape[axis]:
			return nil, fmt.Errorf("the chunk lengths of chunk_shapes[%d] add up to %d, less than the shape's %d", axis, total, shape[axis])
		}
	}
	return edges, nil
}

func parseRuns(v jsondoc.Value) ([]Run, bool) {
	if length, ok := v.Int(); ok {
		return []Run{{Length: length}}, length > 0
	}
	items, ok := v.List()
	runs := make([]Run, len(items))
	for i, item := range items {
		run := Run{Count: 1}
		if pair, _ := item.List(); len(pair) == 2 {
			run.Length, _ = pair[0].Int()
			run.Count, _ = pair[1].Int()
		} else {
			run.Length, _ = item.Int()
		}
		if run.Length <= 0 || run.Count <= 0 {
			return nil, false
		}
		runs[i] = run
	}
	return runs, ok
}

func endless(runs []Run) bool { return len(runs) == 1 && runs[0].Count == 0 }

// covered sums an axis' chunk lengths, and reports false if that overflows.
func covered(runs []Run) (total int, ok bool) {
	if endless(runs) {
		return math.MaxInt, true
	}
	for _, run := range runs {
		if run.Count > (math.MaxInt-total)/run.Length {
			return 0, false
		}
		total += run.Length * run.Count
	}
	return total, true
}

func (g Grid) value() jsondoc.Value {
	if g.Edges == nil {
		return named("regular", "chunk_shape", lengthsValue(g.Chunks)).value()
	}
	axes := jsondoc.List(g.Edges, func(runs []Run) jsondoc.Value {
		if endless(runs) {
			return jsondoc.Int(runs[0].Length)
		}
		return jsondoc.List(runs, func(run Run) jsondoc.Value {
			if run.Count == 1 {
				return jsondoc.Int(run.Length)
			}
			return lengthsValue([]int{run.Length, run.Count})
		})
	})
	return named("rectilinear", "kind", jsondoc.Text("inline")).with("chunk_shapes", axes).value()
}

// covering repeats the last chunk length of each axis until shape is covered. An
// axis with no chunk yet gets one as long as itself.
func (g Grid) covering(shape []int) (_ Grid, extended bool) {
	g = g.clone()
	for axis, runs := range g.Edges {
		total, _ := covered(runs)
		if total >= shape[axis] {
			continue
		}
		if extended = true; len(runs) == 0 {
			g.Edges[axis] = []Run{{Length: shape[axis], Count: 1}}
			continue
		}
		last := &runs[len(runs)-1]
		last.Count += (shape[axis]-total-1)/last.Length + 1
	}
	return g, extended
}

// chunkLength returns the length of a chunk on one axis of an array, or false if
// the chunk lies outside the array.
func (g Grid) chunkLength(axis, coord, arrayLength int) (int, bool) {
	var runs []Run
	if g.Edges == nil {
		runs = []Run{{Length: g.Chunks[axis]}}
	} else {
		runs = g.Edges[axis]
	}
	for _, run := range runs {
		if coord < run.Count || run.Count == 0 {
			return run.Length, coord >= 0 && arrayLength > 0 && coord <= (arrayLength-1)/run.Length
		}
		coord -= run.Count
		arrayLength -= run.Length * run.Count
	}
	return 0, false
}
