package dtype

import (
	"strings"

	"github.com/gozarr/gozarr/internal/compress/shuffle"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// A ByteOrder says how stored elements order their bytes. Byte orders are compared
// with ==, and the zero value is little-endian. That of a Zarr v2 struct may be
// neither [LittleEndian] nor [BigEndian], since each field has its own.
type ByteOrder struct {
	big   bool
	mixed string // '<' or '>' for each field that has a byte order, depth first
}

// The byte orders that apply to every field.
var (
	LittleEndian = ByteOrder{}
	BigEndian    = ByteOrder{big: true}
)

// String returns "little", "big" or "mixed".
func (o ByteOrder) String() string {
	switch o {
	case LittleEndian:
		return "little"
	case BigEndian:
		return "big"
	}
	return "mixed"
}

func orderOf(marks string) ByteOrder {
	switch {
	case !strings.Contains(marks, ">"):
		return LittleEndian
	case !strings.Contains(marks, "<"):
		return BigEndian
	}
	return ByteOrder{mixed: marks}
}

// An orderCursor gives the byte order of one field after another.
type orderCursor struct {
	order ByteOrder
	next  int
}

func (c *orderCursor) nextIsBig() bool {
	if c.next >= len(c.order.mixed) {
		return c.order.big
	}
	c.next++
	return c.order.mixed[c.next-1] == '>'
}

// wordSize returns how many bytes a change of byte order reverses at a time.
func (t Type) wordSize() int {
	switch t.Kind() {
	case KindInt, KindUint, KindFloat, KindDateTime, KindTimeDelta:
		return t.d.size
	case KindComplex:
		return t.d.size / 2
	case KindFixedString:
		return 4
	}
	return 1
}

// HasByteOrder reports whether the two byte orders store the type differently.
func (t Type) HasByteOrder() bool {
	for _, f := range t.describe().fields {
		if f.Type.HasByteOrder() {
			return true
		}
	}
	return t.wordSize() > 1
}

// Normalizer returns a function that changes whole stored elements, in place, to the
// form they have in a [Buffer]: it swaps bytes, makes every true bool 1, and sets the
// unused bits of types narrower than a byte. The same function turns a Buffer's
// elements into stored ones. It is nil if there is nothing to do.
func (t Type) Normalizer(o ByteOrder) func(b []byte) {
	return t.normalizer(&orderCursor{order: o})
}

func (t Type) normalizer(orders *orderCursor) func([]byte) {
	switch d := t.describe(); {
	case d.kind == KindStruct:
		return t.structNormalizer(orders)
	case d.kind == KindComplex:
		return d.elem.normalizer(orders)
	case d.kind == KindBool:
		return normalizeBools
	case d.bits > 0 && d.bits < 8:
		return func(b []byte) {
			for i, x := range b {
				b[i] = d.extend(x)
			}
		}
	case t.wordSize() == 1 || !orders.nextIsBig():
		return nil
	}
	size := t.wordSize()
	return func(b []byte) { shuffle.Swap(b, size) }
}

// extend sets the unused bits of an element that is narrower than a byte.
func (d *description) extend(x byte) byte {
	unused := 8 - d.bits
	if d.kind == KindInt {
		return byte(int8(x<<unused) >> unused)
	}
	return x << unused >> unused
}

func (t Type) structNormalizer(orders *orderCursor) func([]byte) {
	type step struct {
		from, to  int
		normalize func([]byte)
	}
	var steps []step
	for _, f := range t.d.fields {
		if normalize := f.Type.normalizer(orders); normalize != nil {
			steps = append(steps, step{f.Offset, f.Offset + f.size(), normalize})
		}
	}
	if steps == nil {
		return nil
	}
	size := t.Size()
	return func(b []byte) {
		for ; len(b) >= size; b = b[size:] {
			for _, s := range steps {
				s.normalize(b[s.from:s.to])
			}
		}
	}
}

func normalizeBools(b []byte) {
	const ones, low = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
	words := unsafecast.Slice[uint64](b)
	for i, w := range words {
		if w&^ones != 0 {
			words[i] = (w&low + low | w) >> 7 & ones
		}
	}
	for i := len(words) * 8; i < len(b); i++ {
		b[i] = min(b[i], 1)
	}
}
