package rechunk_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

func attributesOf(text string) (a metadata.Attributes) {
	err := json.Unmarshal([]byte("{"+text+"}"), &a)
	return must(a, err)
}

// createGlobe stores 32 daily maps from 2024-01-02, on the latitudes 1 to 16 and the longitudes 1 to 360.
func createGlobe(t *testing.T, st *blobstore.Store) *blobstore.Store {
	root := must(group.Create(t.Context(), st, "", group.Spec{Attributes: attributesOf(`"geospatial_lat_max":16,"time_coverage_end":"2024-02-02"`)}))
	lengths := map[string]int{"time": 32, "lat": 16, "lon": 360, "nv": 2}
	for name, v := range map[string]struct{ dimensions, attributes string }{
		"time": {"time", `"units":"days since 2024-01-01"`}, "lon": {"lon", `"units":"degrees_east"`},
		"lat": {"lat", `"units":"degrees_north","bounds":"lat_bnds"`}, "lat_bnds": {"lat nv", ""},
		"t2m": {"time lat lon", `"grid_mapping":"crs"`}, "crs": {"", ""},
		"ice": {"lat lon", `"actual_range":[1,5760],"ancillary_variables":"t2m"`},
	} {
		spec := array.Spec{DimensionNames: strings.Fields(v.dimensions), Attributes: attributesOf(v.attributes)}
		for _, dimension := range spec.DimensionNames {
			spec.Shape = append(spec.Shape, lengths[dimension])
		}
		if name == "t2m" {
			spec.Chunks = []int{1, 16, 360}
		}
		createCounting(t, st, name, spec)
	}
	check(t, root.Consolidate(t.Context()))
	return st
}

func selecting(where ...string) rechunk.Spec { return rechunk.Spec{Select: where} }

func passesOf(t *testing.T, src *blobstore.Store, spec rechunk.Spec) map[string]rechunk.Pass {
	passes := map[string]rechunk.Pass{}
	for _, pass := range must(rechunk.NewPlan(t.Context(), src, spec)).Stages()[0].Passes {
		passes[pass.Path] = pass
	}
	return passes
}

func TestASubsetHasWhatItsVariablesNeed(t *testing.T) {
	dir := t.TempDir()
	createGlobe(t, onDisk(t, dir))
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	for _, src := range []*blobstore.Store{onDisk(t, dir), onDisk(t, server.URL)} {
		dst := copied(t, src, rechunk.Spec{Variables: []string{"t2m"}, Select: []string{"time=2024-01-03", cf.Nearest("lat", 3.2).String(), "lon=-1..2"}})
		const row = 16*360 + 2*360
		t2m := wantValues(t, dst, "t2m", []int32{row + 359, row + 360, row + 1, row + 2})
		if got := t2m.Attributes().String(); !strings.Contains(got, `"time lat"`) || !slices.Equal(t2m.Metadata().DimensionNames(), []string{"lon"}) {
			t.Errorf("t2m has the attributes %s and the dimensions %q", got, t2m.Metadata().DimensionNames())
		}
		wantValues(t, dst, "lon", []int32{359, 360, 1, 2})
		wantValues(t, dst, "lat_bnds", []int32{5, 6})
		wantValues(t, dst, "time", []int32{2})
		if got := must(group.Open(t.Context(), dst, "")).Metadata().Consolidated().Paths(); !slices.Equal(got, strings.Fields("crs lat lat_bnds lon t2m time")) {
			t.Errorf("the copy has %q", got)
		}
	}
}

func TestWholeObjectsOfASubsetAreNotDecoded(t *testing.T) {
	src := createGlobe(t, blobstore.NewMemory())
	check(t, src.Put(t.Context(), "t2m/c/30/0/0", []byte("not decodable")))
	spec := selecting("time=2024-02", "lat=..99")
	for path, pass := range passesOf(t, src, spec) {
		if pass.Undecoded != (path != "time") {
			t.Errorf("%s is undecoded: %t", path, pass.Undecoded)
		}
	}
	if got := contents(t, copied(t, src, spec))["t2m/c/0/0/0"]; got != "not decodable" {
		t.Errorf("the first map of February is %q", got)
	}
}

func TestChunksOfASubset(t *testing.T) {
	src := createGlobe(t, blobstore.NewMemory())
	for where, want := range map[string][]int{"lat=3..8": {1, 6, 360}, "time=2024-01-09": {16, 360}, "lat=3 lon=9": {32}} {
		if got := passesOf(t, src, selecting(strings.Fields(where)...))["t2m"].To.Grid().Chunks; !slices.Equal(got, want) {
			t.Errorf("%s gives the chunks %v, want %v", where, got, want)
		}
	}
}

func TestUnderANullFillASubsetStoresTheZerosThatWereStored(t *testing.T) {
	src := blobstore.NewMemory()
	a := must(array.Create(t.Context(), src, "v", array.Spec{Format: 2, Shape: []int{12}, Chunks: []int{2}, Type: dtype.Int32, DimensionNames: []string{"x"}}))
	check(t, array.Write(t.Context(), a, []int32{0, 0}, array.Range(8, 10)))
	for where, stored := range map[string]bool{"x=1,9": true, "x=9..10": true, "x=1,11": false, "x=5..6": false} {
		if got := keys(t, copied(t, src, selecting(where))); slices.Contains(got, "v/0") != stored {
			t.Errorf("%s gives %q", where, got)
		}
	}
}

