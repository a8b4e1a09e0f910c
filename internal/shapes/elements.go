package shapes

import (
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// Element returns an element's memory, which must only be read.
func Element(b dtype.Buffer, i int) []byte {
	if b.Type.Variable() {
		return unsafecast.StringBytes(b.Items[i])
	}
	size := b.Type.Size()
	return b.Bytes[i*size:][:size]
}

// Field returns the elements that one field of a struct holds.
func Field(element []byte, f dtype.Field) dtype.Buffer {
	return dtype.Buffer{Type: f.Type, Bytes: element[f.Offset:][:Count(f.Shape)*f.Type.Size()]}
}
