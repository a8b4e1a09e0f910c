package rechunk_test

import (
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/rechunk"
)

func TestPcodecInOrderFChangesVersionUndecoded(t *testing.T) {
	// 1, -2, 3 and 4, as the Rust library compresses them.
	const chunk = "pco!\x03\x00\x02\x01\x04\x01\x03\x03\x00\x00\x00\x10\x00\xf0\xff\xff\xff\x1b\x00\x43\x0d\x00"
	want := []int32{1, 3, -2, 4}
	v2 := storeOf(t, map[string]string{
		".zarray": `{"zarr_format":2,"shape":[2,2],"chunks":[2,2],"dtype":"<i4","fill_value":0,"order":"F","filters":null,"compressor":{"id":"pcodec"}}`,
		"0.0":     chunk,
	})
	v3 := copiedWithWarning(t, v2, rechunk.Spec{Format: 3}, "")
	wantCodecs(t, wantValues(t, v3, "", want), "transpose numcodecs.pcodec")
	back := copiedWithWarning(t, v3, rechunk.Spec{Format: 2}, "")
	wantCodecs(t, wantValues(t, back, "", want), "transpose bytes numcodecs.pcodec")
	wantValues(t, copiedWithWarning(t, v3, rechunk.Spec{Chunks: at(1, 2)}, gozarr.WarnCodecsChanged, "pcodec can only decode"), "", want)
}
