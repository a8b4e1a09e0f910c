package grow

import (
	"context"
	"slices"

	"github.com/gozarr/gozarr/internal/node"
)

// HolderOf returns the URL of the nearest group above the target that has a coordinate of this name
// and length, or "" if none can be read.
func (t *Target) HolderOf(ctx context.Context, coordinate string, length int) string {
	for _, h := range t.holders[1:] {
		n, err := node.Load(ctx, h.folder, coordinate)
		if err == nil && n.Array != nil && slices.Equal(n.Array.DimensionNames(), []string{coordinate}) && n.Array.Shape()[0] == length {
			return h.folder.URL()
		}
	}
	return ""
}
