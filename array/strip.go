package array

import (
	"slices"

	"github.com/gozarr/gozarr/internal/chunkio"
)

// stripChain returns the chain for one object. Zarr pads a chunk that reaches past the array's last
// row, and a TIFF file does not pad its last strip. So under TIFF's codecs such a chunk may hold
// either all of its rows or exactly those inside the array. Any other length is still damage.
func (v *view) stripChain(chain *chunkio.Chain, coords []int, limit int) *chunkio.Chain {
	if !chain.FromTIFF {
		return chain
	}
	rows := slices.IndexFunc(chain.Shape, func(length int) bool { return length > 1 })
	if rows < 0 {
		return chain
	}
	start, length := v.grid.Extent(rows, coords[rows])
	shape := slices.Clone(chain.Shape)
	if shape[rows] = v.shape[rows] - start; shape[rows] >= length || shape[rows] <= 0 {
		return chain
	}
	shorter, err := v.pipeline(shape, limit)
	if err != nil {
		return chain // The codecs' settings hold for whole chunks only.
	}
	return chain.OrShorter(chunkio.ChainOf(shorter))
}
