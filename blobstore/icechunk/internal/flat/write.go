package flat

import (
	flatbuffers "github.com/google/flatbuffers/go"
)

// An Offset locates something that a Writer has written. Zero stands for nothing.
type Offset = flatbuffers.UOffsetT

// A Writer builds one flatbuffer, from the leaves to the root.
type Writer struct {
	b *flatbuffers.Builder
	carrier
}

// Build returns the flatbuffer whose root table the function writes. The function may be called
// twice. The buffer may hold up to spare bytes for the sake of unknown fields; if they need more,
// the error wraps [gozarr.ErrUnsupported]. carried reports whether it holds any.
func Build(identifier string, spare int, root func(*Writer) Offset) (data []byte, carried bool, err error) {
	w := &Writer{b: flatbuffers.NewBuilder(4096), carrier: carrier{spare: spare}}
	top := root(w)
	if sources := w.sources; len(sources) > 0 {
		w.b.Reset()
		w.carrier = carrier{spare: spare}
		w.writeTail(sources)
		top = root(w)
	}
	if w.err != nil {
		return nil, false, w.err
	}
	w.b.FinishWithFileIdentifier(top, []byte(identifier))
	return w.b.FinishedBytes(), w.spare < spare, nil
}

// Expect sizes a buffer that is still empty. Otherwise it doubles as it fills, and takes up to three times its length.
func (w *Writer) Expect(size int) {
	if w.b.Offset() == 0 {
		w.b = flatbuffers.NewBuilder(size)
	}
}

// A Field is the value of one field of a table. The zero Field is absent.
type Field struct {
	target Offset
	number uint64
	width  int // of number, in bytes
	inline []byte
}

// Uint8 returns a field that is a number whose default is 0. So do the functions for other widths.
func Uint8(n uint8) Field   { return Field{number: uint64(n), width: 1} }
func Uint16(n uint16) Field { return Field{number: uint64(n), width: 2} }
func Uint32(n uint32) Field { return Field{number: uint64(n), width: 4} }
func Uint64(n uint64) Field { return Field{number: n, width: 8} }

// Bool returns a field whose default is false.
func Bool(b bool) Field {
	if b {
		return Uint8(1)
	}
	return Uint8(0)
}

// Zero returns a field of one byte that is 0, where that is not its default.
func Zero() Field { return Struct([]byte{0}) }

// Struct returns a field that is a struct of single bytes.
func Struct(data []byte) Field { return Field{inline: data} }

// To returns a field that leads to a table.
func To(table Offset) Field { return Field{target: table} }

func (f Field) present() bool { return f.target != 0 || f.number != 0 || f.inline != nil }

// String writes a string.
func (w *Writer) String(text string) Field { return To(w.b.CreateString(text)) }

// OptionalString writes a string unless it is empty.
func (w *Writer) OptionalString(text string) Field {
	if text == "" {
		return Field{}
	}
	return w.String(text)
}

// Bytes writes a vector of bytes unless it is nil.
func (w *Writer) Bytes(data []byte) Field {
	if data == nil {
		return Field{}
	}
	return To(w.b.CreateByteVector(data))
}

// Structs writes a vector of numbers or structs, each of the given size, that are already encoded.
func (w *Writer) Structs(data []byte, size int) Field {
	w.b.StartVector(size, len(data)/size, min(size&-size, 8))
	w.place(data)
	return To(w.b.EndVector(len(data) / size))
}

// place puts bytes into room that has been prepared for them.
func (w *Writer) place(data []byte) {
	for i := len(data) - 1; i >= 0; i-- {
		w.b.PlaceByte(data[i])
	}
}

// Strings writes a vector of strings.
func (w *Writer) Strings(texts []string) Field {
	return Tables(w, texts, func(w *Writer, text *string) Offset { return w.b.CreateString(*text) })
}

// Tables writes a vector with a table for each item.
func Tables[T any](w *Writer, items []T, write func(*Writer, *T) Offset) Field {
	return w.Tables(len(items), func(i int) Offset { return write(w, &items[i]) })
}

// Tables writes a vector of n tables.
func (w *Writer) Tables(n int, write func(i int) Offset) Field {
	tables := make([]Offset, n)
	for i := range tables {
		tables[i] = write(i)
	}
	return To(w.b.CreateVectorOfTables(tables))
}

// Table writes a table with all the fields that are known of it, in the order of the schema. If it
// was read from old, it keeps any further fields of that. Only its numbers may have changed since,
// and fields may have been added.
func (w *Writer) Table(old Table, fields ...Field) Offset { return w.table(old, true, fields) }

// ChangedTable is [Writer.Table] for one that may differ from old in any way.
func (w *Writer) ChangedTable(old Table, fields ...Field) Offset { return w.table(old, false, fields) }

func (w *Writer) table(old Table, same bool, fields []Field) Offset {
	if old.NumFields() > maxFields {
		w.refuse("a table has too many of them")
	} else if old.NumFields() > len(fields) {
		if unknown := unknownFields(old, len(fields)); len(unknown) > 0 {
			return w.carry(old, unknown, same, fields)
		}
	}
	w.b.StartObject(len(fields))
	w.fields(fields)
	return w.b.EndObject()
}

func (w *Writer) fields(fields []Field) {
	for i, f := range fields {
		switch {
		case !f.present():
			continue
		case f.target != 0:
			w.b.PrependUOffsetT(f.target)
		case f.inline != nil:
			w.b.Prep(1, len(f.inline))
			w.place(f.inline)
		default:
			var digits [8]byte
			le.PutUint64(digits[:], f.number)
			w.b.Prep(f.width, 0)
			w.place(digits[:f.width])
		}
		w.b.Slot(i)
	}
}
