package rechunk

import (
	"context"
	"math"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

// An array within both of these bounds is cheap to store in full, however sparse it is.
const (
	smallArrayBytes  = 1 << 30
	smallArrayChunks = 1 << 14
)

// A larger array is stored in full only if that multiplies its chunks by no more than this.
const maxChunkGrowth = 10

// planRefill decides whether a copy stores the chunks that its source leaves out. It must if its
// fill value is another, and should if that has become null, which leaves such chunks undefined.
func (n *plannedNode) planRefill(ctx context.Context, src *blobstore.Store) {
	from, to := n.source.Array, n.copy.Array
	switch {
	case from == nil:
	case convention.FillChanges(from, to):
		n.Refill = true
	case from.HasFill() && !to.HasFill() && n.mayLackChunks(ctx, src):
		if n.Refill = n.canRefill(ctx, src); !n.Refill {
			n.warnf(gozarr.WarnMeaningChanged, "its fill value becomes null, so that xarray does not mask %v, and absent chunks stay absent: zarr-python 2 reads those as arbitrary values", from.Fill())
		}
	}
}

// mayLackChunks is false if a listing shows every chunk of the source to be stored.
func (n *plannedNode) mayLackChunks(ctx context.Context, src *blobstore.Store) bool {
	m, stored := n.stored(), 0
	if layoutOf(m).inner != nil || m.Grid().Edges != nil {
		return true
	}
	complete, _ := node.ListChunks(ctx, src, n.Path, m, math.MaxInt, func([]int) bool { stored++; return true })
	return !complete || stored < shapes.Count(countTiles(m.Shape(), innermostChunks(m)))
}

// decodes reports whether any values of an array pass through memory, as opposed to stored objects.
func (n *plannedNode) decodes() bool { return !n.Undecoded || n.Refill }

// canRefill reports whether the chunks that an array leaves out can be stored in its copy, with
// their value intact and at a cost in proportion to the rest of the copy.
func (n *plannedNode) canRefill(ctx context.Context, src *blobstore.Store) bool {
	from, to := n.source.Array, n.copy.Array
	if lossy, err := mayChangeValues(to); lossy || err != nil || codec.CheckEncodable(to.Codecs(), to.Format()) != nil {
		return false
	}
	if a, err := array.FromMetadata(src, n.Path, n.stored()); err != nil || a.Supported() != nil {
		return false
	}
	shape := from.Shape()
	size := shapes.Mul(shapes.Count(shape), shapes.Width(from.Type()))
	if size <= smallArrayBytes && shapes.Count(countTiles(shape, largestObject(to.Grid()))) <= smallArrayChunks {
		return true
	}
	from = n.stored() // A selection is taken to be as sparse as its array.
	needed := shapes.CeilDiv(shapes.Count(countTiles(from.Shape(), largestObject(from.Grid()))), maxChunkGrowth)
	// A source that cannot be listed is asked for every chunk anyway. If the listing fails because
	// ctx has ended, so will the copy.
	tooFew, _ := node.ListChunks(ctx, src, n.Path, from, huge, func([]int) bool {
		needed--
		return needed > 0
	})
	return !tooFew
}
