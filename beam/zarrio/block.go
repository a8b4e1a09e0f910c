// Package zarrio reads, writes and rechunks Zarr arrays in Apache Beam pipelines.
//
// [Read] gives an array as a collection of [Block]s, [Write] makes a new array of one, and
// [Copy] runs a plan of package rechunk. Each checks its arguments and its stores while the
// pipeline is being built, so a mistake fails on the launcher.
//
// A store is named by a URL that package blobstore opens, and that points straight at the
// node. The URL travels in the pipeline, so one that holds a secret is refused: every worker
// opens it with its own credentials. The program must import the packages of its clouds.
package zarrio

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
)

var blockType = reflect.TypeFor[Block]()

func init() {
	beam.RegisterType(blockType)
	beam.RegisterCoder(blockType, encodeBlock, decodeBlock)
}

// A Block is the values in a region of an array. Like every element of a collection, it must
// not be changed once it is emitted or received.
type Block struct {
	region array.Region
	values dtype.Buffer
}

// NewBlock returns a block of values, in C order, of the data type that is natural to T. It
// may keep the slice.
func NewBlock[T any](region array.Region, values []T) (Block, error) {
	t, err := dtype.Of[T]()
	if err != nil {
		return Block{}, err
	}
	binding, err := dtype.Bind[T](t)
	if err != nil {
		return Block{}, err
	}
	buffer, shared := binding.View(values)
	if !shared {
		buffer = dtype.NewBuffer(t, []int{len(values)})
		if err := binding.Encode(buffer, values); err != nil {
			return Block{}, err
		}
	}
	return NewBufferBlock(region, buffer)
}

// NewBufferBlock is [NewBlock] for any data type. The buffer's Shape is ignored.
func NewBufferBlock(region array.Region, values dtype.Buffer) (Block, error) {
	negative := func(n int) bool { return n < 0 }
	if len(region.Start) != len(region.Shape) || slices.ContainsFunc(region.Start, negative) || slices.ContainsFunc(region.Shape, negative) {
		return Block{}, fmt.Errorf("%w: a region of shape %v at %v", gozarr.ErrInvalid, region.Shape, region.Start)
	}
	if !values.Type.Known() {
		return Block{}, fmt.Errorf("%w: a block needs a known data type", gozarr.ErrInvalid)
	}
	if values.Len() != elementCount(region.Shape) {
		return Block{}, fmt.Errorf("%w: %d values for a region of shape %v", gozarr.ErrBounds, values.Len(), region.Shape)
	}
	b := Block{array.Region{Start: slices.Clone(region.Start), Shape: slices.Clone(region.Shape)}, values}
	b.values.Shape = b.region.Shape
	return b, nil
}

func (b Block) isZero() bool { return b.values.Type == dtype.Type{} }

// Region returns where the block lies in its array.
func (b Block) Region() array.Region {
	return array.Region{Start: slices.Clone(b.region.Start), Shape: slices.Clone(b.region.Shape)}
}

// Buffer returns the block's values, which are read-only.
func (b Block) Buffer() dtype.Buffer { return b.values }

// Values returns a copy of a block's values, in C order. T must fit their data type.
func Values[T any](b Block) ([]T, error) {
	binding, err := dtype.Bind[T](b.values.Type)
	if err != nil {
		return nil, err
	}
	values := make([]T, b.values.Len())
	return values, binding.Decode(values, b.values)
}

// A block is coded as a line of JSON and then its elements, each of a variable length
// after that length.
type blockHeader struct {
	Start, Shape []int
	Type         typeJSON
}

// typeJSON spells a data type in the first of the ways that can express it.
type typeJSON struct {
	V3    json.RawMessage `json:",omitempty"`
	NumPy json.RawMessage `json:",omitempty"`
	Elem  *typeJSON       `json:",omitempty"`
}

func spellType(t dtype.Type) (spelt typeJSON, err error) {
	if t.Variable() && t != dtype.String && t != dtype.Bytes {
		elem, err := spellType(t.Elem())
		return typeJSON{Elem: &elem}, err
	}
	if spelt.V3, err = t.V3(); err != nil {
		spelt.NumPy, err = t.NumPy(dtype.LittleEndian)
	}
	return spelt, err
}

func (j typeJSON) parse() (t dtype.Type, err error) {
	switch {
	case j.Elem != nil:
		t, err = j.Elem.parse()
		return dtype.VarArray(t), err
	case j.V3 != nil:
		return dtype.ParseV3(j.V3)
	}
	t, _, err = dtype.ParseNumPy(j.NumPy)
	return t, err
}

func encodeBlock(b Block) ([]byte, error) {
	if b.isZero() {
		return nil, nil
	}
	t, err := spellType(b.values.Type)
	if err != nil {
		return nil, err
	}
	header, err := json.Marshal(blockHeader{b.region.Start, b.region.Shape, t})
	data := slices.Concat(header, []byte{'\n'}, b.values.Bytes)
	for _, item := range b.values.Items {
		data = append(binary.AppendUvarint(data, uint64(len(item))), item...)
	}
	return data, err
}

func decodeBlock(data []byte) (Block, error) {
	if len(data) == 0 {
		return Block{}, nil
	}
	line, data, _ := bytes.Cut(data, []byte{'\n'})
	var header blockHeader
	if err := json.Unmarshal(line, &header); err != nil {
		return Block{}, fmt.Errorf("%w: block: %w", gozarr.ErrCorrupt, err)
	}
	t, err := header.Type.parse()
	if err != nil {
		return Block{}, err
	}
	values := dtype.Buffer{Type: t}
	if !t.Variable() {
		values.Bytes = bytes.Clone(data) // which also aligns them
	}
	for t.Variable() && len(data) > 0 {
		length, n := binary.Uvarint(data)
		if n <= 0 || length > uint64(len(data)-n) {
			return Block{}, fmt.Errorf("%w: a block's element is cut short", gozarr.ErrCorrupt)
		}
		values.Items, data = append(values.Items, string(data[n:][:length])), data[n:][length:]
	}
	return NewBufferBlock(array.Region{Start: header.Start, Shape: header.Shape}, values)
}
