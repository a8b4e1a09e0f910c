package dtype

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
)

const (
	maxStructDepth = 32
	maxFieldRank   = 64
)

// A Field is one member of a struct type.
type Field struct {
	Name string
	Type Type
	// Shape makes the field a sub-array of Type, in C order. Only Zarr v2 has these.
	Shape []int
	// Offset is where the field starts in an element. [Struct] ignores it.
	Offset int
}

// count returns the number of elements in a field of a valid type.
func (f Field) count() int {
	n := 1
	for _, length := range f.Shape {
		n *= length
	}
	return n
}

func (f Field) size() int { return f.count() * f.Type.Size() }

// Struct returns the type whose elements are the given fields, in order and without
// padding. Each needs a name of its own and a type of fixed size.
func Struct(fields ...Field) (Type, error) {
	if len(fields) == 0 {
		return Type{}, invalidf("a struct data type needs at least one field")
	}
	d := description{kind: KindStruct, fields: cloneFields(fields)}
	names := make(map[string]bool, len(fields))
	labels := make([]string, len(fields))
	for i := range d.fields {
		f := &d.fields[i]
		if err := f.check(); err != nil {
			return Type{}, fmt.Errorf("struct field %q: %w", excerpt(f.Name), err)
		}
		if names[f.Name] {
			return Type{}, invalidf("struct field %q appears twice", excerpt(f.Name))
		}
		names[f.Name] = true
		labels[i] = f.label()
		f.Offset = d.size
		d.depth = max(d.depth, f.Type.d.depth+1)
		if d.size += f.size(); d.size > maxSize {
			return Type{}, sizeLimitError("struct")
		}
	}
	if d.depth > maxStructDepth {
		return Type{}, depthLimitError()
	}
	d.name = "struct{" + strings.Join(labels, ", ") + "}"
	return intern(d), nil
}

func (f Field) check() error {
	size := f.Type.Size()
	switch {
	case f.Name == "" || !utf8.ValidString(f.Name):
		return invalidf("the name is empty or not UTF-8")
	case size == 0:
		return invalidf("data type %s has no fixed size", f.Type)
	case len(f.Shape) > maxFieldRank:
		return fmt.Errorf("%w: %d dimensions exceed the limit of %d", gozarr.ErrTooLarge, len(f.Shape), maxFieldRank)
	}
	for _, length := range f.Shape {
		if length <= 0 {
			return invalidf("shape %v has a length that is not positive", f.Shape)
		}
		if length > maxSize/size {
			return sizeLimitError(f.label())
		}
		size *= length
	}
	return nil
}

// label is the field's part of a type's name. Different fields never share one.
func (f Field) label() string {
	label := f.Name
	if strings.ContainsFunc(label, func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		label = strconv.Quote(label)
	}
	label += " "
	for _, length := range f.Shape {
		label += "[" + strconv.Itoa(length) + "]"
	}
	return label + f.Type.String()
}

func depthLimitError() error {
	return fmt.Errorf("%w: struct data types are nested deeper than the limit of %d", gozarr.ErrTooLarge, maxStructDepth)
}

// Fields returns a copy of the fields of a struct type, and nil for other types.
func (t Type) Fields() []Field { return cloneFields(t.describe().fields) }

func cloneFields(fields []Field) []Field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].Shape = append([]int(nil), fields[i].Shape...)
	}
	return fields
}
