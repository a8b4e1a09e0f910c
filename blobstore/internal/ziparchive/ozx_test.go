package ziparchive

import (
	"archive/zip"
	"bytes"
	"strconv"
	"testing"
)

func TestEndAsZip64(t *testing.T) {
	for _, members := range []int{0, 1, 1 << 16} { // archive/zip has written the records for the last.
		var out bytes.Buffer
		w := zip.NewWriter(&out)
		for i := range members {
			if _, err := w.CreateRaw(&zip.FileHeader{Name: strconv.Itoa(i)}); err != nil {
				t.Fatal(err)
			}
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
		data := EndAsZip64(out.Bytes(), "note")
		r, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			t.Fatal(err)
		}
		if records := bytes.Count(data, []byte("PK\x06\x06")); len(r.File) != members || r.Comment != "note" || records != 1 {
			t.Errorf("%d of %d members, the comment %q, and %d Zip64 records", len(r.File), members, r.Comment, records)
		}
	}
}
