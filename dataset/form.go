package dataset

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// SampleOf returns a Go value, of any type that a row's field may have, as a sample with the
// natural data type. A []byte is a sample of uint8. The sample may share memory with value.
func SampleOf[T any](value T) (dtype.Buffer, error) {
	f, err := formOf(reflect.TypeFor[T](), dtype.Type{})
	if err != nil {
		return dtype.Buffer{}, err
	}
	return f.encode(reflect.ValueOf(&value).Elem(), nil)
}

// As returns a sample as any type that a row's field may have. The result may share memory
// with the sample.
func As[T any](sample dtype.Buffer) (value T, err error) {
	if err := checkFilled(sample); err != nil {
		return value, err
	}
	f, err := formOf(reflect.TypeFor[T](), sample.Type)
	if err == nil {
		err = f.fits(Column{Type: sample.Type, Shape: sample.Shape})
	}
	if err == nil {
		err = f.decode(reflect.ValueOf(&value).Elem(), sample)
	}
	return value, err
}

type formKind int

const (
	fixedForm formKind = iota // T or [3][4]T
	sliceForm                 // []T or [][4]T
	blockForm
	bufferForm
	linkForm
)

// form is how a Go type holds one sample.
type form struct {
	kind     formKind
	goType   reflect.Type
	dataType dtype.Type // zero in a bufferForm of no column
	dims     []int      // the lengths of the nested Go arrays
	leaf     reflect.Type
	element  element
}

// formOf checks a Go type against a data type, or finds the natural one if that is zero.
func formOf(goType reflect.Type, t dtype.Type) (f form, err error) {
	f = form{goType: goType, dataType: t, leaf: goType}
	switch whole := elementOf(goType); {
	case goType == reflect.TypeFor[dtype.Buffer]():
		f.kind = bufferForm
		return f, nil
	case goType == reflect.TypeFor[Link]():
		f.kind, f.dataType, f.dims = linkForm, dtype.String, []int{2}
		return f, nil
	case isInstance[array.Block[byte]](goType):
		f.kind = blockForm
		err = f.setLeaf(dataOf(goType))
		return f, err
	case goType.Kind() == reflect.Slice && (whole == nil || whole.check(t) != nil):
		f.kind, f.leaf = sliceForm, goType.Elem()
	}
	for f.leaf.Kind() == reflect.Array && f.leaf.Len() > 0 {
		f.dims, f.leaf = append(f.dims, f.leaf.Len()), f.leaf.Elem()
	}
	err = f.setLeaf(f.leaf)
	return f, err
}

func (f *form) setLeaf(leaf reflect.Type) (err error) {
	if f.leaf, f.element = leaf, elementOf(leaf); f.element == nil {
		return errNoElement(leaf)
	}
	if f.dataType == (dtype.Type{}) {
		f.dataType, err = f.element.natural()
		return err
	}
	return f.element.check(f.dataType)
}

// isInstance reports whether t is an instance of the same generic type as Example.
func isInstance[Example any](t reflect.Type) bool {
	example := reflect.TypeFor[Example]()
	generic, _, _ := strings.Cut(example.Name(), "[")
	return t.PkgPath() == example.PkgPath() && strings.HasPrefix(t.Name(), generic+"[")
}

// dataOf returns the T of a Block, a Padded or a Packed.
func dataOf(t reflect.Type) reflect.Type {
	data, _ := t.FieldByName("Data")
	return data.Type.Elem()
}

// fits checks that the form can hold every shape that the column's samples may have.
func (f form) fits(c Column) error {
	ok := true
	switch {
	case f.kind == fixedForm || f.kind == linkForm:
		ok = slices.Equal(c.Shape, f.dims) && c.Type == f.dataType
	case f.kind == sliceForm && f.dims != nil:
		ok = len(c.Shape) > 0 && slices.Equal(c.Shape[1:], f.dims)
	case f.kind == sliceForm:
		// With two ragged axes, the number of elements would not tell the shape.
		ok = len(c.Shape) > 0 && !slices.Contains(c.Shape[slices.Index(c.Shape, Ragged)+1:], Ragged)
	}
	if !ok {
		return fmt.Errorf("%w: Go type %v cannot hold a sample of %s", gozarr.ErrType, f.goType, describe(c.Type, c.Shape))
	}
	return nil
}

// encode returns an addressable value as a sample. A flat slice takes the column's shape if it can.
func (f form) encode(v reflect.Value, columnShape []int) (dtype.Buffer, error) {
	var shape []int
	switch f.kind {
	case bufferForm:
		return v.Interface().(dtype.Buffer), nil
	case linkForm:
		return v.Interface().(Link).sample(), nil
	case blockForm:
		shape, v = v.FieldByName("Shape").Interface().([]int), v.FieldByName("Data")
	case fixedForm:
		shape, v = slices.Clone(f.dims), reflect.SliceAt(f.leaf, v.Addr().UnsafePointer(), shapes.Count(f.dims))
	case sliceForm:
		if shape = withFirst(v.Len(), f.dims); f.dims == nil {
			shape = shapeFor(v.Len(), columnShape)
		}
		v = reinterpret(v, f.leaf, shapes.Count(shape))
	}
	b, err := f.element.encode(f.dataType, v)
	if b.Shape = shape; err != nil {
		return b, err
	}
	return b, checkFilled(b)
}

// shapeFor returns the column's shape that has n elements, or else a single axis.
func shapeFor(n int, columnShape []int) []int {
	shape := slices.Clone(columnShape)
	if axis := slices.Index(shape, Ragged); axis >= 0 {
		shape[axis] = 1
		shape[axis] = n / max(shapes.Count(shape), 1)
	}
	if len(shape) == 0 || shapes.Count(shape) != n {
		return []int{n}
	}
	return shape
}

// decode sets an addressable value to a sample that fits.
func (f form) decode(dst reflect.Value, sample dtype.Buffer) error {
	switch f.kind {
	case bufferForm:
		dst.Set(reflect.ValueOf(sample))
	case linkForm:
		dst.Set(reflect.ValueOf(linkOf(sample)))
	case blockForm:
		dst.FieldByName("Shape").Set(reflect.ValueOf(sample.Shape))
		return f.decodeSlice(dst.FieldByName("Data"), sample, sample.Len())
	case sliceForm:
		return f.decodeSlice(dst, sample, sample.Len()/shapes.Count(f.dims))
	case fixedForm:
		values, err := f.element.decode(sample)
		if err != nil {
			return err
		}
		dst.Set(reinterpret(values, f.goType, 1).Index(0))
	}
	return nil
}

// decodeSlice sets a slice to n entries, which between them hold all the elements of b.
func (f form) decodeSlice(dst reflect.Value, b dtype.Buffer, n int) error {
	values, err := f.element.decode(b)
	if err == nil {
		dst.Set(reinterpret(values, dst.Type().Elem(), n))
	}
	return err
}
