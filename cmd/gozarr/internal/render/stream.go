package render

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// Pieces are an array's elements in C order, as array.Stream yields them.
type Pieces = iter.Seq2[dtype.Buffer, error]

// Values are elements to print.
type Values struct {
	Type   dtype.Type
	Shape  []int
	Pieces Pieces
	// Spelled marks strings that were made here, such as dates, and need no quotes outside JSON.
	Spelled bool
}

// unlessSpelled returns the appender to use in place of one that quotes strings.
func (v Values) unlessSpelled(quoting appender) appender {
	if v.Spelled {
		return func(dst []byte, b dtype.Buffer, i int) []byte { return append(dst, b.Items[i]...) }
	}
	return quoting
}

const bufferBytes = 64 << 10

// flushIfFull writes out once it has grown enough, and returns what is left of it.
func flushIfFull(ctx context.Context, w io.Writer, out []byte) ([]byte, error) {
	if len(out) < bufferBytes {
		return out, nil
	}
	if _, err := w.Write(out); err != nil {
		return nil, err
	}
	return out[:0], ctx.Err()
}

// WriteRaw writes fixed-size elements packed and little-endian, and others each as a
// little-endian uint32 length and then the bytes.
func WriteRaw(w io.Writer, pieces Pieces) error {
	out := bufio.NewWriterSize(w, bufferBytes)
	for piece, err := range pieces {
		if err != nil {
			return err
		}
		for _, item := range piece.Items {
			if len(item) > math.MaxUint32 {
				return fmt.Errorf("%w: an element of %d bytes, and the limit of the raw format is 4 GiB", gozarr.ErrTooLarge, len(item))
			}
			// A failure here sticks, and comes back below.
			_, _ = out.Write(binary.LittleEndian.AppendUint32(out.AvailableBuffer(), uint32(len(item))))
			_, _ = out.WriteString(item)
		}
		if _, err := out.Write(piece.Bytes); err != nil {
			return err
		}
	}
	return out.Flush()
}

// notation is a way to print elements in turn.
type notation struct {
	open, close string
	element     appender
	// between returns what separates two elements, when so many axes end between them.
	between func(ended int) string
}

func (n notation) write(ctx context.Context, w io.Writer, shape []int, pieces Pieces) error {
	separators := make([]string, len(shape)+1)
	for ended := range shape {
		separators[ended] = n.between(ended)
	}
	separators[len(shape)] = n.close
	out, index := []byte(n.open), make([]int, len(shape))
	for piece, err := range pieces {
		if err != nil {
			return err
		}
		for i := range piece.Len() {
			ended := 0
			for axis := len(shape) - 1; axis >= 0; axis-- {
				if index[axis]++; index[axis] < shape[axis] {
					break
				}
				index[axis] = 0
				ended++
			}
			if out, err = flushIfFull(ctx, w, append(n.element(out, piece, i), separators[ended]...)); err != nil {
				return err
			}
		}
	}
	_, err := w.Write(out)
	return err
}

// rows prints the last axis along a line, except that a single axis runs down the page.
func rows(shape []int, element appender, across, blocks string) notation {
	if len(shape) == 1 {
		across = "\n"
	}
	return notation{element: element, close: "\n", between: func(ended int) string {
		return []string{across, "\n", blocks}[min(ended, 2)]
	}}
}

// WriteText writes a row to a line, with a blank line between matrices.
func WriteText(ctx context.Context, w io.Writer, v Values) error {
	return rows(v.Shape, v.unlessSpelled(AppendText), " ", "\n\n").write(ctx, w, v.Shape, v.Pieces)
}

// WriteCSV writes a row to a line, with no header. On a terminal, text is escaped.
func WriteCSV(ctx context.Context, w io.Writer, v Values, terminal bool) error {
	return rows(v.Shape, v.unlessSpelled(csvAppender(cleaner(terminal))), ",", "\n").write(ctx, w, v.Shape, v.Pieces)
}

// cleaner returns what stored text passes through on its way into CSV.
func cleaner(terminal bool) func(string) string {
	if terminal {
		return Escape
	}
	return func(s string) string { return s }
}

// WriteJSON writes nested lists, with a row to a line.
func WriteJSON(ctx context.Context, w io.Writer, v Values) error {
	shape, pieces, element := v.Shape, v.Pieces, AppendJSON
	if empty := slices.Index(shape, 0); empty >= 0 {
		// The axes before an empty one hold empty lists.
		shape, pieces = shape[:empty], placeholders(shapes.Count(shape[:empty]))
		element = func(dst []byte, _ dtype.Buffer, _ int) []byte { return append(dst, "[]"...) }
	}
	rank := len(shape)
	return notation{
		open: strings.Repeat("[", rank), close: strings.Repeat("]", rank) + "\n", element: element,
		between: func(ended int) string {
			if ended == 0 {
				return ","
			}
			return strings.Repeat("]", ended) + ",\n" + strings.Repeat(" ", rank-ended) + strings.Repeat("[", ended)
		},
	}.write(ctx, w, shape, pieces)
}

func placeholders(n int) Pieces {
	return func(yield func(dtype.Buffer, error) bool) {
		piece := dtype.NewBuffer(dtype.Bool, []int{min(n, bufferBytes)})
		for ; n > 0 && yield(piece.Slice(0, min(n, piece.Len())), nil); n -= piece.Len() {
		}
	}
}
