package dataset

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// Collate stacks at least one row into a batch. R is a [Row] or a struct, and B a [Batch] or
// a struct whose tags name some of R's columns. In a Batch, a column is ragged if these rows'
// samples differ in shape.
func Collate[B, R any](rows []R) (batch B, err error) {
	if len(rows) == 0 {
		return batch, fmt.Errorf("collate: %w: there are no rows", gozarr.ErrInvalid)
	}
	from, err := bindRow(reflect.TypeFor[R](), nil, collating)
	if err != nil {
		return batch, fmt.Errorf("collate: %w", err)
	}
	to, err := newBatchBinding(reflect.TypeFor[B]())
	if err != nil {
		return batch, fmt.Errorf("collate: %w", err)
	}
	samples, err := from.encode(reflect.ValueOf(rows))
	if err == nil {
		err = to.collate(reflect.ValueOf(&batch).Elem(), len(rows), samples, nil)
	}
	if err != nil {
		return batch, fmt.Errorf("collate: %w", err)
	}
	return batch, nil
}

// batchBinding fills a batch type.
type batchBinding struct {
	fields []tagged // nil for Batch
}

func newBatchBinding(t reflect.Type) (b batchBinding, err error) {
	if t != reflect.TypeFor[Batch]() {
		b.fields, err = taggedFields(t)
	}
	return b, err
}

// columns checks a struct against a schema, and returns the columns that it picks.
func (b batchBinding) columns(schema columns) (picked columns, err error) {
	for _, f := range b.fields {
		c, err := schema.find(f.name)
		if err != nil {
			return nil, f.wrap(err)
		}
		if f.Type == reflect.TypeFor[[]Link]() {
			c = c.stored()
		}
		if _, err := fittedBatchForm(f, c); err != nil {
			return nil, err
		}
		picked = append(picked, c)
	}
	return picked, nil
}

// checkRows checks a struct's names and data types against a row struct's. Shapes are
// checked batch by batch, since a transform may change them.
func (b batchBinding) checkRows(rows rowBinding) error {
	for _, f := range b.fields {
		i := slices.IndexFunc(rows.fields, func(r rowField) bool { return r.name == f.name })
		if i < 0 {
			return f.wrap(fmt.Errorf("%q: %w among the tags of %v", f.name, gozarr.ErrNotFound, rows.fields[0].owner))
		}
		if _, err := batchFormOf(f.Type, rows.fields[i].form.dataType); err != nil {
			return f.wrap(err)
		}
	}
	return nil
}

// collate stacks samples and sets dst to them. In a Batch, the columns that the schema
// calls ragged are so even if these samples happen to share a shape.
func (b batchBinding) collate(dst reflect.Value, size int, samples map[string][]dtype.Buffer, schema columns) error {
	var cs columns
	var stacks []Stack
	for name, list := range samples {
		if b.fields != nil && !slices.ContainsFunc(b.fields, func(f tagged) bool { return f.name == name }) {
			continue
		}
		i := schema.index(name)
		stack, err := stackOf(list, b.fields == nil && i >= 0 && schema[i].IsRagged() && len(list[0].Shape) > 0)
		if err != nil {
			return fmt.Errorf("column %q: %w", name, err)
		}
		cs, stacks = append(cs, Column{Name: name, Type: stack.Values.Type, Shape: stack.commonShape()}), append(stacks, stack)
	}
	return b.decode(dst, size, cs, stacks)
}

// commonShape returns the samples' shape, with Ragged where they differ.
func (s Stack) commonShape() []int {
	common := slices.Clone(s.shape(0))
	for _, shape := range s.Shapes {
		for axis, length := range shape {
			if length != common[axis] {
				common[axis] = Ragged
			}
		}
	}
	return common
}

