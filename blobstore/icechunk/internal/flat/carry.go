package flat

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
)

// Without the schema, a field may be a number or the distance to something later in the buffer.
// Both stay right if the field keeps its bytes, and everything after it keeps its distance. So a
// table with unknown fields is written in one of two ways:
//
//   - In place: the new buffer ends with a copy of the old one, the tail, and uses the table that is
//     there. Any number of tables share the tail, but only their numbers can be changed.
//   - As a graft: a new table is followed by a copy of the old one and of all that it may lead to,
//     and its list of fields points into that copy for the unknown ones.
//
// Both copies are marked with their length. The next rewrite takes just the marked bytes, so a file
// does not grow with each one.
const (
	tailMark  = "\x9fgz\x00tail" // ends the buffer, after the tail's length and padding
	graftMark = "\x9fgz\x00graf" // starts a table, before the copy's distance and length

	// alignment is what a copy keeps of its position. No field needs more.
	alignment = 16
	// graftLead is how much of what precedes a table is copied with it, since tables may share a
	// list of fields that lies there. A table's fields must be within 64 KiB of its start.
	graftLead = 32 << 10
	// maxFields bounds the work for one table. Icechunk's largest has 13.
	maxFields = 256
)

// A carrier is a Writer's state for unknown fields.
type carrier struct {
	spare   int // how many more bytes may be copied
	err     error
	sources []*source
}

// A source is an old buffer with tables that are used in place.
type source struct {
	data   []byte
	lowest int64  // the position of the first such table
	start  Offset // where the buffer's position 0 would lie in the new one; 0 until it is copied
}

// unknownFields returns the numbers of a table's fields from known on.
func unknownFields(t Table, known int) (unknown []int) {
	for field := known; field < t.NumFields(); field++ {
		if t.Has(field) {
			unknown = append(unknown, field)
		}
	}
	return unknown
}

func (w *Writer) refuse(why string) {
	if w.err == nil {
		w.err = fmt.Errorf("%w: it has fields from a later revision of the format, which cannot be kept: %s", gozarr.ErrUnsupported, why)
	}
}

// spend reports whether n more bytes may be copied.
func (w *Writer) spend(n int64) bool {
	if n > int64(w.spare) {
		w.refuse("that would make the file too large")
	}
	if w.err == nil {
		w.spare -= int(n)
	}
	return w.err == nil
}

func (w *Writer) carry(old Table, unknown []int, same bool, fields []Field) Offset {
	data := old.Buffer()
	end, mayLead := old.at+old.size(), false
	for _, field := range unknown {
		at := old.FieldPosition(field)
		// Tables that share a list of fields may differ in the width of the last.
		end = max(end, at+8)
		mayLead = mayLead || mayBeOffset(data, at)
	}
	from, to, marked := old.graft()
	switch {
	case marked:
	case !mayLead:
		from, to = old.at, min(end, int64(len(data)))
	case same && old.holds(fields):
		return w.inPlace(old, fields)
	default:
		from, to = tailOf(data, old.at)
		from = max(from, old.at-graftLead)
	}
	return w.writeGraft(old, unknown, from, min(end, to), to, fields)
}

// size returns the length of the table itself, as its list of fields gives it.
func (t Table) size() int64 {
	vtable := t.at - int64(int32(le.Uint32(t.r.data[t.at:])))
	return int64(le.Uint16(t.r.data[vtable+2:]))
}

// mayBeOffset reports whether the bytes at a position could lead to a table, a vector or a string.
func mayBeOffset(data []byte, at int64) bool {
	if at%4 != 0 || at+4 > int64(len(data)) {
		return false
	}
	distance := int64(le.Uint32(data[at:]))
	return distance >= 4 && at+distance < int64(len(data))
}

// holds reports whether the table has room for each of the fields.
func (t Table) holds(fields []Field) bool {
	for i, f := range fields {
		if f.present() && !t.Has(i) || t.FieldPosition(i)+int64(f.width) > int64(len(t.r.data)) {
			return false
		}
	}
	return true
}

