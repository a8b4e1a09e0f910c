package strided

import (
	"encoding/binary"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

var le = binary.LittleEndian

// A columnMover moves four columns, which are whole 64-bit words, to or from the start of
// rows that are width elements long.
type columnMover func(rows []byte, width int, a, b, c, d []byte)

// copyColumns is the plain Go transposition, for contiguous columns of at least one word.
// It moves them four at a time, and returns how many it moved.
func (t *tile) copyColumns(chunk []byte) int {
	var move, gather columnMover
	switch t.size {
	case 1:
		move, gather = scatterBytes, gatherBytes
	case 2:
		move, gather = scatterElements[uint16], gatherElements[uint16]
	case 4:
		move, gather = scatterElements[uint32], gatherElements[uint32]
	case 8:
		move, gather = scatterElements[uint64], gatherElements[uint64]
	default:
		return 0
	}
	if t.gather {
		move = gather
	}
	moveRows := func(row, length int) {
		rows, top := t.bytes[row*t.width*t.size:], chunk[row*t.size:]
		column := func(i int) []byte { return top[t.columns[i]:][:length] }
		for first := 0; first+4 <= t.width; first += 4 {
			move(rows[first*t.size:], t.width, column(first), column(first+1), column(first+2), column(first+3))
		}
	}
	moveRows(0, t.height*t.size&^7)
	if t.height*t.size%8 != 0 { // The last word overlaps the one before.
		moveRows(t.height-8/t.size, 8)
	}
	return t.width &^ 3
}

func typed[T any](a, b, c, d []byte) (_, _, _, _ []T) {
	return unsafecast.Slice[T](a), unsafecast.Slice[T](b), unsafecast.Slice[T](c), unsafecast.Slice[T](d)
}

func scatterElements[T any](rows []byte, width int, first, second, third, fourth []byte) {
	a, b, c, d := typed[T](first, second, third, fourth)
	b, c, d = b[:len(a)], c[:len(a)], d[:len(a)]
	elements := unsafecast.Slice[T](rows)
	for i, at := 0, 0; i < len(a); i, at = i+1, at+width {
		row := elements[at : at+4 : at+4]
		row[0], row[1], row[2], row[3] = a[i], b[i], c[i], d[i]
	}
}

func gatherElements[T any](rows []byte, width int, first, second, third, fourth []byte) {
	a, b, c, d := typed[T](first, second, third, fourth)
	b, c, d = b[:len(a)], c[:len(a)], d[:len(a)]
	elements := unsafecast.Slice[T](rows)
	for i, at := 0, 0; i < len(a); i, at = i+1, at+width {
		row := elements[at : at+4 : at+4]
		a[i], b[i], c[i], d[i] = row[0], row[1], row[2], row[3]
	}
}

// The masks select the low half of each 16 and 32 bits.
const low8, low16 = 0x00FF00FF00FF00FF, 0x0000FFFF0000FFFF

// exchange transposes 2x2 squares: it swaps the low halves in b with the high halves in a.
func exchange(a, b, low uint64, bits uint) (uint64, uint64) {
	t := (a>>bits ^ b) & low
	return a ^ t<<bits, b ^ t
}

// scatterBytes takes a word of each column. Two rounds of exchanges leave in each word
// one row, and the row that is four below it.
func scatterBytes(rows []byte, width int, first, second, third, fourth []byte) {
	a, b, c, d := typed[uint64](first, second, third, fourth)
	b, c, d = b[:len(a)], c[:len(a)], d[:len(a)]
	at := 0
	put := func(w uint64) {
		below := at + 4*width
		le.PutUint32(rows[at:at+4:at+4], uint32(w))
		le.PutUint32(rows[below:below+4:below+4], uint32(w>>32))
		at += width
	}
	for i := range a {
		w, x := exchange(a[i], b[i], low8, 8)
		y, z := exchange(c[i], d[i], low8, 8)
		w, y = exchange(w, y, low16, 16)
		x, z = exchange(x, z, low16, 16)
		put(w)
		put(x)
		put(y)
		put(z)
		at += 4 * width
	}
}

// gatherBytes reverses [scatterBytes].
func gatherBytes(rows []byte, width int, first, second, third, fourth []byte) {
	a, b, c, d := typed[uint64](first, second, third, fourth)
	b, c, d = b[:len(a)], c[:len(a)], d[:len(a)]
	at := 0
	next := func() uint64 {
		above, below := at, at+4*width
		at += width
		return uint64(le.Uint32(rows[above:above+4:above+4])) | uint64(le.Uint32(rows[below:below+4:below+4]))<<32
	}
	for i := range a {
		w, x := exchange(next(), next(), low8, 8)
		y, z := exchange(next(), next(), low8, 8)
		a[i], c[i] = exchange(w, y, low16, 16)
		b[i], d[i] = exchange(x, z, low16, 16)
		at += 4 * width
	}
}
