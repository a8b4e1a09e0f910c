package dataset_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"image"
	"image/jpeg"
	"image/png"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

func encodedImages() (png3x2, jpeg5x4 []byte) {
	var a, b bytes.Buffer
	check(png.Encode(&a, image.NewGray(image.Rect(0, 0, 3, 2))))
	check(jpeg.Encode(&b, image.NewGray(image.Rect(0, 0, 5, 4)), nil))
	return a.Bytes(), b.Bytes()
}

func infoOf(text string) (info dataset.ImageInfo) {
	check(json.Unmarshal([]byte(text), &info))
	return info
}

func TestBuiltInTransforms(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	w := must(dataset.Create(ctx, st, "", dataset.Spec{Columns: []dataset.Column{
		{Name: "image", Type: dtype.Uint8, Shape: []int{dataset.Ragged}},
		{Name: "text", Type: dtype.String},
		{Name: "_id", Transform: dataset.TransformID, Follows: "image"},
		{Name: "_shape", Transform: dataset.TransformShape, Follows: "image"},
		{Name: "_info", Transform: dataset.TransformInfo, Follows: "image"},
		{Name: "_length", Transform: dataset.TransformLength, Follows: "text"},
	}}))
	type given struct {
		Image []byte `zarr:"image"`
		Text  string `zarr:"text"`
	}
	type row struct {
		given
		ID     uint64 `zarr:"_id"`
		Shape  [1]int `zarr:"_shape"`
		Info   string `zarr:"_info"`
		Length int    `zarr:"_length"`
	}
	small, large := encodedImages()
	must(dataset.Append(ctx, w, "train", []given{{small, "né"}, {[]byte("junk"), ""}}))
	rows := readAll[row](t, open(t, st), "train")
	id, want := rows[0].ID, dataset.ImageInfo{Format: "png", Width: 3, Height: 2, Bytes: len(small)}
	expect := func(image []byte, length int) {
		t.Helper()
		got := readAll[row](t, open(t, st), "train")
		equal(t, got[0], row{given{image, got[0].Text}, id, [1]int{len(image)}, string(must(json.Marshal(want))), length})
		equal(t, got[1], rows[1])
	}
	if expect(small, 2); id == rows[1].ID {
		t.Error("two rows have one id")
	}
	equal(t, infoOf(rows[1].Info), dataset.ImageInfo{Bytes: 4})

	for range 2 {
		check(dataset.Patch(ctx, w, "train", 0, "image", []byte{7, 8}, array.Range(1, 3)))
		small[1], small[2], want.Modified = 7, 8, true
		expect(small, 2)
	}
	check(dataset.Update(ctx, w, "train", []int{0}, []dataset.Row{{"text": must(dataset.SampleOf("three"))}}))
	expect(small, 5)
	check(dataset.Update(ctx, w, "train", []int{0}, []imageAs[[]byte]{{large}}))
	want = dataset.ImageInfo{Format: "jpeg", Width: 5, Height: 4, Bytes: len(large)}
	expect(large, 5)
}

func TestOwnTransforms(t *testing.T) {
	ctx, st, registry := t.Context(), blobstore.NewMemory(), new(dataset.Registry)
	errNegative := errors.New("negative")
	// history collects a row's odd labels.
	history := dataset.Transform{
		Describe: func(c dataset.Column) (dtype.Type, []int, error) { return c.Type, []int{dataset.Ragged}, nil },
		Apply: func(c dataset.Change) (dtype.Buffer, bool, error) {
			label := must(dataset.As[int](c.Sample))
			var earlier []int
			if c.Kind != dataset.Appended {
				earlier = must(dataset.As[[]int](c.Previous))
			}
			if label < 0 {
				return dtype.Buffer{}, false, errNegative
			}
			return must(dataset.SampleOf(append(earlier, label))), label%2 == 1, nil
		},
	}
	check(registry.Register("history", history))
	wantError(t, registry.Register("history", history), gozarr.ErrExists)
	wantError(t, registry.Register(dataset.TransformID, history), gozarr.ErrExists)
	wantError(t, registry.Unregister(dataset.TransformID), gozarr.ErrInvalid)
	w := must(dataset.Create(ctx, st, "", dataset.Spec{Columns: []dataset.Column{
		{Name: "label", Type: dtype.Int64}, {Name: "_odd", Transform: "history", Follows: "label"},
	}}, dataset.WithRegistry(registry)))
	type given struct {
		Label int `zarr:"label"`
	}
	type row struct {
		given
		Odd []int `zarr:"_odd"`
	}
	must(dataset.Append(ctx, w, "train", []given{{1}, {2}, {3}}))
	wantError(t, errOf(dataset.OpenWriter(ctx, st, "")), gozarr.ErrUnsupported, `"history"`)
	check(dataset.Update(ctx, w, "train", []int{0, 1, 2}, []given{{4}, {5}, {7}}))
	wantError(t, dataset.Update(ctx, w, "train", []int{0}, []given{{-1}}), errNegative, "_odd")
	check(registry.Unregister("history"))
	wantError(t, registry.Unregister("history"), gozarr.ErrNotFound)
	wantError(t, errOf(dataset.Append(ctx, w, "train", []given{{9}})), gozarr.ErrUnsupported, `"history"`)
	equal(t, readAll[row](t, open(t, st), "train"), []row{{given{4}, []int{1}}, {given{5}, []int{5}}, {given{7}, []int{3, 7}}})
}

