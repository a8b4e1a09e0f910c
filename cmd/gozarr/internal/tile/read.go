package tile

import (
	"context"
	"iter"
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A Tile is a box with its elements from each view that is read.
type Tile struct {
	array.Region
	Values []dtype.Buffer
	// Absent marks a box where nothing is stored. Values then have one element each, the
	// fill value, which stands for all of the box.
	Absent bool
}

// Bytes counts as [View.Bytes] does.
func (t Tile) Bytes() int64 {
	return int64(shapes.Mul(shapes.Count(t.Shape), shapes.Width(t.Values[0].Type)))
}

// Position returns where in the view an element of the tile lies.
func (t Tile) Position(element int) []int {
	position := make([]int, len(t.Shape))
	for axis, length := range slices.Backward(t.Shape) {
		position[axis], element = t.Start[axis]+element%length, element/length
	}
	return position
}

// Read yields each box of the plan's view and of any others, reading one box ahead.
// A tile is valid until the next.
func (p Plan) Read(ctx context.Context, others ...View) iter.Seq2[Tile, error] {
	return p.read(ctx, func(yield func(piece) bool) {
		for box := range p.Boxes() {
			if !yield(piece{Region: box}) {
				return
			}
		}
	}, others)
}

func (p Plan) read(ctx context.Context, pieces iter.Seq[piece], others []View) iter.Seq2[Tile, error] {
	views := append([]View{p.view}, others...)
	slots := [2][]dtype.Buffer{make([]dtype.Buffer, len(views)), make([]dtype.Buffer, len(views))}
	return sched.Ahead(ctx, pieces, len(slots)-1, func(ctx context.Context, box piece, slot int) (Tile, error) {
		tile, n := Tile{box.Region, make([]dtype.Buffer, len(views)), box.absent}, shapes.Count(box.Shape)
		for i, v := range views {
			var err error
			switch kept := &slots[slot][i]; {
			case box.absent:
				tile.Values[i] = dtype.NewBuffer(v.Array.Type(), nil)
				tile.Values[i].Fill(v.Array.Metadata().Fill())
			case kept.Type == v.Array.Type() && kept.Len() >= n:
				tile.Values[i] = kept.Slice(0, n)
				err = v.Array.ReadBufferInto(ctx, tile.Values[i], v.Selectors(box.Region)...)
			default:
				*kept, err = v.Array.ReadBuffer(ctx, v.Selectors(box.Region)...)
				tile.Values[i] = *kept
			}
			if err != nil {
				return Tile{}, err
			}
		}
		return tile, nil
	})
}
