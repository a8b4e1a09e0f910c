package conformance

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/dtype"
)

// The suite's model of an array is its raw form: the elements in C order, those of
// fixed size packed little-endian, the others each after a 4-byte length.

// rawOf returns the raw form of a buffer.
func rawOf(b dtype.Buffer) []byte {
	if !b.Type.Variable() {
		return b.Bytes
	}
	var raw []byte
	for _, item := range b.Items {
		raw = append(binary.LittleEndian.AppendUint32(raw, uint32(len(item))), item...)
	}
	return raw
}

// bufferOf returns a flat buffer over elements in raw form.
func bufferOf(t dtype.Type, raw []byte) dtype.Buffer {
	if !t.Variable() {
		return dtype.Buffer{Type: t, Shape: []int{len(raw) / t.Size()}, Bytes: raw}
	}
	items := []string{}
	for len(raw) > 0 {
		end := 4 + binary.LittleEndian.Uint32(raw)
		items, raw = append(items, string(raw[4:end])), raw[end:]
	}
	return dtype.Buffer{Type: t, Shape: []int{len(items)}, Items: items}
}

// gather returns the elements of b at the given flat positions.
func gather(b dtype.Buffer, positions []int) dtype.Buffer {
	picked, size := dtype.Buffer{Type: b.Type, Shape: []int{len(positions)}}, b.Type.Size()
	for _, p := range positions {
		if b.Type.Variable() {
			picked.Items = append(picked.Items, b.Items[p])
		} else {
			picked.Bytes = append(picked.Bytes, b.Bytes[p*size:][:size]...)
		}
	}
	return picked
}

// outer returns the flat positions, within a shape, of every combination of the indices of each axis.
func outer(shape []int, indices [][]int) []int {
	positions := []int{0}
	for axis, along := range indices {
		next := make([]int, 0, len(positions)*len(along))
		for _, p := range positions {
			for _, i := range along {
				next = append(next, p*shape[axis]+i)
			}
		}
		positions = next
	}
	return positions
}

func sequence(from, to, step int) []int {
	var indices []int
	for i := from; i < to; i += step {
		indices = append(indices, i)
	}
	return indices
}

// difference describes how got departs from the wanted shape and raw elements, or returns nil.
func difference(got dtype.Buffer, shape []int, want []byte) error {
	if !slices.Equal(got.Shape, shape) {
		return fmt.Errorf("the shape is %v, want %v", got.Shape, shape)
	}
	return rawDifference(rawOf(got), want)
}

func rawDifference(got, want []byte) error {
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			return fmt.Errorf("from byte %d of %d: got %.16x, want %.16x", i, len(want), got[i:], want[i:])
		}
	}
	if len(got) != len(want) {
		return fmt.Errorf("got %d bytes, want %d", len(got), len(want))
	}
	return nil
}
