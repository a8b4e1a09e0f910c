package rechunk

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

const (
	// A chunk is a sliver if the selection leaves less than one in sliverRatio of its elements,
	// and fewer than sliverBytes. A series at one place, taken from maps, is the usual case.
	sliverRatio = 16
	sliverBytes = 256 << 10
)

// regroups reports whether the copy's objects hold other elements than the stored ones, even in the
// same layout. It is false for a nil selection, which takes everything.
func (s *selection) regroups() bool {
	if s == nil {
		return false
	}
	objects, shape := s.stored.Grid().Chunks, s.stored.Shape()
	if objects == nil {
		return true
	}
	for axis, a := range s.axes {
		switch length := objects[axis]; {
		case a.Dropped:
			return true
		case length == 1 || len(a.Runs) == 0:
		case !a.isRange() || a.Runs[0].Start%length != 0:
			return true
		// An object that is only partly selected would bring the rest along, past the copy's shape.
		case a.len()%length != 0 && a.Runs[0].last() != shape[axis]-1:
			return true
		}
	}
	return false
}

// describe returns the metadata that the selected part would have as an array of its own, with
// these attributes. A copy is planned from that as from any source.
func (s *selection) describe(attributes metadata.Attributes) (*metadata.Array, error) {
	spec := s.stored.Spec()
	spec.Shape, spec.Attributes = s.shape(), attributes
	if spec.DimensionNames != nil {
		spec.DimensionNames = ofAxes(spec.DimensionNames, s.kept())
	}
	if !s.regroups() {
		return metadata.NewArray(spec)
	}
	chain, err := carriedOver(s.stored, spec.Format)
	if err != nil {
		return nil, err
	}
	if spec.Codecs, err = forAxes(chain, len(s.axes), s.kept()); err != nil {
		return nil, err
	}
	chunks := s.chunks()
	spec.Grid = metadata.Grid{Chunks: chunks}
	if layoutOf(s.stored).inner != nil && len(chunks) > 0 {
		shards := s.clip(largestObject(s.stored.Grid()))
		for axis, count := range countTiles(shards, chunks) {
			shards[axis] = shapes.Mul(count, chunks[axis])
		}
		spec.Grid.Chunks = shards
		if spec.Codecs, err = sharded(s.stored, chunks, spec.Codecs); err != nil {
			return nil, err
		}
	}
	return metadata.NewArray(spec)
}

func ofAxes[T any](values []T, axes []int) []T {
	some := make([]T, len(axes))
	for i, axis := range axes {
		some[i] = values[axis]
	}
	return some
}

// clip returns the stored array's chunks or shards for the copy's axes, and no longer than what is selected.
func (s *selection) clip(lengths []int) []int {
	shape := s.stored.Shape()
	for axis, a := range s.axes {
		if !a.isWhole(shape[axis]) {
			lengths[axis] = min(lengths[axis], a.len())
		}
	}
	return ofAxes(lengths, s.kept())
}

// chunks returns the stored chunks, clipped. If that leaves slivers, they are doubled along the
// last axis that has room, until they are none.
func (s *selection) chunks() []int {
	stored := shapes.Count(smaller(innermostChunks(s.stored), s.stored.Shape()))
	chunks, shape := s.clip(innermostChunks(s.stored)), s.shape()
	if shapes.Mul(shapes.Count(chunks), sliverRatio) > stored {
		return chunks
	}
	most := min(stored, sliverBytes/guessItemBytes(s.stored))
	for axis := len(chunks) - 1; axis >= 0; axis-- {
		for chunks[axis] < shape[axis] && shapes.Count(chunks) <= most/2 {
			chunks[axis] = min(2*chunks[axis], shape[axis])
		}
	}
	return chunks
}

// forAxes fits a chain to chunks of another shape, which have only some of the axes. A reshape is
// left out, since its lengths are those of the old chunks, and with it the transposes that follow.
func forAxes(chain []metadata.Codec, rank int, kept []int) ([]metadata.Codec, error) {
	var fitted []metadata.Codec
	reshaped := false
	for _, c := range chain {
		name := strings.TrimPrefix(c.Name, codectraits.NumcodecsPrefix)
		if reshaped = reshaped || name == "reshape"; name == "reshape" || name == "transpose" && (reshaped || len(kept) < min(rank, 2)) {
			continue
		}
		if name == "transpose" && len(kept) < rank {
			config, _ := jsondoc.Value(c.Config).Object()
			old, _, err := shapes.ParseOrder(c.Config, rank)
			if err != nil {
				return nil, err
			}
			var order, keptAfter []int
			for to, from := range old {
				if i := slices.Index(kept, from); i >= 0 {
					order, keptAfter = append(order, i), append(keptAfter, to)
				}
			}
			c.Config, kept = json.RawMessage(config.With("order", jsondoc.List(order, jsondoc.Int)).Value()), keptAfter
		}
		fitted = append(fitted, c)
	}
	return fitted, nil
}

// decodedGrid returns the cells of an array that are decoded by themselves.
func decodedGrid(m *metadata.Array) (*chunkgrid.Grid, error) {
	if inner := layoutOf(m).inner; inner != nil {
		return chunkgrid.Regular(m.Shape(), inner)
	}
	return chunkgrid.New(m.Shape(), m.Grid())
}

// A skew describes an axis along which a selection does not start where a stored chunk does, or is
// no range. The edges of blocks then cannot be made to follow the chunks. The zero skew is none.
type skew struct {
	chunks int // how many the selection touches
	visits int // how many are read by going through it in order
}

// blocksOfSkew is how many chunks a block spans along a skewed axis, if it fits. The chunk at each
// edge between blocks is read twice, which then adds a sixteenth.
const blocksOfSkew = 16

// span returns the length that a block should have, for an axis and its chunks of some lengths.
func (k skew) span(length, chunk int) int {
	if k.visits > k.chunks {
		return length // Indices that are far apart share chunks.
	}
	return min(shapes.Mul(chunk, blocksOfSkew), length)
}

// reads is chunkReads for a skewed axis. It takes every edge of a block to fall inside a chunk.
func (k skew) reads(length, block int) int {
	blocks := shapes.CeilDiv(length, block)
	return min(shapes.Add(k.visits, blocks-1), shapes.Mul(blocks, k.chunks), length)
}

// inPositions returns, for each axis of the copy, the positions that one stored chunk gives and the
// skew. The selection must not be empty.
func (s *selection) inPositions() (chunks []int, skews []skew) {
	grid, _ := decodedGrid(s.stored) // The array has been opened, so its grid is valid.
	lengths := innermostChunks(s.stored)
	regular := s.stored.Grid().Edges == nil || layoutOf(s.stored).inner != nil
	for _, axis := range s.kept() {
		a, k := s.axes[axis], skew{}
		chunk := min(lengths[axis], a.len())
		if chunk > 1 && (!regular || !a.isRange() || a.Runs[0].Start%lengths[axis] != 0) {
			visits := a.visits(grid, axis)
			k.visits = stretches(visits).len()
			k.chunks = merge(visits).len()
			if !a.isRange() {
				chunk = shapes.CeilDiv(a.len(), k.chunks)
			}
		}
		chunks, skews = append(chunks, chunk), append(skews, k)
	}
	return chunks, skews
}
