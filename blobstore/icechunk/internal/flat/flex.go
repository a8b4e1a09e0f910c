package flat

import (
	"bytes"
	"fmt"
	"math"

	"github.com/gozarr/gozarr/internal/jsondoc"
)

// The types of a FlexBuffers value.
const (
	flexNull = iota
	flexInt
	flexUint
	flexFloat
	flexKey
	flexString
	flexIndirectInt
	flexIndirectUint
	flexIndirectFloat
	flexMap
	flexVector
	flexInts    // then the vectors of uints, floats and keys
	flexStrings = 15
	flexIntPair = 16 // then the pairs of uints and floats, and the same for triples and fours
	flexBlob    = 25
	flexBool    = 26
	flexBools   = 36
)

// maxFlexDepth is the most that JSON may nest for Icechunk, with room to spare.
const maxFlexDepth = 256

// FlexToJSON converts a FlexBuffers value. A blob becomes a list of numbers, and a float that is not
// finite becomes null.
func FlexToJSON(data []byte) ([]byte, error) {
	f := &flexReader{Reader: NewReader(data)}
	// The buffer ends with the root, its type and its width.
	end := int64(len(data)) - 2
	if tail := f.span(end, 2); tail != nil {
		width := int64(tail[1])
		f.value(end-width, width, tail[0], 0)
	}
	if f.err != nil {
		return nil, f.err
	}
	return f.json, nil
}

type flexReader struct {
	*Reader
	json []byte
}

func (f *flexReader) emit(text ...byte) {
	f.json = append(f.json, text...)
	if int64(len(f.json)) > f.budget {
		f.Fail("too many offsets lead to the same value")
	}
}

func (f *flexReader) number(at, width int64) uint64 {
	if width != 1 && width != 2 && width != 4 && width != 8 {
		f.Fail("a value is %d bytes wide", width)
	}
	return unsigned(f.span(at, width))
}

// size reads a length or an offset, which cannot exceed the buffer's length.
func (f *flexReader) size(at, width int64) int64 {
	n := f.number(at, width)
	if n > uint64(len(f.data)) {
		f.Fail("an offset leads outside the value")
		return 0
	}
	return int64(n)
}

// value converts the value in a slot. Its packed type also gives the width of what the slot
// points to, if it holds an offset.
func (f *flexReader) value(slot, slotWidth int64, packed byte, depth int) {
	kind, width := packed>>2, int64(1)<<(packed&3)
	if depth > maxFlexDepth {
		f.Fail("a value is nested more than %d deep", maxFlexDepth)
	}
	if kind <= flexFloat || kind == flexBool {
		f.scalar(kind, f.number(slot, slotWidth), slotWidth)
		return
	}
	at := slot - f.size(slot, slotWidth)
	if f.err != nil {
		return
	}
	length := func() int64 { return f.size(at-width, width) }
	// typed converts a vector whose elements are all of one type.
	typed := func(n int64, element byte) {
		f.list('[', ']', n, func(i int64) { f.value(at+i*width, width, element<<2, depth+1) })
	}
	// mixed converts an element of a vector that is followed by a type for each.
	mixed := func(i int64) { f.value(at+i*width, width, byte(f.number(at+length()*width+i, 1)), depth+1) }
	switch {
	case kind == flexKey:
		f.key(at)
	case kind == flexString:
		f.emit(jsondoc.Text(string(f.span(at, length())))...)
	case kind <= flexIndirectFloat:
		f.scalar(kind-flexIndirectInt+flexInt, f.number(at, width), width)
	case kind == flexMap:
		keys, keyWidth := at-3*width-f.size(at-3*width, width), f.size(at-2*width, width)
		f.list('{', '}', length(), func(i int64) {
			f.value(keys+i*keyWidth, keyWidth, flexKey<<2, depth+1)
			f.emit(':')
			mixed(i)
		})
	case kind == flexVector:
		f.list('[', ']', length(), mixed)
	case kind <= flexStrings: // The width of these strings' lengths is not stored, so they are read as keys.
		typed(length(), min(kind-flexInts+flexInt, flexKey))
	case kind < flexBlob:
		typed(2+int64(kind-flexIntPair)/3, flexInt+(kind-flexIntPair)%3)
	case kind == flexBlob:
		f.list('[', ']', length(), func(i int64) { f.scalar(flexUint, f.number(at+i, 1), 1) })
	case kind == flexBools:
		typed(length(), flexBool)
	default:
		f.Fail("a value is of type %d", kind)
	}
}

func (f *flexReader) list(open, end byte, n int64, element func(i int64)) {
	f.emit(open)
	for i := int64(0); i < n && f.err == nil; i++ {
		if i > 0 {
			f.emit(',')
		}
		element(i)
	}
	f.emit(end)
}

func (f *flexReader) key(at int64) {
	key, _, ended := bytes.Cut(f.span(at, int64(len(f.data))-at), []byte{0})
	if !ended {
		f.Fail("a key has no end")
	}
	f.emit(jsondoc.Text(string(key))...)
}

func (f *flexReader) scalar(kind byte, bits uint64, width int64) {
	if f.err != nil {
		return
	}
	text := "null"
	switch kind {
	case flexBool:
		text = fmt.Sprint(bits != 0)
	case flexUint:
		text = fmt.Sprint(bits)
	case flexInt:
		unused := 64 - 8*width
		text = fmt.Sprint(int64(bits) << unused >> unused)
	case flexFloat:
		x := math.Float64frombits(bits)
		if width == 4 {
			x = float64(math.Float32frombits(uint32(bits)))
		} else if width != 8 {
			f.Fail("a float is %d bytes wide", width)
		}
		if !math.IsNaN(x) && !math.IsInf(x, 0) {
			text = fmt.Sprint(x)
		}
	}
	f.emit([]byte(text)...)
}
