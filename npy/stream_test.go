package npy_test

import (
	"bytes"
	"errors"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/npy"
)

func TestExportStreamChecksItsPieces(t *testing.T) {
	pieces := func(yield func(dtype.Buffer, error) bool) {
		for _, piece := range []string{"abcd", "ef"} {
			if !yield(dtype.Buffer{Type: dtype.Uint8, Shape: []int{len(piece)}, Bytes: []byte(piece)}, nil) {
				return
			}
		}
	}
	var out bytes.Buffer
	err := npy.ExportStream(&out, dtype.Uint8, []int{2, 3}, pieces)
	if err != nil || !bytes.Contains(out.Bytes(), []byte("'shape': (2, 3)")) || !bytes.HasSuffix(out.Bytes(), []byte("\nabcdef")) {
		t.Errorf("got %q, %v", out.Bytes(), err)
	}
	for _, c := range []struct {
		t     dtype.Type
		shape []int
		want  error
	}{
		{dtype.Int8, []int{6}, gozarr.ErrType}, {dtype.Uint8, []int{5}, gozarr.ErrBounds},
		{dtype.Uint8, []int{7}, gozarr.ErrBounds}, {dtype.Uint8, []int{-2, -3}, gozarr.ErrInvalid},
	} {
		if err := npy.ExportStream(&out, c.t, c.shape, pieces); !errors.Is(err, c.want) {
			t.Errorf("%s %v: got %v, want %v", c.t, c.shape, err, c.want)
		}
	}
}
