package dataset

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// tagged is a struct field with a zarr tag.
type tagged struct {
	reflect.StructField
	owner    reflect.Type
	name     string
	computed bool
}

func (f tagged) wrap(err error) error {
	return fmt.Errorf("field %s of %v: %w", f.Name, f.owner, err)
}

// taggedFields lists a struct's tagged fields, with those of embedded structs.
func taggedFields(t reflect.Type) ([]tagged, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%w: a row or a batch is a struct, a Row or a Batch, and not %v", gozarr.ErrType, t)
	}
	var fields []tagged
	for _, field := range reflect.VisibleFields(t) {
		tag := field.Tag.Get("zarr")
		if tag == "" || tag == "-" {
			continue
		}
		name, option, _ := strings.Cut(tag, ",")
		f := tagged{field, t, name, option == "computed"}
		value, err := reflect.New(t).Elem().FieldByIndexErr(field.Index)
		switch {
		case err != nil || !value.CanSet():
			return nil, f.wrap(fmt.Errorf("%w: a tagged field must be exported, and not behind a pointer", gozarr.ErrType))
		case name == "" || option != "" && !f.computed:
			return nil, f.wrap(fmt.Errorf(`%w: the tag is %q, and must be "name" or "name,computed"`, gozarr.ErrInvalid, tag))
		case slices.ContainsFunc(fields, func(other tagged) bool { return other.name == name }):
			return nil, f.wrap(fmt.Errorf("%w: another field is tagged %q too", gozarr.ErrInvalid, name))
		}
		fields = append(fields, f)
	}
	if fields == nil {
		return nil, fmt.Errorf("%w: %v has no field with a tag such as `zarr:\"label\"`", gozarr.ErrType, t)
	}
	return fields, nil
}

// purpose is what rows are bound for.
type purpose int

const (
	reading   purpose = iota // computed fields are kept, for batches
	writing                  // computed fields are left out
	collating                // there is no schema, so every field counts as computed
)

// rowBinding moves samples to and from a row type.
type rowBinding struct {
	columns columns    // to be read
	fields  []rowField // nil for Row
}

type rowField struct {
	tagged
	form  form
	shape []int // the column's
}

// bindRow checks a row type against a schema. For Row it leaves the columns to the caller.
func bindRow(t reflect.Type, schema columns, p purpose) (b rowBinding, err error) {
	if t == reflect.TypeFor[Row]() {
		return b, nil
	}
	fields, err := taggedFields(t)
	if err != nil {
		return b, err
	}
	b.fields = []rowField{}
	for _, f := range fields {
		if f.computed && p == writing {
			continue
		}
		bound := rowField{tagged: f}
		if bound.computed = f.computed || p == collating; bound.computed {
			bound.form, err = formOf(f.Type, dtype.Type{})
		} else {
			var c Column
			c, err = bound.bind(schema, p)
			b.columns = append(b.columns, c)
		}
		if err != nil {
			return b, f.wrap(err)
		}
		b.fields = append(b.fields, bound)
	}
	return b, nil
}

func (f *rowField) bind(schema columns, p purpose) (Column, error) {
	c, err := schema.find(f.name)
	if err != nil {
		return c, err
	}
	if isLink := f.Type == reflect.TypeFor[Link](); isLink && !c.Link {
		return c, fmt.Errorf("%w: column %q holds %s, and not links", gozarr.ErrType, c.Name, c)
	} else if isLink || p == writing {
		c = c.stored()
	}
	if f.form, err = formOf(f.Type, c.Type); err == nil {
		err = f.form.fits(c)
	}
	if f.shape = c.Shape; err != nil {
		c, _ = schema.find(f.name)
		return c, fmt.Errorf("column %q holds %s: %w", c.Name, c, err)
	}
	return c, nil
}

// decode fills a slice of rows from one stack for each of the binding's columns.
func (b rowBinding) decode(rows reflect.Value, stacks []Stack) error {
	if b.fields == nil {
		list := rows.Interface().([]Row)
		for i := range list {
			list[i] = make(Row, len(stacks))
			for j, c := range b.columns {
				list[i][c.Name] = stacks[j].Sample(i)
			}
		}
		return nil
	}
	for _, f := range b.fields {
		if f.computed {
			continue
		}
		stack := stacks[b.columns.index(f.name)]
		for i := range rows.Len() {
			if err := f.form.decode(rows.Index(i).FieldByIndex(f.Index), stack.Sample(i)); err != nil {
				return f.wrap(err)
			}
		}
	}
	return nil
}

// encode returns the samples of a slice of rows, by name. They may share the rows' memory.
func (b rowBinding) encode(rows reflect.Value) (map[string][]dtype.Buffer, error) {
	if b.fields == nil {
		return samplesByName(rows.Interface().([]Row))
	}
	samples := map[string][]dtype.Buffer{}
	for _, f := range b.fields {
		list := make([]dtype.Buffer, rows.Len())
		for i := range list {
			var err error
			if list[i], err = f.form.encode(rows.Index(i).FieldByIndex(f.Index), f.shape); err != nil {
				return nil, fmt.Errorf("row %d of %d: %w", i, len(list), f.wrap(err))
			}
		}
		samples[f.name] = list
	}
	return samples, nil
}

func samplesByName(rows []Row) (map[string][]dtype.Buffer, error) {
	samples := map[string][]dtype.Buffer{}
	for i, row := range rows {
		if !maps.EqualFunc(row, rows[0], func(_, _ dtype.Buffer) bool { return true }) {
			return nil, fmt.Errorf("%w: row %d has the columns %q, and row 0 has %q", gozarr.ErrType, i, slices.Sorted(maps.Keys(row)), slices.Sorted(maps.Keys(rows[0])))
		}
		for name, sample := range row {
			samples[name] = append(samples[name], sample)
		}
	}
	return samples, nil
}
