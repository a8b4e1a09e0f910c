// Package flat reads FlatBuffers and FlexBuffers that may be damaged. The FlatBuffers module for
// Go checks no offset, and has no FlexBuffers.
package flat

import (
	"encoding/binary"
	"fmt"

	"github.com/gozarr/gozarr"
)

var le = binary.LittleEndian

// A Reader reads one flatbuffer. It remembers the first fault, and gives zero values for what it
// cannot read, so a decoder checks [Reader.Err] once, at its end. Several goroutines may read a
// buffer, but each needs a Reader of its own.
type Reader struct {
	data []byte
	err  error
	// Any number of offsets may lead to the same vector, so a small buffer can describe an
	// enormous tree. budget is how many more bytes of vectors and strings may be visited.
	budget int64
}

// NewReader returns a Reader of data, which must not change while the Reader or anything that it
// returned is in use.
func NewReader(data []byte) *Reader {
	// The factor leaves room for a writer that shares equal strings.
	return &Reader{data: data, budget: 16*int64(len(data)) + 1<<20}
}

// Err returns the first fault. It wraps [gozarr.ErrCorrupt].
func (r *Reader) Err() error { return r.err }

// Fail records a fault, unless there is one already.
func (r *Reader) Fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("%w: %s", gozarr.ErrCorrupt, fmt.Sprintf(format, args...))
	}
}

// span returns the n bytes at a position, or nil after a fault.
func (r *Reader) span(at, n int64) []byte {
	if at < 0 || at+n > int64(len(r.data)) {
		r.Fail("an offset leads outside the file")
	}
	if r.err != nil {
		return nil
	}
	return r.data[at : at+n : at+n]
}

func (r *Reader) uint32(at int64) int64 {
	if b := r.span(at, 4); b != nil {
		return int64(le.Uint32(b))
	}
	return 0
}

// follow returns the position that the offset at a position leads to.
func (r *Reader) follow(at int64) int64 {
	offset := r.uint32(at)
	if offset < 4 {
		r.Fail("an offset leads to itself")
	}
	return at + offset
}

// Root returns the buffer's root table.
func (r *Reader) Root() Table { return r.TableAt(r.follow(0)) }

// TableAt returns the table at a position that [Table.Position] gave.
func (r *Reader) TableAt(at int64) Table {
	vtable := at - int64(int32(r.uint32(at)))
	head := r.span(vtable, 4)
	if head == nil {
		return Table{r: r}
	}
	size := int64(le.Uint16(head))
	if size < 4 || size%2 != 0 {
		r.Fail("a table's list of fields has the length %d", size)
	}
	return Table{r: r, at: at, fields: r.span(vtable+4, size-4)}
}

// A Table is a record whose fields are numbered from 0, in the order of the schema. A union takes
// two numbers: one for its type, then one for its value. The zero Table has no fields.
type Table struct {
	r      *Reader
	at     int64
	fields []byte // the vtable, without its two sizes
}

// Buffer returns all of the flatbuffer that the table lies in, or nil for the zero Table.
func (t Table) Buffer() []byte {
	if t.r == nil {
		return nil
	}
	return t.r.data
}

// Position returns where the table starts in its buffer.
func (t Table) Position() int64 { return t.at }

// NumFields returns a number above that of every field that is present.
func (t Table) NumFields() int { return len(t.fields) / 2 }

// FieldPosition returns where a field lies in the buffer, or 0 if it is absent.
func (t Table) FieldPosition(field int) int64 {
	if field >= t.NumFields() {
		return 0
	}
	offset := int64(le.Uint16(t.fields[2*field:]))
	if offset == 0 {
		return 0
	}
	return t.at + offset
}

// Has reports whether a field is present.
func (t Table) Has(field int) bool { return t.FieldPosition(field) != 0 }

// Require records a fault unless all the fields are present. The name is the table's.
func (t Table) Require(name string, fields ...int) {
	for _, field := range fields {
		if !t.Has(field) {
			t.r.Fail("%s lacks its field number %d", name, field)
		}
	}
}