// graft returns the range of the copy that follows a table, if it was written as a graft.
func (t Table) graft() (from, to int64, marked bool) {
	mark, marked := bytes.CutPrefix(t.r.data[t.at+4:], []byte(graftMark))
	if !marked || len(mark) < 8 {
		return 0, 0, false
	}
	from = t.at + int64(le.Uint32(mark))
	to = from + int64(le.Uint32(mark[4:]))
	return from, to, to <= int64(len(t.r.data))
}

// writeGraft writes a table with a copy of the old bytes in [from, to). The unknown fields lie before end.
func (w *Writer) writeGraft(old Table, unknown []int, from, end, to int64, fields []Field) Offset {
	slices.SortFunc(unknown, func(a, b int) int { return int(old.FieldPosition(b) - old.FieldPosition(a)) })
	first, last := old.FieldPosition(unknown[len(unknown)-1]), old.FieldPosition(unknown[0])
	if first < from || last >= end || end-from > 60<<10 {
		w.refuse("they lie too far from their table")
	}
	if !w.spend(to - from) {
		return 0
	}
	data := old.Buffer()
	w.b.Prep(alignment, int(to-from+from%alignment))
	w.place(data[end:to])
	w.b.StartObject(old.NumFields())
	for _, field := range unknown {
		w.place(data[old.FieldPosition(field):end])
		end = old.FieldPosition(field)
		w.b.Slot(field)
	}
	w.place(data[from:end])
	copyStart := w.b.Offset()
	w.fields(fields)
	w.b.PrependUint32(uint32(to - from))
	w.b.PrependUint32(uint32(w.b.Offset()-copyStart) + 4 + uint32(len(graftMark)) + 4)
	w.b.Prep(1, len(graftMark))
	w.place([]byte(graftMark))
	return w.b.EndObject()
}

// inPlace returns an old table's place in the tail, and updates its numbers there. Before the tail
// is written, it only notes that the table is wanted.
func (w *Writer) inPlace(old Table, fields []Field) Offset {
	data := old.Buffer()
	i := slices.IndexFunc(w.sources, func(s *source) bool { return &s.data[0] == &data[0] })
	if i < 0 {
		i, w.sources = len(w.sources), append(w.sources, &source{data: data, lowest: old.at})
	}
	s := w.sources[i]
	s.lowest = min(s.lowest, old.at)
	if s.start == 0 {
		return 0
	}
	for field, f := range fields {
		if at := old.FieldPosition(field); at != 0 {
			var digits [8]byte
			le.PutUint64(digits[:], f.number)
			copy(w.b.Bytes[int64(len(w.b.Bytes))-int64(s.start)+at:], digits[:f.width])
		}
	}
	return s.start - Offset(old.at)
}

// writeTail starts the buffer, which is built from its end, with the old ones.
func (w *Writer) writeTail(sources []*source) {
	w.b.Prep(alignment, alignment)
	w.place([]byte(tailMark))
	w.b.Pad(alignment - len(tailMark))
	for _, s := range sources {
		from, to := tailOf(s.data, s.lowest)
		if !w.spend(to - from) {
			return
		}
		w.b.Prep(alignment, int(to-from+from%alignment))
		w.place(s.data[from:to])
		s.start = w.b.Offset() + Offset(from)
	}
	le.PutUint32(w.b.Bytes[len(w.b.Bytes)-alignment:], uint32(w.b.Offset()))
	w.sources = sources
}

// tailOf returns the range of a buffer that the tables from a position on may need: its own tail
// if they lie there, or else all of it.
func tailOf(data []byte, lowest int64) (from, to int64) {
	size := int64(len(data))
	if size >= alignment && bytes.HasSuffix(data, []byte(tailMark)) {
		from = size - int64(le.Uint32(data[size-alignment:]))
		if from >= 0 && from <= lowest && lowest < size-alignment {
			return from, size - alignment
		}
	}
	return 0, size
}