func TestLinkedSamples(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	small, large := encodedImages()
	files, bucket := filepath.Join(dir, "files"), blobstore.NewMemory()
	check(errors.Join(os.Mkdir(files, 0o777), os.WriteFile(filepath.Join(files, "a.png"), small, 0o666), bucket.Put(ctx, "b.jpg", large)))
	allowed := dataset.WithLocations(dataset.Location{URL: files}, dataset.Location{URL: "s3://photos/2024", Credential: "archive", Store: bucket})
	st := must(blobstore.Open(ctx, dir, blobstore.WithoutSync()))
	defer st.Close()
	st = st.Sub("data")

	type row = imageAs[dataset.Link]
	links := []row{{dataset.Link{URL: "../files/a.png"}}, {dataset.Link{URL: "s3://photos/2024/b.jpg", Credential: "archive"}}}
	dead, outside := []row{{dataset.Link{URL: filepath.Join(files, "gone.png")}}}, []row{{dataset.Link{URL: "zarr.json"}}}
	spec := dataset.Spec{Columns: []dataset.Column{{Name: "image", Link: true}, {Name: "_id", Transform: dataset.TransformID, Follows: "image"}}}
	w := must(dataset.Create(ctx, st, "", spec, allowed, dataset.WithLinksVerified()))
	must(dataset.Append(ctx, w, "train", links))
	wantError(t, errOf(dataset.Append(ctx, w, "train", dead)), gozarr.ErrNotFound, "gone.png", "dead")
	wantError(t, errOf(dataset.Append(ctx, w, "train", outside)), fs.ErrPermission, "allowed")
	wantError(t, errOf(dataset.Append(ctx, w, "train", []imageAs[[]byte]{{small}})), gozarr.ErrType, "link")

	d := open(t, st, allowed)
	equal(t, readAll[imageAs[[]byte]](t, d, "train"), []imageAs[[]byte]{{small}, {large}})
	equal(t, firstBatch[imageAs[dataset.Packed[byte]]](t, must(d.Select("train")), 2).Field.Row(1), large)
	stranger := open(t, st)
	equal(t, readAll[row](t, stranger, "train"), links)
	equal(t, firstBatch[imageAs[[]dataset.Link]](t, must(stranger.Select("train")), 2).Field[1], links[1].Field)
	wantError(t, errOf(must(stranger.Select("train")).Row(ctx, 0)), fs.ErrPermission, `column "image"`, "a.png")
	raw := readAll[dataset.Row](t, open(t, st, dataset.WithLinksUnresolved()), "train")
	equal(t, must(dataset.As[dataset.Link](raw[1]["image"])), links[1].Field)

	w = must(dataset.OpenWriter(ctx, st, ""))
	must(dataset.Append(ctx, w, "train", dead))
	wantError(t, errOf(dataset.Append(ctx, w, "train", []row{{dataset.Link{URL: "https://me:secret@127.0.0.1/a"}}})), gozarr.ErrInvalid, "credential")
	wantError(t, errOf(must(open(t, st, allowed).Select("train")).Row(ctx, 2)), gozarr.ErrNotFound, "gone.png")

	spec.Columns[1] = dataset.Column{Name: "_info", Transform: dataset.TransformInfo, Follows: "image"}
	must(dataset.Append(ctx, must(dataset.Create(ctx, st, "", spec, allowed, dataset.WithOverwrite())), "train", links))
	info := must(must(open(t, st).Select("train", "_info")).Row(ctx, 1))["_info"]
	equal(t, infoOf(must(dataset.As[string](info))).Format, "jpeg")
}
