package shapes_test

import (
	"slices"
	"testing"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

func TestWholeRowsRegroupsPieces(t *testing.T) {
	pieces := func(yield func(dtype.Buffer, error) bool) {
		for _, text := range []string{"abc", "d", "e", "fghijklm", "no"} {
			yield(dtype.Buffer{Type: dtype.Uint8, Shape: []int{len(text)}, Bytes: []byte(text)}, nil)
		}
	}
	var got []string
	for piece := range shapes.WholeRows(pieces, 3) {
		got = append(got, string(piece.Bytes[:piece.Len()]))
	}
	if want := []string{"abc", "", "", "defghijkl", "mno"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
