package flat

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
)

// EncodeFlex returns the FlexBuffer of a value that a JSON decoder gave, with its numbers as
// [json.Number]. Every number and offset takes eight bytes, which compression makes up for.
func EncodeFlex(value any) ([]byte, error) {
	var w flexWriter
	root := w.value(value, 0)
	w.align()
	w.slot(root)
	return append(w.data, root.packedType(), 8), w.err
}

type flexWriter struct {
	data []byte
	err  error
}

// A flexSlot is what a parent holds of a value: the value itself, or its position.
type flexSlot struct {
	kind     byte
	bits     uint64
	indirect bool
}

func (s flexSlot) packedType() byte { return s.kind<<2 | 3 }

func (w *flexWriter) value(value any, depth int) flexSlot {
	if depth > maxFlexDepth {
		w.err = fmt.Errorf("%w: it is nested more than %d deep", gozarr.ErrTooLarge, maxFlexDepth)
		return flexSlot{}
	}
	switch v := value.(type) {
	case bool:
		return flexSlot{kind: flexBool, bits: Bool(v).number}
	case json.Number:
		return w.number(v)
	case string:
		return w.text(flexString, w.start(len(v)), v)
	case []any:
		items := make([]flexSlot, len(v))
		for i, item := range v {
			items[i] = w.value(item, depth+1)
		}
		return w.items(flexVector, items)
	case map[string]any:
		return w.object(v, depth)
	}
	return flexSlot{kind: flexNull}
}

func (w *flexWriter) number(n json.Number) flexSlot {
	if i, err := n.Int64(); err == nil {
		return flexSlot{kind: flexInt, bits: uint64(i)}
	}
	if u, err := strconv.ParseUint(n.String(), 10, 64); err == nil {
		return flexSlot{kind: flexUint, bits: u}
	}
	f, err := n.Float64()
	if err != nil || !strings.ContainsAny(n.String(), ".eE") && strconv.FormatFloat(f, 'f', -1, 64) != n.String() {
		w.err = fmt.Errorf("%w: the number %.40s does not fit in 64 bits", gozarr.ErrInvalid, n)
	}
	return flexSlot{kind: flexFloat, bits: math.Float64bits(f)}
}

func (w *flexWriter) object(members map[string]any, depth int) flexSlot {
	var keys, values []flexSlot
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if strings.ContainsRune(name, 0) {
			w.err = fmt.Errorf("%w: the name %q has a zero byte", gozarr.ErrInvalid, name)
		}
		keys = append(keys, w.text(flexKey, uint64(len(w.data)), name))
		values = append(values, w.value(members[name], depth+1))
	}
	names := flexSlot{bits: w.start(len(keys)), indirect: true}
	for _, key := range keys {
		w.slot(key)
	}
	w.slot(names)
	w.slot(flexSlot{bits: 8})
	return w.items(flexMap, values)
}

func (w *flexWriter) text(kind byte, at uint64, text string) flexSlot {
	w.data = append(append(w.data, text...), 0)
	return flexSlot{kind: kind, bits: at, indirect: true}
}

func (w *flexWriter) items(kind byte, items []flexSlot) flexSlot {
	at := w.start(len(items))
	for _, item := range items {
		w.slot(item)
	}
	for _, item := range items {
		w.data = append(w.data, item.packedType())
	}
	return flexSlot{kind: kind, bits: at, indirect: true}
}

// start writes the length of a string or a vector, and returns where its content goes.
func (w *flexWriter) start(length int) uint64 {
	w.align()
	w.slot(flexSlot{bits: uint64(length)})
	return uint64(len(w.data))
}

func (w *flexWriter) align() { w.data = append(w.data, make([]byte, -len(w.data)&7)...) }

func (w *flexWriter) slot(s flexSlot) {
	if s.indirect {
		s.bits = uint64(len(w.data)) - s.bits
	}
	w.data = le.AppendUint64(w.data, s.bits)
}
