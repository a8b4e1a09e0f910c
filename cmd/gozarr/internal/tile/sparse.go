package tile

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

const (
	// maxListed bounds the stored objects of one view that are kept in memory.
	maxListed = 1 << 20
	// maxUnlisted bounds the chunks that are tried one by one: weeks of requests.
	maxUnlisted = 1 << 32
	// On disk, a box is read whole unless less than this fraction of it is stored.
	localSparseness = 4
)

// A piece is a box of positions. An absent one overlaps no stored object.
type piece struct {
	array.Region
	absent bool
}

// Scan is [Plan.Read] for views that may be huge and sparse. Where their stores can list,
// it yields the space between the stored objects as absent tiles, without reading it.
// Tiles come in no particular order.
func (p Plan) Scan(ctx context.Context, others ...View) iter.Seq2[Tile, error] {
	return func(yield func(Tile, error) bool) {
		var stored []array.Region
		sparseness := localSparseness
		for _, v := range append([]View{p.view}, others...) {
			boxes, err := v.stored(ctx)
			if err != nil {
				yield(Tile{}, err)
				return
			}
			stored = append(stored, boxes...)
			// The requests for one box overlap, and those for separate boxes hardly do.
			sparseness = max(sparseness, node.Concurrency(v.Array.Store()))
		}
		pieces := func(yield func(piece) bool) {
			carve(p.view.whole(), stored, sparseness, func(part piece) bool {
				if part.absent {
					return shapes.Count(part.Shape) == 0 || yield(part)
				}
				for box := range p.boxesIn(part.Region) {
					if !yield(piece{Region: box}) {
						return false
					}
				}
				return true
			})
		}
		p.read(ctx, pieces, others)(yield)
	}
}

func (v View) whole() array.Region {
	return array.Region{Start: make([]int, len(v.Picks)), Shape: v.Lengths()}
}

// stored returns boxes outside which the view has only the fill value.
func (v View) stored(ctx context.Context) ([]array.Region, error) {
	reads := 1
	for axis, unit := range v.plan(v.Array.Chunks()).units {
		reads = shapes.Mul(reads, shapes.CeilDiv(v.Picks[axis].Len, unit))
	}
	if budget := node.ListingBudget(reads); budget > 0 {
		var boxes []array.Region
		locate := v.locator()
		complete, err := node.ListChunks(ctx, v.Array.Store(), v.Array.Path(), v.Array.Metadata(), budget, func(coords []int) bool {
			if box := locate(coords); shapes.Count(box.Shape) > 0 {
				boxes = append(boxes, box)
			}
			return len(boxes) <= maxListed
		})
		if complete || err != nil {
			return boxes, err
		}
	}
	if reads > maxUnlisted {
		return nil, fmt.Errorf("%w: %d chunks would be read one by one, since a listing cannot tell which are stored, and the limit is %d; select less",
			gozarr.ErrTooLarge, reads, maxUnlisted)
	}
	return []array.Region{v.whole()}, nil
}

// locator returns a function from a stored object to a box that holds all of its
// positions. Along an index list that is the whole list, or none of it.
func (v View) locator() func(coords []int) array.Region {
	grid, sorted := v.Array.Grid(), make([][]int, len(v.Picks))
	for axis, pick := range v.Picks {
		sorted[axis] = slices.Sorted(slices.Values(pick.List))
	}
	return func(coords []int) array.Region {
		box := v.whole()
		for axis, pick := range v.Picks {
			low, length := grid.Extent(axis, coords[axis])
			high := shapes.Add(low, length)
			if pick.List != nil {
				if sort.SearchInts(sorted[axis], low) == sort.SearchInts(sorted[axis], high) {
					box.Shape[axis] = 0
				}
				continue
			}
			crossing := func(edge int) int {
				return sort.Search(pick.Len, func(i int) bool { return (pick.Index(i) >= edge) != (pick.Step < 0) })
			}
			from, to := crossing(low), crossing(high)
			box.Start[axis], box.Shape[axis] = min(from, to), max(from-to, to-from)
		}
		return box
	}
}

// carve cuts a box along the edges of the stored boxes that overlap it, until each part
// is absent or is dense enough to read. It reports whether yield wanted all parts.
func carve(box array.Region, stored []array.Region, sparseness int, yield func(piece) bool) bool {
	var covered float64 // as a fraction, since a count of elements may overflow
	for _, s := range stored {
		share := 1.0
		for axis, length := range box.Shape {
			share *= float64(overlap(box, s, axis)) / float64(max(length, 1))
		}
		covered += share
	}
	if len(stored) == 0 || shapes.Count(box.Shape) == 0 || covered*float64(sparseness) >= 1 {
		return yield(piece{box, len(stored) == 0})
	}
	axis, at := bestCut(box, stored)
	for _, span := range [2][2]int{{box.Start[axis], at}, {at, box.Start[axis] + box.Shape[axis]}} {
		half := array.Region{Start: slices.Clone(box.Start), Shape: slices.Clone(box.Shape)}
		half.Start[axis], half.Shape[axis] = span[0], span[1]-span[0]
		inside := slices.DeleteFunc(slices.Clone(stored), func(s array.Region) bool { return overlap(half, s, axis) <= 0 })
		if !carve(half, inside, sparseness, yield) {
			return false
		}
	}
	return true
}

func overlap(a, b array.Region, axis int) int {
	return min(a.Start[axis]+a.Shape[axis], b.Start[axis]+b.Shape[axis]) - max(a.Start[axis], b.Start[axis])
}

// bestCut returns the middle edge on the axis that has most edges inside the box. There is
// one unless every stored box covers it.
func bestCut(box array.Region, stored []array.Region) (bestAxis, at int) {
	var edges []int
	most := 0
	for axis, start := range box.Start {
		edges = edges[:0]
		for _, s := range stored {
			for _, edge := range [2]int{s.Start[axis], s.Start[axis] + s.Shape[axis]} {
				if start < edge && edge < start+box.Shape[axis] {
					edges = append(edges, edge)
				}
			}
		}
		slices.Sort(edges)
		if edges = slices.Compact(edges); len(edges) > most {
			bestAxis, at, most = axis, edges[len(edges)/2], len(edges)
		}
	}
	return bestAxis, at
}
