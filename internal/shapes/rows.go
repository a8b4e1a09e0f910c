package shapes

import (
	"iter"
	"slices"

	"github.com/gozarr/gozarr/dtype"
)

// WholeRows regroups a stream of elements of a fixed size, so that no piece ends inside a row of some
// positive length. A piece may be empty, and is valid until the next is asked for.
func WholeRows(pieces iter.Seq2[dtype.Buffer, error], length int) iter.Seq2[dtype.Buffer, error] {
	return func(yield func(dtype.Buffer, error) bool) {
		var pending []byte
		for piece, err := range pieces {
			if err != nil || len(pending) == 0 && piece.Len()%length == 0 {
				if !yield(piece, err) || err != nil {
					return
				}
				continue
			}
			pending = append(pending, piece.Bytes...)
			size := piece.Type.Size()
			count := len(pending) / size / length * length
			if !yield(dtype.Buffer{Type: piece.Type, Shape: []int{count}, Bytes: pending[:count*size]}, nil) {
				return
			}
			pending = slices.Delete(pending, 0, count*size)
		}
	}
}