// decode sets dst to one stack for each column, sharing their memory where it can.
func (b batchBinding) decode(dst reflect.Value, size int, cs columns, stacks []Stack) error {
	if b.fields == nil {
		batch := Batch{Size: size, Columns: make(map[string]Stack, len(cs))}
		for i, c := range cs {
			batch.Columns[c.Name] = stacks[i]
		}
		dst.Set(reflect.ValueOf(batch))
	}
	for _, f := range b.fields {
		c, err := cs.find(f.name)
		if err != nil {
			return f.wrap(err)
		}
		form, err := fittedBatchForm(f, c)
		if err != nil {
			return err
		}
		if err := form.decode(dst.FieldByIndex(f.Index), stacks[cs.index(f.name)]); err != nil {
			return f.wrap(err)
		}
	}
	return nil
}

type batchKind int

const (
	listBatch batchKind = iota
	blockBatch
	paddedBatch
	packedBatch
	stackBatch
)

// batchForm is how a Go type holds one column of a batch.
type batchForm struct {
	kind   batchKind
	sample form // of a list's entries, or of the elements of a Block, a Padded or a Packed
}

func batchFormOf(goType reflect.Type, t dtype.Type) (f batchForm, err error) {
	switch {
	case goType == reflect.TypeFor[Stack]():
		return batchForm{kind: stackBatch}, nil
	case goType.Kind() == reflect.Slice:
		f.sample, err = formOf(goType.Elem(), t)
		return f, err
	case isInstance[array.Block[byte]](goType):
		f.kind = blockBatch
	case isInstance[Padded[byte]](goType):
		f.kind = paddedBatch
	case isInstance[Packed[byte]](goType):
		f.kind = packedBatch
	default:
		return f, fmt.Errorf("%w: a batch's field is a slice, an array.Block, a Padded, a Packed or a Stack, and not %v", gozarr.ErrType, goType)
	}
	f.sample = form{kind: blockForm, dataType: t}
	err = f.sample.setLeaf(dataOf(goType))
	return f, err
}

func fittedBatchForm(field tagged, c Column) (batchForm, error) {
	f, err := batchFormOf(field.Type, c.Type)
	flat := f.kind == blockBatch || f.kind == listBatch && f.sample.kind == fixedForm && f.sample.dims == nil
	switch {
	case err != nil:
	case flat && c.IsRagged():
		err = fmt.Errorf("%w: %v cannot hold ragged samples; use Padded, Packed or a slice of slices", gozarr.ErrType, field.Type)
	case (f.kind == paddedBatch || f.kind == packedBatch) && len(c.Shape) == 0:
		err = fmt.Errorf("%w: %v cannot hold scalars; use a slice", gozarr.ErrType, field.Type)
	case f.kind == listBatch && !flat:
		err = f.sample.fits(c)
	}
	if err != nil {
		return f, field.wrap(fmt.Errorf("column %q holds %s: %w", c.Name, c, err))
	}
	return f, nil
}

func (f batchForm) decode(dst reflect.Value, s Stack) error {
	set := func(field string, value any) { dst.FieldByName(field).Set(reflect.ValueOf(value)) }
	switch f.kind {
	case stackBatch:
		dst.Set(reflect.ValueOf(s))
		return nil
	case blockBatch:
		return f.sample.decode(dst, s.Values)
	case packedBatch:
		s = s.packed()
		set("Offsets", s.Offsets)
		set("Shapes", s.Shapes)
		return f.sample.decodeSlice(dst.FieldByName("Data"), s.Values, s.Values.Len())
	case paddedBatch:
		padded, err := s.Pad()
		if err != nil {
			return err
		}
		lengths := make([]int, s.Len())
		for i := range lengths {
			lengths[i] = s.shape(i)[0]
		}
		set("Lengths", lengths)
		set("Shapes", s.packed().Shapes)
		return f.sample.decode(dst, padded)
	}
	if f.sample.kind == fixedForm {
		return f.sample.decodeSlice(dst, s.Values, s.Values.Len()/shapes.Count(f.sample.dims))
	}
	dst.Set(reflect.MakeSlice(dst.Type(), s.Len(), s.Len()))
	for i := range s.Len() {
		if err := f.sample.decode(dst.Index(i), s.Sample(i)); err != nil {
			return err
		}
	}
	return nil
}
