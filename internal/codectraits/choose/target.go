package choose

import (
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A Target describes the array that a compression is wanted for.
type Target struct {
	Shape []int
	// Chunks is the shape that is compressed as one: the inner chunk, if there are shards.
	Chunks []int
	Type   dtype.Type
	Fill   dtype.Value
	Format int
}

// CheckOpen refuses the fields of an array.Spec if they leave nothing to choose.
func CheckOpen(compression string, codecs []metadata.Codec) error {
	if codecs != nil || compression != "" && compression != "auto" {
		return fmt.Errorf("%w: the compression cannot be both given and chosen", gozarr.ErrInvalid)
	}
	return nil
}

// TargetOf describes an array with some innermost chunks. Those are nil if they vary, and
// then the longest edges of the grid stand for them.
func TargetOf(m *metadata.Array, innermost []int) Target {
	chunks := slices.Repeat([]int{1}, len(m.Shape()))
	for axis := range chunks {
		switch grid := m.Grid(); {
		case len(innermost) == len(chunks):
			chunks[axis] = max(innermost[axis], 1)
		case grid.Edges == nil:
			chunks[axis] = max(grid.Chunks[axis], 1)
		default:
			for _, run := range grid.Edges[axis] {
				chunks[axis] = max(chunks[axis], run.Length)
			}
		}
	}
	return Target{Shape: m.Shape(), Chunks: chunks, Type: m.Type(), Fill: m.Fill(), Format: m.Format()}
}

// itemBytes returns the bytes to reckon with for one element.
func (t Target) itemBytes() int {
	if t.Type.Variable() {
		return 64 // A short text.
	}
	return max(t.Type.Size(), 1)
}

func (t Target) bytes(shape []int) int { return shapes.Mul(shapes.Count(shape), t.itemBytes()) }
