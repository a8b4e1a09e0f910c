package rechunk_test

import (
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/rechunk"
)

func TestACopyThatKeepsKerchunksOwnCodecSaysSo(t *testing.T) {
	for _, id := range []string{"grib", "fill_hdf_strings"} {
		src := storeOf(t, map[string]string{".zarray": v2Document("<f8", "null", `{"id":"`+id+`"}`, "null"), "0": "a message"})
		if got := contents(t, copiedWithWarning(t, src, rechunk.Spec{}, gozarr.WarnIncompatible, id, "kerchunk"))["0"]; got != "a message" {
			t.Errorf("%s: the chunk is %q", id, got)
		}
	}
}
