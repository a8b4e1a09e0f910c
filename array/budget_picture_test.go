package array_test

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"testing"
	"testing/synctest"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
)

// A picture costs its stored bytes, its elements and the library's pixels: four chunks' worth in all.
func TestBytesCoverWhatPictureLibrariesAllocate(t *testing.T) {
	const side, chunks, allowed = 32, 40, 4
	var file bytes.Buffer
	must(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, side, side))))
	synctest.Test(t, func(t *testing.T) {
		st := blobstore.NewMemory()
		for i := range chunks {
			must(t, st.Put(t.Context(), fmt.Sprintf("%d.0", i), file.Bytes()))
		}
		document := fmt.Sprintf(`{"zarr_format":2,"shape":[%d,%d],"chunks":[%[2]d,%[2]d],"dtype":"|u1","fill_value":1,"order":"C",`+
			`"filters":[{"id":"imagecodecs_png"}],"compressor":{"id":"test.slow"}}`, chunks*side, side)
		must(t, st.Put(t.Context(), ".zarray", []byte(document)))
		a := open(t, st, array.WithBudget(array.NewBudget(array.Limits{Workers: 64, Bytes: allowed * 4 * side * side})))
		inSlowCodec.most = 0
		_, err := array.Read[uint8](t.Context(), a)
		must(t, err)
		if most := inSlowCodec.most; most < 2 || most > allowed {
			t.Errorf("%d pictures at once, under a budget for %d", most, allowed)
		}
	})
}
