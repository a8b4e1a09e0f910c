package rechunk

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

const (
	defaultMemory = 1 << 30
	// maxDefaultMemory is how far the default gives way to large chunks.
	maxDefaultMemory = 8 << 30
)

// memory divides a budget. What is left over is for the garbage collector.
type memory struct {
	Max      int `json:"max"`
	Blocks   int `json:"blocks"`    // values between a read and a write
	InFlight int `json:"in_flight"` // chunks that are being fetched, decoded, encoded or stored
}

// A need is the least of each part of the memory that a copy can do with.
type need struct{ block, inFlight int }

func (n need) least() int {
	sum := shapes.Add(n.block, n.inFlight)
	return max(shapes.Mul(n.block, 2), shapes.Add(sum, shapes.CeilDiv(sum, 7)), 1)
}

func (n need) divide(budget int) memory {
	m := memory{Max: budget, InFlight: max(budget/4, n.inFlight, 1)}
	m.Blocks = max(min(budget/2, budget-budget/8-m.InFlight), n.block, 1)
	return m
}

// divideMemory returns the budget's parts, or refuses a budget that is too small.
func divideMemory(ctx context.Context, src *blobstore.Store, nodes []*plannedNode, budget int) (memory, error) {
	ceiling := budget
	if budget == 0 {
		budget, ceiling = defaultMemory, maxDefaultMemory
	}
	var all need
	var neediest *plannedNode
	for _, n := range nodes {
		if n.source.Array == nil || shapes.Count(n.source.Array.Shape()) == 0 {
			continue
		}
		own, err := n.need(ctx, src, budget)
		if err != nil {
			return memory{}, n.wrap(err)
		}
		before := all.least()
		if all = (need{max(all.block, own.block), max(all.inFlight, own.inFlight)}); all.least() > before {
			neediest = n
		}
	}
	if least := all.least(); least > ceiling {
		return memory{}, neediest.wrap(tooLittleMemory(ceiling, least))
	}
	return all.divide(max(budget, all.least())), nil
}

func tooLittleMemory(budget, least int) error {
	unit, name := 1<<20, "MiB"
	if least < 16<<20 {
		unit, name = 1<<10, "KiB"
	}
	return fmt.Errorf("%w: a memory limit of %s is too little for one chunk or shard; the least %s that works is %d%s",
		gozarr.ErrTooLarge, wording.Size(int64(budget)), wording.CopyMemory, shapes.CeilDiv(least, unit), name)
}

func (n *plannedNode) need(ctx context.Context, src *blobstore.Store, budget int) (need, error) {
	to := n.copy.Array
	object := largestObject(to.Grid())
	if !n.decodes() {
		own := need{block: storedBound(shapes.Mul(shapes.Count(object), n.ItemBytes))}
		if own.least() <= budget {
			return own, nil
		}
		// What counts is the size as stored, which may be far less.
		largest := 0
		for entry, err := range src.List(ctx, n.Path) {
			if err != nil {
				return own, ctx.Err()
			}
			largest = max(largest, int(entry.Size))
		}
		return need{block: largest}, nil
	}
	chunkIn := n.storedChunkBytes()
	chunks := innermostChunks(to)
	chunkOut := shapes.Mul(shapes.Count(chunks), n.ItemBytes)
	// Inner chunks that lie wholly past the shape are not stored.
	held := smaller(object, to.Shape())
	encodedOut := shapes.Mul(shapes.Count(countTiles(held, chunks)), chunkOut)
	// A chunk is held both stored and decoded, and a shard both in pieces and assembled.
	own := need{block: shapes.Mul(shapes.Count(held), n.ItemBytes), inFlight: shapes.Mul(2, max(chunkIn, encodedOut))}
	if n.Undecoded {
		own.block = storedBound(chunkOut)
	}
	return own, nil
}

// storedBound is a size that the stored form of so many bytes rarely passes.
func storedBound(decoded int) int { return shapes.Add(decoded, decoded/64+1024) }

// measureItem returns the memory that one element takes. For a variable-length type that
// is an estimate, from the first, the middle and the last chunk.
func (n *plannedNode) measureItem(ctx context.Context, src *blobstore.Store) (int, error) {
	m := n.stored()
	width := max(1, shapes.Width(m.Type()))
	if !m.Type().Variable() || n.Undecoded {
		return width, nil
	}
	a, err := array.FromMetadata(src, n.Path, m)
	if err != nil {
		return 0, err
	}
	grid, err := chunkgrid.Regular(m.Shape(), innermostChunks(m))
	if n.Selection != nil { // On a rectilinear grid the cells above reach into chunks that are not selected.
		grid, err = decodedGrid(m)
	}
	if err != nil {
		return 0, err
	}
	longest := 0
	for _, coords := range n.samples(grid) {
		chunk := array.Region(boxes.IndicesOf(grid, m.Shape(), boxes.At(coords)))
		values, err := a.ReadBuffer(ctx, chunk.Selectors()...)
		if err != nil && !errors.Is(err, gozarr.ErrNotFound) {
			return 0, err
		}
		total := 0
		for _, item := range values.Items {
			total += len(item)
		}
		longest = max(longest, shapes.CeilDiv(total, max(1, len(values.Items))))
	}
	// Rounding up leaves some room for the chunks that were not looked at.
	return width + 1<<bits.Len(uint(longest)), nil
}

// samplePoints returns the first, the middle and the last point of a shape.
func samplePoints(shape []int) [][]int {
	first, middle, last := slices.Clone(shape), slices.Clone(shape), slices.Clone(shape)
	if shapes.Count(first) == 0 {
		return nil
	}
	for axis := range first {
		first[axis], middle[axis], last[axis] = 0, middle[axis]/2, last[axis]-1
	}
	return slices.CompactFunc([][]int{first, middle, last}, slices.Equal)
}
