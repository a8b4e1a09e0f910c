package rechunk_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/rechunk"
)

// pcoChunk is 1, -2, 3 and 4, as the Rust library compresses them.
const pcoChunk = "pco!\x03\x00\x02\x01\x04\x01\x03\x03\x00\x00\x00\x10\x00\xf0\xff\xff\xff\x1b\x00\x43\x0d\x00"

func TestPcodecInOrderFChangesVersionUndecoded(t *testing.T) {
	want := []int32{1, 3, -2, 4}
	v2 := storeOf(t, map[string]string{
		".zarray": `{"zarr_format":2,"shape":[2,2],"chunks":[2,2],"dtype":"<i4","fill_value":0,"order":"F","filters":null,"compressor":{"id":"pcodec"}}`,
		"0.0":     pcoChunk,
	})
	v3 := copiedWithWarning(t, v2, rechunk.Spec{Format: 3}, "")
	wantCodecs(t, wantValues(t, v3, "", want), "transpose numcodecs.pcodec")
	back := copiedWithWarning(t, v3, rechunk.Spec{Format: 2}, "")
	wantCodecs(t, wantValues(t, back, "", want), "transpose bytes numcodecs.pcodec")
	wantValues(t, copiedWithWarning(t, v3, rechunk.Spec{Chunks: at(1, 2)}, gozarr.WarnCodecsChanged, "pcodec can only decode"), "", want)
}

// imagecodecs demands the settings shape and dtype in v2, and does not take them in v3.
func TestImagecodecsPcodecChangesVersionUndecoded(t *testing.T) {
	inOrder := func(order string) *blobstore.Store {
		return storeOf(t, map[string]string{
			".zarray": `{"zarr_format":2,"shape":[2,2],"chunks":[2,2],"dtype":"<i4","fill_value":0,"order":"` + order + `","filters":null,` +
				`"compressor":{"id":"imagecodecs_pcodec","shape":[2,2],"dtype":"<i4","level":8}}`,
			"0.0": pcoChunk,
		})
	}
	st := inOrder("C")
	for _, step := range []struct {
		format   int
		settings string
	}{{3, `{"level":8}`}, {2, `{"level":8,"shape":[2,2],"dtype":"<i4"}`}} {
		st = copiedWithWarning(t, st, rechunk.Spec{Format: step.format}, "")
		codecs := wantValues(t, st, "", []int32{1, -2, 3, 4}).Metadata().Codecs()
		if last := codecs[len(codecs)-1]; !strings.HasSuffix(last.Name, "imagecodecs_pcodec") || string(last.Config) != step.settings {
			t.Errorf("v%d has the codec %s %s, want the settings %s", step.format, last.Name, last.Config, step.settings)
		}
	}
	err := rechunk.Copy(t.Context(), inOrder("F"), blobstore.NewMemory(), rechunk.Spec{Chunks: at(1, 2)})
	if !errors.Is(err, gozarr.ErrUnsupported) || !strings.Contains(err.Error(), "order F") {
		t.Errorf("order F gives the error %v", err)
	}
}
