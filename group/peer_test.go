package group_test

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/testing/peertest"
	"github.com/gozarr/gozarr/metadata"
)

const peer = "testdata/peer.py"

func TestXarrayOpensOurGroup(t *testing.T) {
	bothFormats(t, func(t *testing.T, format int) {
		ctx, dir := t.Context(), t.TempDir()
		g := must(group.Create(ctx, onDisk(t, dir), "", group.Spec{Format: format, Attributes: attributes("gap", math.NaN())}))
		packed := array.Spec{Shape: []int{2, 3}, Type: dtype.Int16, DimensionNames: []string{"y", "x"}, Attributes: attributes("scale_factor", 2.0)}
		if packed.Fill = must(dtype.ValueOf(dtype.Int16, -1)); format == 3 {
			packed.Attributes = must(packed.Attributes.With("_FillValue", -1))
		}
		check(t, array.Write(ctx, must(g.CreateArray(ctx, "t", packed)), []int16{0, 1, -1, 3, 4, 5}))
		labels := array.Spec{Shape: []int{3}, Type: dtype.Int64, DimensionNames: []string{"x"}}
		check(t, array.Write(ctx, must(g.CreateArray(ctx, "x", labels)), []int64{0, 1, 2}))
		for _, path := range []string{"a/b/c", "a/d", "e/f"} {
			must(g.CreateArray(ctx, path, spec))
		}
		check(t, g.Consolidate(ctx))
		peertest.Zarr(t, peer, "check_ours", dir, strconv.Itoa(format))
	})
}

// TestPeersReadConvertedMetadata has a peer write a hierarchy, which we open and
// then convert to the other format over the same chunks.
func TestPeersReadConvertedMetadata(t *testing.T) {
	for _, kind := range []string{"xarray", "arrays"} {
		t.Run(kind, func(t *testing.T) {
			bothFormats(t, func(t *testing.T, format int) {
				ctx := t.Context()
				original, converted := filepath.Join(t.TempDir(), "original"), t.TempDir()
				peertest.Zarr(t, peer, "write_"+kind, original, strconv.Itoa(format))
				theirs := must(group.Open(ctx, onDisk(t, original), ""))
				if stale := must(theirs.Stale(ctx)); theirs.Metadata().Consolidated() == nil || len(stale) > 0 {
					t.Errorf("their consolidated metadata is missing or stale: %q", stale)
				}
				if kind == "xarray" {
					wantPacked(t, must(theirs.Array(ctx, "packed")))
				}

				check(t, os.CopyFS(converted, os.DirFS(original)))
				st := onDisk(t, converted)
				if format == 2 {
					must(group.Migrate(ctx, st, "", group.WithV2Removed()))
				} else {
					toV2(t, theirs, st)
				}
				peertest.Zarr(t, peer, "same_"+kind, original, converted, strconv.Itoa(5-format))
				ours := must(group.Open(ctx, st, ""))
				for m, err := range theirs.Members(ctx) {
					want := must(must(theirs.Array(ctx, must(m, err).Path)).ReadBuffer(ctx))
					got := must(must(ours.Array(ctx, m.Path)).ReadBuffer(ctx))
					if !slices.Equal(got.Bytes, want.Bytes) || !slices.Equal(got.Items, want.Items) {
						t.Errorf("%s holds %v, and held %v", m.Path, got, want)
					}
				}
			})
		})
	}
}

func wantPacked(t *testing.T, a *array.Array) {
	t.Helper()
	var scale float64
	check(t, a.Attributes().Get("scale_factor", &scale))
	got, names := must(array.Read[int16](t.Context(), a)).Data, a.Metadata().DimensionNames()
	if !slices.Equal(got, []int16{0, 0, 0, -99, -99, -99, 3, -99, 8}) || scale != 0.5 || !slices.Equal(names, []string{"time", "x"}) {
		t.Errorf("got %v with scale %v over %q", got, scale, names)
	}
}

// toV2 replaces the metadata in a copy of a flat v3 group.
func toV2(t *testing.T, g *group.Group, st *blobstore.Store) {
	ctx := t.Context()
	replace := func(path string, n metadata.Node) {
		check(t, st.Delete(ctx, node.Key(path, node.ZarrJSON)))
		check(t, node.Publish(ctx, st, path, n))
	}
	for m, err := range g.Members(ctx) {
		replace(m.Path, metadata.Node{Array: must(must(m, err).Node.Array.ToFormat(2))})
	}
	replace("", metadata.Node{Group: must(g.Metadata().ToFormat(2))})
	check(t, must(group.Open(ctx, st, "")).Consolidate(ctx))
}
