package rechunk_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/rechunk"
)

// xarray's DataTree stores a coordinate that groups share only in the group above them.
func TestASubsetOfASubgroupInheritsCoordinates(t *testing.T) {
	dir := t.TempDir()
	src := createGlobe(t, onDisk(t, dir))
	createCounting(t, src, "sea/sst", array.Spec{Shape: []int{16, 3}, DimensionNames: []string{"lat", "lon"}})
	check(t, must(group.Open(t.Context(), src, "")).Consolidate(t.Context()))

	// The latitude 3 has the index 2. The longitudes above have another length, and so are another grid's.
	dst := copied(t, src, rechunk.Spec{Variables: []string{"sea/sst"}, Select: []string{"lat=3", "lon=1..2"}})
	wantValues(t, dst, "sea/sst", []int32{8, 9})
	wantValues(t, dst, "lat", []int32{3})
	root := must(group.Open(t.Context(), dst, ""))
	if got := root.Metadata().Consolidated().Paths(); !slices.Equal(got, strings.Fields("lat lat_bnds sea sea/sst")) {
		t.Errorf("the copy has %q", got)
	}
	if got, _ := root.Attributes().Raw("coordinates"); string(got) != `"lat"` {
		t.Errorf("the root names the coordinates %s", got)
	}

	sea := onDisk(t, dir+"/sea")
	wantError(t, rechunk.Copy(t.Context(), sea, blobstore.NewMemory(), selecting("lat=3")), gozarr.ErrInvalid, `"sea/NAME"`)
	wantSaid(t, warningsOf(t, sea, blobstore.NewMemory(), selecting("lon=1")), `left-out *"lat", which lies above`)
	putAll(t, src, map[string]string{"zarr.json": `{"zarr_format":3,"node_type":"group"}`, "lat/zarr.json": "{"})
	wantError(t, rechunk.Copy(t.Context(), sea, blobstore.NewMemory(), selecting("lat=3")), gozarr.ErrCorrupt, `"lat"`)
}

func TestASubsetNeedsOnlyItsOwnArraysToBeReadable(t *testing.T) {
	for broken, needed := range map[string]bool{"ice": false, "deep/down": false, "t2m": true, "lon": true, "lat_bnds": true, "crs": true} {
		dir := t.TempDir()
		src := createGlobe(t, onDisk(t, dir))
		createCounting(t, src, "deep/down", array.Spec{Shape: []int{1}})
		check(t, src.Put(t.Context(), broken+"/zarr.json", []byte("{")))
		dst := blobstore.NewMemory()
		err := rechunk.Copy(t.Context(), src, dst, rechunk.Spec{Variables: []string{"t2m"}, Select: []string{"time=2024-01-02", "lat=1", "lon=5"}})
		if needed {
			wantError(t, err, gozarr.ErrCorrupt, broken)
			continue
		}
		check(t, err)
		wantValues(t, dst, "t2m", []int32{5})
		if got := keys(t, dst.Sub(broken)); len(got) > 0 {
			t.Errorf("the copy has %q of %s", got, broken)
		}
		if _, err := rechunk.NewPlan(t.Context(), src, selecting("lon=5")); (err != nil) != (broken == "ice") {
			t.Errorf("all variables, with %s broken: %v", broken, err)
		}
	}
}

func TestASubsetPassesOverAnUnknownTypeInConsolidatedMetadata(t *testing.T) {
	dir := t.TempDir()
	src := createGlobe(t, onDisk(t, dir))
	root := contents(t, src)["zarr.json"]
	ice := strings.Index(root, `"ice"`)
	check(t, src.Put(t.Context(), "zarr.json", []byte(root[:ice]+strings.Replace(root[ice:], "int32", "unheard-of", 1))))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	wantValues(t, copied(t, onDisk(t, server.URL), rechunk.Spec{Variables: []string{"t2m"}, Select: []string{"time=2024-01-02", "lat=1", "lon=5"}}), "t2m", []int32{5})
	_, err := rechunk.NewPlan(t.Context(), onDisk(t, server.URL), selecting("lon=5"))
	wantError(t, err, gozarr.ErrUnsupported, "ice")
}

func TestLengthsMayNameADimensionThatASubsetDrops(t *testing.T) {
	spec := selecting("lat=3")
	spec.Chunks.ByName = map[string]int{"time": rechunk.Whole, "lat": 4, "lon": 10}
	got := passesOf(t, createGlobe(t, blobstore.NewMemory()), spec)["t2m"].To.Grid().Chunks
	if !slices.Equal(got, []int{32, 10}) || len(spec.Chunks.ByName) != 3 {
		t.Errorf("the chunks are %v, and the spec's %v", got, spec.Chunks)
	}
}
