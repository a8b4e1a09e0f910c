package render

import (
	"context"
	"fmt"
	"io"
	"regexp"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A Column labels each value in the lines of [WriteRecords].
type Column struct {
	Name string
	// Label returns the label of the value at an index.
	Label func(index []int) (string, error)
	// Stored is set if the labels are text from the store, and not numbers or dates that were spelled here.
	Stored bool
}

var plainName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_.]*$`)

// WriteRecords writes CSV with a header, and then a line for each value that starts with its labels.
// The values go under name. On a terminal, text is escaped.
func WriteRecords(ctx context.Context, w io.Writer, columns []Column, name string, v Values, terminal bool) error {
	clean := cleaner(terminal)
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	var out []byte
	for _, name := range appendCellNames(names, name, v.Type) {
		if plainName.MatchString(name) {
			out = append(out, name...)
		} else {
			out = appendCSVString(out, clean(name))
		}
		out = append(out, ',')
	}
	out[len(out)-1] = '\n'

	element, index := v.unlessSpelled(csvAppender(clean)), make([]int, len(v.Shape))
	for piece, err := range v.Pieces {
		if err != nil {
			return err
		}
		for i := range piece.Len() {
			for _, c := range columns {
				label, err := c.Label(index)
				if err != nil {
					return err
				}
				if c.Stored {
					out = appendCSVString(out, clean(label))
				} else {
					out = append(out, label...)
				}
				out = append(out, ',')
			}
			if out, err = flushIfFull(ctx, w, append(element(out, piece, i), '\n')); err != nil {
				return err
			}
			shapes.Next(index, v.Shape)
		}
	}
	_, err := w.Write(out)
	return err
}

// appendCellNames adds a name for each cell that [csvAppender] makes of one value.
func appendCellNames(names []string, name string, t dtype.Type) []string {
	if t.Kind() != dtype.KindStruct {
		return append(names, name)
	}
	for _, f := range t.Fields() {
		for i := range shapes.Count(f.Shape) {
			fieldName := name + "." + f.Name
			if len(f.Shape) > 0 {
				fieldName += fmt.Sprint(".", i)
			}
			names = appendCellNames(names, fieldName, f.Type)
		}
	}
	return names
}
