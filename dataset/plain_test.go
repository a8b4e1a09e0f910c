package dataset_test

import (
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
)

func TestOpeningASplitSaysToOpenTheRoot(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	label := dataset.Column{Name: "label", Type: dtype.Int64}
	tokens := dataset.Column{Name: "tokens", Type: dtype.Int32, Shape: []int{dataset.Ragged}}
	type row struct {
		Label  int64   `zarr:"label"`
		Tokens []int32 `zarr:"tokens"`
	}
	w := must(dataset.Create(ctx, st, "mixed", dataset.Spec{Columns: []dataset.Column{label, tokens}}))
	must(dataset.Append(ctx, w, "train", []row{{7, []int32{1, 2}}}))
	check(w.Close(ctx))
	check(must(dataset.Create(ctx, st, "ragged", dataset.Spec{Columns: []dataset.Column{tokens}})).Close(ctx))

	for _, path := range []string{"mixed/train", "mixed/train/tokens", "ragged/train"} {
		wantError(t, errOf(dataset.Open(ctx, st, path)), gozarr.ErrInvalid, "open the dataset's root")
		wantError(t, errOf(dataset.Open(ctx, st.Sub(path), "")), gozarr.ErrInvalid, "open the dataset's root")
	}
	wantError(t, errOf(dataset.OpenWriter(ctx, st, "mixed/train")), gozarr.ErrInvalid, "the folder above")
	wantError(t, errOf(dataset.Check(ctx, st, "mixed/train")), gozarr.ErrInvalid, "the folder above")

	chosen := open(t, st.Sub("mixed/train"), dataset.WithArrays("label"))
	equal(t, must(chosen.Select("all")).Len(), 1)
	labels := must(must(group.Open(ctx, st, "mixed/train")).Array(ctx, "label"))
	equal(t, must(array.Read[int64](ctx, labels)).Data, []int64{7})
}
