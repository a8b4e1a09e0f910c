package inspect

import (
	"cmp"
	"context"
	"iter"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// scanBoxBytes bounds each of the two tiles that a scan holds, unless one chunk is larger.
const scanBoxBytes = 16 << 20

// A Tile is a box of a selection's result, with its values.
type Tile struct {
	// Region is where the tile lies in the selection's result. For the whole array, that is
	// its indices.
	array.Region
	// Values has the tile's elements in C order, or only the fill value if it is Absent.
	Values dtype.Buffer
	// Absent marks a tile in which nothing is stored. It may have more elements than an int counts.
	Absent bool
}

// Scan yields tiles that cover a selection once, in no particular order, and reads one tile
// ahead. A tile is valid until the next is asked for. An error ends the sequence.
//
// It suits sums, histograms and pictures of arrays that may be sparse: where a listing shows
// that few of many chunks are stored, the space between them comes as a few absent tiles. A tile
// that is not absent may still hold missing chunks. Under [array.WithMissingChunksAsErrors] a
// missing chunk is an error either way.
func Scan(ctx context.Context, a *array.Array, sel ...array.Selector) iter.Seq2[Tile, error] {
	return func(yield func(Tile, error) bool) {
		s, err := selectFrom(a, sel)
		if err != nil {
			yield(Tile{}, err)
			return
		}
		for t, err := range scan(ctx, s.wholeChunks(scanBoxBytes), s) {
			if err != nil {
				yield(Tile{}, err)
				return
			}
			result := Tile{Region: array.Region(s.InResult(t.Box)), Values: t.values[0], Absent: t.absent}
			if !t.absent {
				result.Values.Shape = result.Shape
			}
			if !yield(result, nil) {
				return
			}
		}
	}
}

// A source is a selection of an array, whose boxes follow the innermost chunks.
type source struct {
	boxes.Selection
	array *array.Array
	picks []array.Pick
}

func selectFrom(a *array.Array, sel []array.Selector) (source, error) {
	if err := a.Supported(); err != nil {
		return source{}, err
	}
	picks, err := a.Resolve(sel...)
	return source{boxes.Of(picks, a.Grid(), a.Chunks()), a, picks}, err
}

// bytes returns the size of a box's values, without the content of variable-length ones.
func (s source) bytes(box boxes.Box) int {
	return shapes.Mul(box.Count(), shapes.Width(s.array.Type()))
}

// room returns how many elements fit in some memory.
func (s source) room(maxBytes int) int {
	const typicalItem = 256 // of a variable-length type
	return maxBytes / cmp.Or(s.array.Type().Size(), typicalItem)
}

// wholeChunks sizes boxes to take at most maxBytes, or one chunk.
func (s source) wholeChunks(maxBytes int) boxes.Size {
	return boxes.Size{Least: s.ChunkShape(), Room: s.room(maxBytes)}
}

// A tile is a box of positions, with its elements from each source that is read.
type tile struct {
	boxes.Box
	values []dtype.Buffer
	// absent marks a box that overlaps no stored object. Each of values then has one element,
	// the fill value, which stands for the whole box.
	absent bool
	// firstAbsent marks the one absent tile of which an element is read all the same, so that
	// an array that takes missing chunks for errors can report one.
	firstAbsent bool
}

// scan reads sources of one shape in step, and passes over the space where none has anything
// stored. The boxes follow the chunks of the first.
func scan(ctx context.Context, size boxes.Size, sources ...source) iter.Seq2[tile, error] {
	return func(yield func(tile, error) bool) {
		var stored []boxes.Box
		sparseness := 0
		for _, s := range sources {
			more, err := s.storedBoxes(ctx)
			if err != nil {
				yield(tile{}, err)
				return
			}
			stored, sparseness = append(stored, more...), max(sparseness, s.sparseness())
		}
		tiles := sources[0].tiles(size, stored, sparseness)
		readTiles(ctx, tiles, sources, 1)(yield)
	}
}

// tiles yields unread tiles that cover the source, given boxes outside which nothing is stored.
func (s source) tiles(size boxes.Size, stored []boxes.Box, sparseness int) iter.Seq[tile] {
	return func(yield func(tile) bool) {
		firstAbsent := true
		for part, isStored := range boxes.Carve(s.Whole(), stored, sparseness) {
			if !isStored {
				if !yield(tile{Box: part, absent: true, firstAbsent: firstAbsent}) {
					return
				}
				firstAbsent = false
				continue
			}
			for box := range s.Cut(part, size) {
				if !yield(tile{Box: box}) {
					return
				}
			}
		}
	}
}

// readTiles gives each tile its values, some tiles ahead of the caller. A tile is valid until the next.
func readTiles(ctx context.Context, tiles iter.Seq[tile], sources []source, ahead int) iter.Seq2[tile, error] {
	memory := make([][]dtype.Buffer, ahead+1)
	for slot := range memory {
		memory[slot] = make([]dtype.Buffer, len(sources))
	}
	return sched.Ahead(ctx, tiles, ahead, func(ctx context.Context, t tile, slot int) (tile, error) {
		for i, s := range sources {
			values, err := s.read(ctx, t, &memory[slot][i])
			if err != nil {
				return tile{}, err
			}
			t.values = append(t.values, values)
		}
		return t, nil
	})
}

// read returns a tile's values. They lie in memory, which it replaces if that is too small.
func (s source) read(ctx context.Context, t tile, memory *dtype.Buffer) (values dtype.Buffer, err error) {
	switch {
	case t.absent:
		values = dtype.NewBuffer(s.array.Type(), nil)
		values.Fill(s.array.Metadata().Fill())
		if t.firstAbsent {
			_, err = s.array.ReadBuffer(ctx, boxes.Selectors(s.picks, boxes.At(t.Start))...)
		}
	case memory.Len() >= t.Count():
		values = memory.Slice(0, t.Count())
		err = s.array.ReadBufferInto(ctx, values, boxes.Selectors(s.picks, t.Box)...)
	default:
		values, err = s.array.ReadBuffer(ctx, boxes.Selectors(s.picks, t.Box)...)
		*memory = values
	}
	return values, err
}