func TestASubsetGoesByTheArraysAndNotByAStaleCopy(t *testing.T) {
	src := createGlobe(t, blobstore.NewMemory())
	check(t, src.Put(t.Context(), "time/zarr.json", []byte(strings.Replace(contents(t, src)["time/zarr.json"], "2024", "2025", 1))))
	wantValues(t, copied(t, src, selecting("time=2025-02")), "time", []int32{31, 32})
}

func TestASubsetSaysWhatItLeavesOutOrOutdates(t *testing.T) {
	src := putAll(t, createGlobe(t, blobstore.NewMemory()), map[string]string{"LICENSE": "CC0", "extra/notes": "x"})
	createCounting(t, src, "extra/area", array.Spec{Shape: []int{2}})
	dst := blobstore.NewMemory()
	wantSaid(t, warningsOf(t, src, dst, selecting("lat=3..8")), "left-out extra: *subgroups", "meaning-changed *subset: geospatial_lat_max", "meaning-changed ice: *subset: actual_range")
	if got := contents(t, dst); got["LICENSE"] != "CC0" || len(keys(t, dst.Sub("extra"))) > 0 {
		t.Errorf("the copy has %q", keys(t, dst))
	}
	wantSaid(t, warningsOf(t, src, blobstore.NewMemory(), rechunk.Spec{Variables: []string{"t2m"}, Select: []string{"lon=5..9"}}))
	wantSaid(t, warningsOf(t, src, blobstore.NewMemory(), rechunk.Spec{Variables: []string{"ice"}}), "meaning-changed ice: *subset: ancillary_variables")
	createCounting(t, src, "far", array.Spec{Shape: []int{2}, Attributes: attributesOf(`"coordinates":"extra/area"`)})
	wantSaid(t, warningsOf(t, src, blobstore.NewMemory(), rechunk.Spec{Variables: []string{"far"}}), "left-out extra: *subgroups")
}

func TestABadSubsetChangesNothing(t *testing.T) {
	globe, nested, rows := createGlobe(t, blobstore.NewMemory()), blobstore.NewMemory(), blobstore.NewMemory()
	createCounting(t, nested, "surface/t2m", array.Spec{Shape: []int{2}})
	must(group.Create(t.Context(), rows, "", group.Spec{Attributes: attributesOf(`"gozarr_dataset":{}`)}))
	pythonObjects := storeOf(t, map[string]string{
		".zgroup": `{"zarr_format":2}`, "v/.zattrs": `{"_ARRAY_DIMENSIONS":["x"]}`,
		"v/.zarray": v2Document("|O", "0", `{"id":"json2"}`, "null"), "v/0": `["1",2.5,"|O",[2]]`,
	})
	dst := blobstore.NewMemory()
	createCounting(t, dst, "", array.Spec{Shape: []int{3}})
	before := contents(t, dst)
	for _, c := range []struct {
		src  *blobstore.Store
		spec rechunk.Spec
		kind error
		text string
	}{
		{globe, rechunk.Spec{Variables: []string{"sst"}}, gozarr.ErrNotFound, `"t2m"`},
		{globe, selecting("level=500"), gozarr.ErrNotFound, `"lon"`},
		{globe, rechunk.Spec{Variables: []string{"ice"}, Select: []string{"time=2024"}}, gozarr.ErrNotFound, `"time"`},
		{globe, selecting("lat"), gozarr.ErrInvalid, "NAME=VALUE"},
		{globe, selecting("time=2024-02-30"), gozarr.ErrInvalid, "2024-02-30"},
		{globe, selecting("lat=80"), gozarr.ErrBounds, "outside"},
		{globe, selecting("lat=70..80"), gozarr.ErrBounds, "empty"},
		{globe, selecting("lat=2", "lat=3"), gozarr.ErrInvalid, "twice"},
		{globe, rechunk.Spec{Select: []string{"lat=2"}, Chunks: at(1, 2, 3)}, gozarr.ErrInvalid, "3 lengths"},
		{globe, rechunk.Spec{Select: []string{"lat=2", "lon=2"}, MaxMemory: 16 << 10}, gozarr.ErrTooLarge, "least"},
		{globe.Sub("t2m"), selecting("lat=2"), gozarr.ErrInvalid, "its group"},
		{nested, rechunk.Spec{Variables: []string{"t2m"}}, gozarr.ErrInvalid, `"surface/NAME"`},
		{nested, rechunk.Spec{Variables: []string{"surface/t2m", "sst"}}, gozarr.ErrInvalid, "one group"},
		{nested, rechunk.Spec{Variables: []string{"air/t2m"}}, gozarr.ErrNotFound, `"air"`},
		{globe, rechunk.Spec{Select: []string{"lat=2"}, Chunks: rechunk.Lengths{ByName: map[string]int{"lta": 1}}}, gozarr.ErrInvalid, "lta"},
		{rows, rechunk.Spec{Variables: []string{"label"}}, gozarr.ErrUnsupported, "rows"},
		{pythonObjects, selecting("x=1..2"), gozarr.ErrUnsupported, "json2"},
	} {
		wantError(t, rechunk.Copy(t.Context(), c.src, dst, c.spec, rechunk.WithOverwrite()), c.kind, c.text)
		wantContents(t, dst, before)
	}
}

