package conformance

import (
	"errors"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

// The new chunks are a little over half of each axis, so they are padded and cut across the old ones.
func TestEveryFixtureCanBeRechunked(t *testing.T) {
	ctx := t.Context()
	for _, f := range loadManifest(t).Fixtures {
		if len(f.Shape) == 0 || f.Error != "" {
			continue
		}
		src := blobstore.NewMemory()
		for key, data := range f.objects {
			must(t, src.Put(ctx, key, data))
		}
		a, _, err := readWhole(ctx, src, "")
		must(t, err)
		var chunks rechunk.Lengths
		for _, length := range f.Shape {
			chunks.ByPosition = append(chunks.ByPosition, length/2+1)
		}
		for _, format := range []int{2, 3} {
			plain := metadata.ArraySpec{Format: format, Shape: []int{1}, Grid: metadata.Grid{Chunks: []int{1}}, Type: a.Type()}
			if _, err := metadata.NewArray(plain); err != nil {
				continue // That version lacks the data type.
			}
			dst := blobstore.NewMemory()
			copyErr := rechunk.Copy(ctx, src, dst, rechunk.Spec{Chunks: chunks, Format: format})
			_, whole, err := readWhole(ctx, dst, "")
			if err == nil {
				err = difference(whole, f.Shape, f.expected)
			}
			if err := errors.Join(copyErr, err); err != nil {
				t.Errorf("%s in v%d: %v", f.Name, format, err)
			}
		}
	}
}
