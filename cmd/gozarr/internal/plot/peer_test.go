package plot

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/internal/testing/peertest"
)

func TestARealCoastLiesWhereXarrayHasIt(t *testing.T) {
	dir := t.TempDir()
	var land [][]bool
	must(0, json.Unmarshal(peertest.Zarr(t, "testdata/coast.py", dir), &land))
	if all := slices.Concat(land...); !slices.Contains(all, true) || !slices.Contains(all, false) {
		t.Fatal("the box has no coast")
	}
	v := must(must(cf.Open(t.Context(), must(blobstore.Open(t.Context(), dir)), "")).Variable("surface_temperature"))
	v = must(v.Select(t.Context(), cf.Nearest("time", "2008-01"), cf.Between("longitude", -70.1, 45.1)))
	figure, style, err := Read(t.Context(), v, Options{Decode: true, Progress: func(int64) {}})
	picture := area(t, must(figure, err), style)
	for i, row := range land {
		for j, want := range row {
			x, y := (2*j+1)*picture.Rect.Dx()/(2*len(row)), (2*i+1)*picture.Rect.Dy()/(2*len(land))
			if got := picture.RGBAAt(x, y) == noValue; got != want {
				t.Fatalf("row %d, column %d is drawn as missing: %t", i, j, got)
			}
		}
	}
}
