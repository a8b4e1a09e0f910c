package inspect

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

const (
	// maxListed bounds the stored objects of one source that are kept in memory.
	maxListed = 1 << 20
	// maxUnlisted bounds the chunks that are tried one by one: weeks of requests.
	maxUnlisted = 1 << 32
	// leastSparseness is for stores where a request for a missing chunk costs next to nothing.
	leastSparseness = 4
)

// sparseness returns n, such that a box is worth reading whole if one nth of it is stored.
func (s source) sparseness() int {
	// The requests for one box overlap, and those for separate boxes hardly do.
	return max(leastSparseness, requestsAtOnce(s.array.Store(), s.array.Path()))
}

// requestsAtOnce returns how many requests for the objects in a folder are worth overlapping.
func requestsAtOnce(st *blobstore.Store, path string) int {
	if st.Cost(path).Waits {
		return st.MaxRequests()
	}
	return 1
}

// storedBoxes returns boxes of positions outside which the source has only the fill value. It
// lists the array's objects if that is likely to save reads.
func (s source) storedBoxes(ctx context.Context) ([]boxes.Box, error) {
	whole, reads := s.Whole(), 1
	for axis, length := range s.ChunkShape() {
		reads = shapes.Mul(reads, shapes.CeilDiv(whole.Shape[axis], length))
	}
	if maxKeys := node.ListingBudget(reads); maxKeys > 0 {
		if stored, complete, err := s.listBoxes(ctx, maxKeys); complete || err != nil {
			return stored, err
		}
	}
	if reads > maxUnlisted {
		return nil, fmt.Errorf("%w: %d chunks would be read one by one, since a listing cannot tell which are stored, and the limit is %d; select less",
			gozarr.ErrTooLarge, reads, maxUnlisted)
	}
	return []boxes.Box{whole}, nil
}

// listBoxes returns a box for each stored object that the source touches, unless it gives up.
func (s source) listBoxes(ctx context.Context, maxKeys int) (stored []boxes.Box, complete bool, err error) {
	a := s.array
	m, locate := a.Metadata(), s.Locator()
	shape := m.Shape()
	grid, err := chunkgrid.New(shape, m.Grid())
	if err != nil {
		return nil, false, err
	}
	complete, err = node.ListChunks(ctx, a.Store(), a.Path(), m, maxKeys, func(coords []int) bool {
		if box := locate(boxes.IndicesOf(grid, shape, boxes.At(coords))); box.Count() > 0 {
			stored = append(stored, box)
		}
		return len(stored) <= maxListed
	})
	return stored, complete, err
}
