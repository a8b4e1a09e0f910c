package npy

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// Export writes a selection of an array as a .npy file, where nil selects all of it. The file is
// little-endian and in C order.
//
// A number type that NumPy lacks is written as the one that [Widened] gives. Strings and bytes
// of variable length become NumPy's U and S, for which the values are read twice: first to find
// the longest. Other variable-length types are [gozarr.ErrUnsupported].
func Export(ctx context.Context, w io.Writer, a *array.Array, sel []array.Selector, opts ...Option) error {
	if err := a.Supported(); err != nil {
		return err
	}
	shape, err := a.SelectionShape(sel...)
	if err != nil {
		return err
	}
	o, t := applyOptions(opts), a.Type()
	done, total := 0, shapes.Mul(shapes.Count(shape), shapes.Width(t))
	if isText(t) {
		total = shapes.Mul(total, 2)
	}
	return writeFile(w, t, shape, func(yield func(dtype.Buffer, error) bool) {
		// A stream holds two pieces.
		for piece, err := range a.Stream(ctx, shapes.CeilDiv(o.maxMemory, 2), sel...) {
			if !yield(piece, err) || err != nil {
				return
			}
			done += piece.Len() * shapes.Width(t)
			o.progress(int64(done), int64(total))
		}
	})
}

func isText(t dtype.Type) bool { return t == dtype.String || t == dtype.Bytes }

// Widened returns the NumPy type that holds every value of a number type that NumPy lacks, such
// as float32 for bfloat16. It returns any other type as it is.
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

// writeFile writes a whole file from elements in C order. It goes through text twice.
func writeFile(w io.Writer, t dtype.Type, shape []int, pieces iter.Seq2[dtype.Buffer, error]) (err error) {
	stored := Widened(t)
	if isText(t) {
		if stored, err = fixedTextType(t, pieces); err != nil {
			return err
		}
	}
	header, err := encodeHeader(stored, shape)
	if err != nil {
		return err
	}
	// The header waits in the buffer, so that an array that cannot be read writes nothing.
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

// fixedTextType returns the shortest fixed-length type that holds every element.
func fixedTextType(t dtype.Type, pieces iter.Seq2[dtype.Buffer, error]) (dtype.Type, error) {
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

// writePadded writes strings as UTF-32 or bytes as they are, each padded with zeros to a size.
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
