package parquet

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/gozarr/gozarr"
)

func FuzzParquet(f *testing.F) {
	files, _ := filepath.Glob("../../testdata/sets/*.parq/g/mixed/refs.0.parq")
	if len(files) == 0 {
		f.Fatal("there are no seeds")
	}
	for _, name := range files {
		data, err := os.ReadFile(name)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := Open(data, 1<<20)
		if err == nil {
			err = errors.Join(checkColumn(t, file, "path", file.Bytes), checkColumn(t, file, "raw", file.Bytes), checkColumn(t, file, "size", file.Integers))
		}
		if err != nil && !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrUnsupported) && !errors.Is(err, gozarr.ErrTooLarge) {
			t.Errorf("an error of no known kind: %v", err)
		}
	})
}

// checkColumn checks that a column, if there is one, has all the file's rows, and values for them.
func checkColumn[T int64 | []byte](t *testing.T, file *File, name string, read func(string) (Column[T], error)) error {
	column, err := read(name)
	if column.rows != nil && int64(len(column.rows)) != file.Rows() {
		t.Errorf("%s has %d rows of %d", name, len(column.rows), file.Rows())
	}
	for row, position := range column.rows {
		if int(position) > len(column.values) {
			t.Errorf("row %d of %s has value %d of %d", row, name, position, len(column.values))
		}
	}
	return err
}
