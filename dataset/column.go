package dataset

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
)

// Ragged, in a column's shape, marks an axis whose length differs between rows.
const Ragged = -1

// Column describes the samples that one column holds, one in each row.
type Column struct {
	Name  string
	Type  dtype.Type
	Shape []int // of one sample; nil for a scalar

	// Link makes each sample a [Link], which reads as the bytes that it points to.
	// Create fills in Type and Shape to match: uint8, with one ragged axis.
	Link bool

	// Transform makes this a linked column, which the writer derives from the column
	// named by Follows, and names the [Transform] that does it. Create fills in Type and
	// Shape. A linked column is hidden: it is read only when it is asked for by name.
	Transform string
	Follows   string
}

// IsRagged reports whether the column's samples may differ in shape.
func (c Column) IsRagged() bool { return slices.Contains(c.Shape, Ragged) }

// String describes the samples, as in "float32[?, 4]".
func (c Column) String() string {
	if c.Link {
		return "link"
	}
	return describe(c.Type, c.Shape)
}

func describe(t dtype.Type, shape []int) string {
	if len(shape) == 0 {
		return t.String()
	}
	lengths := make([]string, len(shape))
	for i, length := range shape {
		if lengths[i] = strconv.Itoa(length); length == Ragged {
			lengths[i] = "?"
		}
	}
	return fmt.Sprintf("%s[%s]", t, strings.Join(lengths, ", "))
}

func (c Column) linked() bool { return c.Transform != "" }

// stored returns the column as it is kept, which for links is a URL and a credential's name.
func (c Column) stored() Column {
	if c.Link {
		return Column{Name: c.Name, Type: dtype.String, Shape: []int{2}}
	}
	return c
}

func (c Column) admits(shape []int) bool {
	return slices.EqualFunc(c.Shape, shape, func(want, got int) bool { return got >= 0 && (want == Ragged || want == got) })
}

// check reports why a sample cannot be stored in the column.
func (c Column) check(sample dtype.Buffer) error {
	if stored := c.stored(); sample.Type != stored.Type || !stored.admits(sample.Shape) {
		return fmt.Errorf("column %q: %w: it holds %s, and the sample is %s", c.Name, gozarr.ErrType, c, describe(sample.Type, sample.Shape))
	}
	if err := checkFilled(sample); err != nil {
		return fmt.Errorf("column %q: %w", c.Name, err)
	}
	return nil
}

// columns is a schema, in declared order.
type columns []Column

func (cs columns) index(name string) int {
	return slices.IndexFunc(cs, func(c Column) bool { return c.Name == name })
}

func (cs columns) find(name string) (Column, error) {
	if i := cs.index(name); i >= 0 {
		return cs[i], nil
	}
	return Column{}, fmt.Errorf("column %q: %w; the columns are %s", name, gozarr.ErrNotFound, strings.Join(cs.names(), ", "))
}

// pick returns the named columns, or with no names those that are not hidden.
func (cs columns) pick(names []string) (columns, error) {
	if len(names) == 0 {
		return slices.DeleteFunc(slices.Clone(cs), Column.linked), nil
	}
	var picked columns
	for _, name := range names {
		c, err := cs.find(name)
		if err != nil {
			return nil, err
		}
		if picked.index(name) < 0 {
			picked = append(picked, c)
		}
	}
	return picked, nil
}

func (cs columns) names() []string {
	names := make([]string, len(cs))
	for i, c := range cs {
		names[i] = c.Name
	}
	return names
}

func (cs columns) clone() columns {
	cs = slices.Clone(cs)
	for i := range cs {
		cs[i].Shape = slices.Clone(cs[i].Shape)
	}
	return cs
}

// validate returns an error without a kind, since the schema may be an argument or stored.
func (cs columns) validate() error {
	if !slices.ContainsFunc(cs, func(c Column) bool { return !c.linked() }) {
		return fmt.Errorf("a dataset needs at least one column that is not linked")
	}
	seen := map[string]bool{}
	for _, c := range cs {
		if err := cs.validateColumn(c); err != nil {
			return fmt.Errorf("column %q: %w", c.Name, err)
		}
		// Names are folders, and many file systems ignore case.
		if seen[strings.ToLower(c.Name)] {
			return fmt.Errorf("column %q is named twice", c.Name)
		}
		seen[strings.ToLower(c.Name)] = true
	}
	return nil
}

func (cs columns) validateColumn(c Column) error {
	unusable := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-.", r)
	}
	followed := cs.index(c.Follows)
	switch {
	case c.Name == "" || strings.ContainsFunc(c.Name, unusable) || c.Name[0] == '.' || strings.HasPrefix(c.Name, "__"):
		return fmt.Errorf(`a name is letters, digits, "_", "-" and ".", and does not start with "." or "__"`)
	case strings.EqualFold(c.Name, node.ZarrJSON) || c.Name == rowDimension:
		return fmt.Errorf("the name is reserved")
	case c.Type == dtype.Type{}:
		return fmt.Errorf("it has no data type")
	case slices.ContainsFunc(c.Shape, func(length int) bool { return length < 1 && length != Ragged }):
		return fmt.Errorf("its shape is %v, and each length must be positive or Ragged", c.Shape)
	case c.Link && (c.linked() || c.Type != dtype.Uint8 || !slices.Equal(c.Shape, []int{Ragged})):
		return fmt.Errorf("a column of links has no type, shape or transform of its own")
	case c.Follows != "" && !c.linked():
		return fmt.Errorf("it follows %q and names no transform", c.Follows)
	case c.Follows != "" && (followed < 0 || cs[followed].linked()):
		return fmt.Errorf("it follows %q, which is not a column or is linked itself", c.Follows)
	}
	return nil
}
