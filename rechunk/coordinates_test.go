package rechunk_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

// ocean has every kind of coordinate, each in several chunks.
func ocean(t *testing.T, format int) *blobstore.Store {
	src := blobstore.NewMemory()
	lengths := map[string]int{"time": 12, "lat": 40, "lon": 300, "nv": 2}
	for path, v := range map[string]struct {
		dimensions string
		attributes map[string]any
	}{
		"time":      {"time", map[string]any{"bounds": "time_bnds"}},
		"time_bnds": {"time nv", nil},
		"lat":       {"lat", map[string]any{"bounds": 7}},
		"lon":       {"lon", nil},
		"zone":      {"lat", nil},
		"area":      {"lat lon", nil},
		"weight":    {"lat", nil},
		"deep/sst":  {"time lat lon", map[string]any{"coordinates": "zone /area absent"}},
	} {
		spec := array.Spec{Format: format, DimensionNames: strings.Fields(v.dimensions), Attributes: must(metadata.NewAttributes(v.attributes))}
		for _, name := range spec.DimensionNames {
			spec.Shape, spec.Chunks = append(spec.Shape, lengths[name]), append(spec.Chunks, max(2, lengths[name]/10))
		}
		createCounting(t, src, path, spec)
	}
	return src
}

func TestCoordinatesStayWholeUnlessLarge(t *testing.T) {
	named := func(text string) rechunk.Lengths { return must(rechunk.ParseLengths(text)) }
	for _, format := range []int{2, 3} {
		src := ocean(t, format)
		for name, c := range map[string]struct {
			spec rechunk.Spec
			want map[string][]int
		}{
			"by name": {rechunk.Spec{Chunks: named("time=5,lat=16,lon=16")}, map[string][]int{
				"time": {12}, "time_bnds": {12, 2}, "lat": {40}, "lon": {300}, "zone": {40}, "area": {40, 300},
				"weight": {16}, "deep/sst": {5, 16, 16},
			}},
			"room to append, and a dimension not named": {rechunk.Spec{Chunks: named("time=100")}, map[string][]int{
				"time": {100}, "time_bnds": {100, 2}, "lat": {4},
			}},
			"shards": {rechunk.Spec{Chunks: named("lat=4"), Shards: named("lat=20,lon=60"), Format: 3}, map[string][]int{
				"lat": {40}, "lon": {300}, "area": {40, 300}, "weight": {4},
			}},
			"by position":           {rechunk.Spec{Chunks: at(8)}, map[string][]int{"lat": {40}, "weight": {8}}},
			"a rank without data":   {rechunk.Spec{Chunks: at(8, 100)}, map[string][]int{"area": {8, 100}}},
			"a name without data":   {rechunk.Spec{Chunks: named("nv=1")}, map[string][]int{"time_bnds": {2, 1}}},
			"large beside a budget": {rechunk.Spec{Chunks: named("lon=60"), MaxMemory: 8 << 10}, map[string][]int{"lon": {240}, "area": {4, 60}}},
		} {
			dst := copied(t, src, c.spec)
			for path, want := range c.want {
				a := wantValues(t, dst, path, counting(must(array.Open(t.Context(), src, path)).Shape()))
				if !slices.Equal(a.Chunks(), want) || (a.Shards() != nil) != (name == "shards" && path == "weight") {
					t.Errorf("v%d, %s: %s has the chunks %v and the shards %v, want the chunks %v", format, name, path, a.Chunks(), a.Shards(), want)
				}
			}
		}
		alone := wantValues(t, copied(t, src.Sub("lat"), rechunk.Spec{Chunks: named("lat=16")}), "", counting([]int{40}))
		if !slices.Equal(alone.Chunks(), []int{16}) {
			t.Errorf("v%d: a coordinate copied by itself has the chunks %v", format, alone.Chunks())
		}
	}
}
