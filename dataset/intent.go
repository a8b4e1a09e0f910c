package dataset

import (
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// intent is an update that is committed, and may not have reached the arrays. It holds
// the new values, so finishing it needs neither its writer nor any transform.
type intent struct {
	Split   string                  `json:"split"`
	Rows    []int                   `json:"rows"`
	Columns []string                `json:"columns"`
	Arrays  map[string]intentValues `json:"arrays"`
}

// intentValues is one array's new entries, one for each of some of the update's rows.
type intentValues struct {
	Rows  []int    `json:"rows"`
	Bytes []byte   `json:"bytes,omitempty"`
	Items [][]byte `json:"items,omitempty"`
}

func newIntentValues(rows []int, values dtype.Buffer) intentValues {
	v := intentValues{Rows: rows, Bytes: values.Bytes}
	for _, item := range values.Items {
		v.Items = append(v.Items, []byte(item))
	}
	return v
}

func (v intentValues) buffer(p part) dtype.Buffer {
	b := dtype.Buffer{Type: p.dataType, Shape: withFirst(len(v.Rows), p.shape[1:]), Bytes: v.Bytes}
	for _, item := range v.Items {
		b.Items = append(b.Items, string(item))
	}
	return b
}

func (u *intent) validate(m *manifest) error {
	s, err := m.split(u.Split)
	if err != nil {
		return fmt.Errorf("update: %w", err)
	}
	parts := s.parts(m.Schema)
	for path, values := range u.Arrays {
		i := slices.IndexFunc(parts, func(p part) bool { return p.path == path && p.role != valuesRole })
		if i < 0 {
			return fmt.Errorf("update: %q is not an array of rows in split %q", path, u.Split)
		}
		if slices.ContainsFunc(values.Rows, func(row int) bool { return row < 0 || row >= s.Rows }) {
			return fmt.Errorf("update: %q: a row is outside the split", path)
		}
		if err := checkFilled(values.buffer(parts[i])); err != nil {
			return fmt.Errorf("update: %q: %w", path, err)
		}
	}
	return nil
}

// overlay is the entries that an unfinished update has for one array.
type overlay struct {
	values dtype.Buffer
	entry  map[int]int // by row
}

func newOverlay(v intentValues, p part) overlay {
	o := overlay{values: v.buffer(p), entry: make(map[int]int, len(v.Rows))}
	for i, row := range v.Rows {
		o.entry[row] = i
	}
	return o
}

// apply replaces the entries of the updated rows in dst, which was read from rows.
func (o overlay) apply(dst dtype.Buffer, rows []int) {
	if len(o.entry) == 0 {
		return
	}
	width := shapes.Count(o.values.Shape[1:])
	for i, row := range rows {
		if j, ok := o.entry[row]; ok {
			copyElements(dst, i*width, o.values, j*width, width)
		}
	}
}