func TestOnlyTheSameSubsetResumes(t *testing.T) {
	src := createGlobe(t, blobstore.NewMemory())
	spec := rechunk.Spec{Variables: []string{"t2m"}, Select: []string{"lon=-20..20"}, Chunks: at(1, 4, 41)}
	want := contents(t, copied(t, src, spec))
	objects := faultstore.New(false)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wantError(t, rechunk.Copy(ctx, src, objects.Open(nil), spec, rechunk.WithProgress(func(p rechunk.Progress) {
		if p.Done >= p.Total/3 {
			cancel()
		}
	})), context.Canceled)
	wantNoNode(t, objects.Open(nil))

	sameShape := spec
	sameShape.Select = []string{"lon=-21..19"}
	wantError(t, rechunk.Copy(t.Context(), src, objects.Open(nil), sameShape), gozarr.ErrExists, "selection")
	var written atomic.Int64
	dst := objects.Open(func(op faultstore.Op) error {
		if op.Kind == "write" && op.After && strings.HasPrefix(op.Key, "t2m/c/") {
			written.Add(1)
		}
		return nil
	})
	check(t, rechunk.Copy(t.Context(), src, dst, spec))
	if n := written.Load(); n == 0 || n >= 32*4 {
		t.Errorf("resuming wrote %d chunks", n)
	}
	wantContents(t, dst, want)
}

func TestASubsetOfAHugeSparseArrayCostsWhatItHolds(t *testing.T) {
	const side = 1 << 24
	src := blobstore.NewMemory()
	a := must(array.Create(t.Context(), src, "v", array.Spec{Shape: []int{side, side}, Chunks: []int{64, 64}, Type: dtype.Int32, DimensionNames: []string{"y", "x"}}))
	check(t, array.Write(t.Context(), a, []int32{7}, array.At(5000), array.At(side-1)))
	spec := rechunk.Spec{Select: []string{"y=3..", "x=10.."}, MaxMemory: 16 << 20, Compression: array.AutoCompression}
	plan := must(rechunk.NewPlan(t.Context(), src, spec))
	encoded := string(must(json.Marshal(plan)))
	if len(encoded) > 5000 {
		t.Errorf("the plan takes %d bytes", len(encoded))
	}
	dst := blobstore.NewMemory()
	runFromJSON(t, plan, src, dst)
	got := must(array.Read[int32](t.Context(), must(array.Open(t.Context(), dst, "v")), array.At(4997), array.From(-2)))
	if !slices.Equal(got.Data, []int32{0, 7}) || len(keys(t, dst)) != 3 {
		t.Errorf("got %v, in %q", got.Data, keys(t, dst))
	}
	for old, damaged := range map[string]string{`"start":3,`: `"start":4,`, fmt.Sprintf(`"len":%d`, side-3): `"len":5`, `"step":1`: `"step":0`} {
		wantError(t, json.Unmarshal([]byte(strings.Replace(encoded, old, damaged, 1)), new(rechunk.Plan)), gozarr.ErrInvalid)
	}
}

func TestASkewedSubsetStaysWithinTheBudgetAndRereadsLittle(t *testing.T) {
	const side, chunk, budget = 2048, 64, 4 << 20
	objects := faultstore.New(false)
	createCounting(t, objects.Open(nil), "v", array.Spec{Shape: []int{side, side}, Chunks: []int{chunk, chunk}, Compression: "none", DimensionNames: []string{"y", "x"}})
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var reads, largest atomic.Int64
	src := objects.Open(func(op faultstore.Op) error {
		if op.Kind == "read" && op.After && strings.HasPrefix(op.Key, "v/c/") && reads.Add(1)%200 == 0 {
			largest.Store(max(largest.Load(), heap()))
		}
		return nil
	})
	dst, before := onDisk(t, t.TempDir()), heap()
	check(t, rechunk.Copy(t.Context(), src, dst, rechunk.Spec{Select: []string{"y=1..", "x=1.."}, MaxMemory: budget}))
	if held, chunks := largest.Load()-before, int64(side*side/chunk/chunk); held > budget || reads.Load() > chunks*13/10 || reads.Load() < chunks {
		t.Errorf("the copy held %d bytes, and read %d chunks for %d", held, reads.Load(), chunks)
	}
	corner := must(array.Read[int32](t.Context(), must(array.Open(t.Context(), dst, "v")), array.At(-1), array.At(0)))
	if corner.Data[0] != (side-1)*side+2 {
		t.Errorf("the last row starts with %d", corner.Data[0])
	}
}
