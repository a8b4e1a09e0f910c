package npy

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
)

// Widened returns the NumPy type that holds every value of a number type that NumPy
// lacks, and any other type as it is.
func Widened(t dtype.Type) dtype.Type {
	if _, err := formatDescr(t); err == nil {
		return t
	}
	switch t.Kind() {
	case dtype.KindInt:
		return dtype.Int8
	case dtype.KindUint:
		return dtype.Uint8
	case dtype.KindFloat:
		return dtype.Float32
	case dtype.KindComplex:
		return dtype.Complex64
	}
	return t
}

// Write writes a whole file, of the type that [Widened] gives. Strings and bytes of
// variable length become NumPy's U and S, for which the pieces are read twice: first
// to find the longest.
func Write(w io.Writer, t dtype.Type, shape []int, pieces render.Pieces) (err error) {
	stored := Widened(t)
	if t == dtype.String || t == dtype.Bytes {
		if stored, err = fixedTextType(t, pieces); err != nil {
			return err
		}
	}
	header, err := EncodeHeader(stored, shape)
	if err != nil {
		return err
	}
	// The header waits in the buffer, so that an array that cannot be read prints nothing.
	out := bufio.NewWriterSize(w, 64<<10)
	if _, err := out.Write(header); err != nil {
		return err
	}
	for piece, err := range pieces {
		switch {
		case err != nil:
		case t == stored:
			_, err = out.Write(piece.Bytes)
		case t.Variable():
			err = writePadded(out, piece, stored.Size())
		default:
			wide := dtype.NewBuffer(stored, []int{piece.Len()})
			if err = dtype.Convert(wide, piece); err == nil {
				_, err = out.Write(wide.Bytes)
			}
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

func fixedTextType(t dtype.Type, pieces render.Pieces) (dtype.Type, error) {
	longest := 1
	for piece, err := range pieces {
		if err != nil {
			return t, err
		}
		for _, item := range piece.Items {
			switch {
			case strings.HasSuffix(item, "\x00"):
				return t, fmt.Errorf("%w: NumPy would drop the zeros that end the element %.40q", gozarr.ErrUnsupported, item)
			case t == dtype.Bytes:
				longest = max(longest, len(item))
			case !utf8.ValidString(item):
				return t, fmt.Errorf("%w: the element %.40q is not UTF-8", gozarr.ErrType, item)
			default:
				longest = max(longest, utf8.RuneCountInString(item))
			}
		}
	}
	if t == dtype.Bytes {
		return dtype.FixedBytes(longest)
	}
	return dtype.FixedString(longest)
}

func writePadded(w io.Writer, piece dtype.Buffer, size int) error {
	element := make([]byte, size)
	for _, item := range piece.Items {
		filled := element[:0]
		if piece.Type == dtype.Bytes {
			filled = append(filled, item...)
		} else {
			for _, r := range item {
				filled = binary.LittleEndian.AppendUint32(filled, uint32(r))
			}
		}
		if len(filled) > size {
			return fmt.Errorf("%w: the array changed while it was being read", gozarr.ErrConflict)
		}
		clear(element[len(filled):])
		if _, err := w.Write(element); err != nil {
			return err
		}
	}
	return nil
}
