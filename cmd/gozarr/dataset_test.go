package main

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
)

// releasedDataset has 11 and 2 rows, labelled from 0 and from 1000, and an interrupted update
// that makes row 1's label 99.
const releasedDataset = "../../dataset/testdata/format1.zarr"

func datasetPrints(t *testing.T, want []string, args ...string) {
	t.Helper()
	r := run(t, append([]string{"dataset"}, args...)...)
	for _, text := range want {
		if r.code != 0 || !strings.Contains(strings.Join(strings.Fields(r.stdout+r.stderr), " "), text) {
			t.Errorf("%q: %q is not in exit %d with\n%s%s", args, text, r.code, r.stdout, r.stderr)
		}
	}
}

func TestDatasetInfo(t *testing.T) {
	datasetPrints(t, []string{"rows 13", "boxes float32[?, 4]", "_count int64 length of boxes", "train 11 2 10, 1", "warning: an update"}, "info", releasedDataset)
	r := decodeJSON[datasetReport](t, mustRun(t, "dataset", "info", releasedDataset, "--json"))
	if !reflect.DeepEqual(r.Splits, []datasetSplit{{"train", 11, []int{10, 1}}, {"test", 2, []int{2}}}) || len(r.Columns) != 6 || !slices.Equal(r.Unfinished.Rows, []int{1}) {
		t.Errorf("got %+v", r)
	}
	datasetPrints(t, []string{"a plain group", "rows 2"}, "info", releasedDataset+"/test", "--arrays", "label")
	mustFail(t, 1, "not found", "dataset", "info", t.TempDir())
}

func TestDatasetRows(t *testing.T) {
	type row struct {
		Index, Shard, Row int
		Split             string
		Values            struct {
			Label int
			Boxes [][]float64
		}
	}
	rows := decodeJSON[[]row](t, mustRun(t, "dataset", "rows", releasedDataset, "--json", "--index", "12,1,10,12"))
	if len(rows) != 4 || !reflect.DeepEqual(rows[0], rows[3]) || rows[0].Split != "test" || rows[1].Values.Label != 99 || rows[2].Shard != 1 ||
		!reflect.DeepEqual(rows[0].Values.Boxes, [][]float64{{1001, 0, 0.5, -1}}) {
		t.Errorf("got %+v", rows)
	}
	for args, want := range map[string]int{"--limit=0": 13, "--split=all": 10, "--split=train[:0]": 0} {
		if rows := decodeJSON[[]row](t, mustRun(t, "dataset", "rows", releasedDataset, "--json", args)); len(rows) != want {
			t.Errorf("%s: got %d rows, want %d", args, len(rows), want)
		}
	}
	datasetPrints(t, []string{`row 10 (train:1:0) caption "é10" image [[0, 10, 20], [30, 40, 50]] row 11 (test:0:0)`},
		"rows", releasedDataset, "--at", "train:1:0,test:0:0", "--columns", "caption,image")
	mustFail(t, 2, "SPLIT:SHARD:ROW", "dataset", "rows", releasedDataset, "--at", "train:1")
	mustFail(t, 2, "cannot be combined", "dataset", "rows", releasedDataset, "--at", "train:1:0", "--index", "1")
	mustFail(t, 1, "has 2 rows", "dataset", "rows", releasedDataset+"/test", "--arrays", "label", "--index", "2")
}

func TestDatasetRowsOpensOnlyAllowedLinks(t *testing.T) {
	dir, files := t.TempDir(), t.TempDir()
	file := filepath.Join(files, "a")
	if err := os.WriteFile(file, []byte{7, 8}, 0o666); err != nil {
		t.Fatal(err)
	}
	st, err := blobstore.Open(t.Context(), dir, blobstore.WithoutSync())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	w, err := dataset.Create(t.Context(), st, "", dataset.Spec{Columns: []dataset.Column{{Name: "file", Link: true}, {Name: "note", Type: dtype.String}}})
	if err != nil {
		t.Fatal(err)
	}
	type row struct {
		File dataset.Link `zarr:"file"`
		Note string       `zarr:"note"`
	}
	if _, err := dataset.Append(t.Context(), w, "train", []row{{dataset.Link{URL: file, Credential: "mine"}, "\x1b[2J"}}); err != nil {
		t.Fatal(err)
	}
	datasetPrints(t, []string{`"mine"]`, `note "\x1b[2J"`}, "rows", dir)
	datasetPrints(t, []string{"file [7, 8]"}, "rows", dir, "--allow-links", "mine="+files)
	mustFail(t, 1, "--allow-links", "dataset", "rows", dir, "--allow-links", files)
}

func TestDatasetSplit(t *testing.T) {
	datasetPrints(t, []string{"4 rows SPLIT SHARD SKIP TAKE train 0 8 2 train 1 0 1 test 0 0 1"}, "split", releasedDataset, "train[75%:]+test[:1]")
	datasetPrints(t, []string{"rounds to 0"}, "split", releasedDataset, "train[-1%:]")
	got := decodeJSON[struct{ Parts []datasetPart }](t, mustRun(t, "dataset", "split", releasedDataset, "train", "--parts=2", "--drop-remainder", "--keys", "--columns=label", "--json"))
	if want := []datasetPart{
		{5, []datasetInstruction{{"train", 0, 0, 5}}, []string{"train/label/c/0"}},
		{5, []datasetInstruction{{"train", 0, 5, 5}}, []string{"train/label/c/0", "train/label/c/1"}},
	}; !reflect.DeepEqual(got.Parts, want) {
		t.Errorf("got %+v", got)
	}
	mustFail(t, 2, "column 8", "dataset", "split", releasedDataset+"/test", "--arrays", "label", "train[1;2]")
	mustFail(t, 1, "the splits are [train]", "dataset", "split", releasedDataset+"/test", "--arrays", "label", "dev")
	mustFail(t, 2, "--parts", "dataset", "split", releasedDataset, "train", "--parts", "0")
}