// Struct returns the bytes of a field that is stored within the table, or nil if it is absent.
func (t Table) Struct(field, size int) []byte {
	at := t.FieldPosition(field)
	if at == 0 {
		return nil
	}
	return t.r.span(at, int64(size))
}

// Uint8 returns a field, or 0 if it is absent. So do the methods for the other widths.
func (t Table) Uint8(field int) uint8   { return uint8(unsigned(t.Struct(field, 1))) }
func (t Table) Uint16(field int) uint16 { return uint16(unsigned(t.Struct(field, 2))) }
func (t Table) Uint32(field int) uint32 { return uint32(unsigned(t.Struct(field, 4))) }
func (t Table) Uint64(field int) uint64 { return unsigned(t.Struct(field, 8)) }

// unsigned returns the little-endian number in up to eight bytes.
func unsigned(b []byte) (n uint64) {
	for i, digit := range b {
		n |= uint64(digit) << (8 * i)
	}
	return n
}

// Table returns a field that is a table. One that is absent has no fields.
func (t Table) Table(field int) Table {
	at := t.FieldPosition(field)
	if at == 0 {
		return Table{r: t.r}
	}
	return t.r.TableAt(t.r.follow(at))
}

// vector follows the offset at a position, and returns the elements and where they start.
func (r *Reader) vector(offsetAt int64, elementSize int) (elements []byte, at int64) {
	if offsetAt == 0 {
		return nil, 0
	}
	at = r.follow(offsetAt)
	elements = r.span(at+4, r.uint32(at)*int64(elementSize))
	r.budget -= int64(len(elements))
	if r.budget < 0 {
		r.Fail("too many offsets lead to the same bytes")
		return nil, 0
	}
	return elements, at + 4
}

// Structs returns the bytes of a vector of numbers or structs, each of the given size. They are
// part of the buffer. The result is nil only if the field is absent, or after a fault.
func (t Table) Structs(field, size int) []byte {
	elements, _ := t.r.vector(t.FieldPosition(field), size)
	return elements
}

// Bytes returns a string or a vector of bytes, as [Table.Structs] does.
func (t Table) Bytes(field int) []byte { return t.Structs(field, 1) }

// String returns a copy of a string field.
func (t Table) String(field int) string { return string(t.Bytes(field)) }

// Vector returns a field that is a vector of tables or of strings. One that is absent is empty.
func (t Table) Vector(field int) Vector {
	offsets, at := t.r.vector(t.FieldPosition(field), 4)
	return Vector{r: t.r, at: at, n: len(offsets) / 4}
}

// A Vector is a list of tables or of strings.
type Vector struct {
	r  *Reader
	at int64
	n  int
}

// Len returns the number of elements.
func (v Vector) Len() int { return v.n }

// Through returns the same vector, to be read by another Reader of the same buffer.
func (v Vector) Through(r *Reader) Vector { return Vector{r: r, at: v.at, n: v.n} }

// Table returns an element that is a table.
func (v Vector) Table(i int) Table { return v.r.TableAt(v.r.follow(v.at + 4*int64(i))) }

// String returns a copy of an element that is a string.
func (v Vector) String(i int) string {
	text, _ := v.r.vector(v.at+4*int64(i), 1)
	return string(text)
}

// Map decodes each table of a vector. It stops at the first fault.
func Map[T any](v Vector, decode func(Table) T) []T {
	var all []T
	Each(v, func(t Table) { all = append(all, decode(t)) })
	return all
}

// Each visits each table of a vector. It stops at the first fault.
func Each(v Vector, visit func(Table)) {
	for i := 0; i < v.n && v.r.err == nil; i++ {
		// A decoded value is far larger than the offset that leads to it. The smallest tables
		// take 8 bytes with their offset, so this stops only those that are listed many times.
		v.r.budget -= 128
		if v.r.budget < 0 {
			v.r.Fail("too many offsets lead to the same table")
		}
		visit(v.Table(i))
	}
}
