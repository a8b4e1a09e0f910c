package dataset

import (
	"fmt"
	"slices"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/sysmem"
)

// Row is a row without a struct: one sample for each column, by name. [SampleOf] and
// [As] convert samples from and to Go values.
type Row map[string]dtype.Buffer

// Batch is a batch without a struct.
type Batch struct {
	Size    int
	Columns map[string]Stack
}

// Stack is one column of a batch, untyped.
type Stack struct {
	// Values has the rows as its first axis if the samples share one shape. If they are
	// ragged it has a single axis, and holds their elements end to end.
	Values dtype.Buffer
	// Offsets and Shapes are nil unless the samples are ragged. Sample i is then the
	// elements from Offsets[i] up to Offsets[i+1], and has the shape Shapes[i].
	Offsets []int
	Shapes  [][]int
}

// Padded is a ragged column of a batch, with each sample at the start of its row and
// zeros after it, along every axis.
type Padded[T any] struct {
	array.Block[T]
	Lengths []int // of each sample along its first axis
	Shapes  [][]int
}

// Packed is a ragged column of a batch, with the samples end to end.
type Packed[T any] struct {
	Data    []T
	Offsets []int // where each sample starts in Data, and then len(Data)
	Shapes  [][]int
}

// Row returns the elements of sample i, as a part of Data.
func (p Packed[T]) Row(i int) []T { return p.Data[p.Offsets[i]:p.Offsets[i+1]:p.Offsets[i+1]] }

// Len returns the number of samples.
func (s Stack) Len() int {
	if s.ragged() || len(s.Values.Shape) == 0 {
		return len(s.Shapes)
	}
	return s.Values.Shape[0]
}

// Sample returns sample i, whose elements are a part of Values.
func (s Stack) Sample(i int) dtype.Buffer {
	from, to := s.bounds(i)
	return elementsOf(s.Values, from, to, slices.Clone(s.shape(i)))
}

// Pad returns the samples with the rows as the first axis, each padded with zeros to the
// greatest length along every axis. If they are not ragged, that is Values itself.
func (s Stack) Pad() (dtype.Buffer, error) {
	if !s.ragged() || s.Len() == 0 {
		return s.Values, nil
	}
	longest := slices.Clone(s.Shapes[0])
	for _, shape := range s.Shapes {
		for axis, length := range shape {
			longest[axis] = max(longest[axis], length)
		}
	}
	padded, err := allocate(s.Values.Type, withFirst(s.Len(), longest))
	if err != nil {
		return padded, fmt.Errorf("pad: %w", err)
	}
	strides := shapes.Strides(padded.Shape)
	for i, shape := range s.Shapes {
		// Past the last axis that is padded, a sample's elements stay together.
		outer := len(shape)
		for outer > 0 && shape[outer-1] == longest[outer-1] {
			outer--
		}
		outer = max(outer-1, 0)
		run, index := shapes.Count(shape[outer:]), make([]int, outer)
		for from := s.Offsets[i]; from < s.Offsets[i+1]; from += run {
			to := i * strides[0]
			for axis, at := range index {
				to += at * strides[axis+1]
			}
			copyElements(padded, to, s.Values, from, run)
			shapes.Next(index, shape[:outer])
		}
	}
	return padded, nil
}

func (s Stack) ragged() bool { return s.Offsets != nil }

func (s Stack) shape(i int) []int {
	if s.ragged() {
		return s.Shapes[i]
	}
	return s.Values.Shape[1:]
}

func (s Stack) bounds(i int) (from, to int) {
	if s.ragged() {
		return s.Offsets[i], s.Offsets[i+1]
	}
	width := shapes.Count(s.shape(i))
	return i * width, (i + 1) * width
}

// packed returns the same samples in the ragged form.
func (s Stack) packed() Stack {
	if s.ragged() {
		return s
	}
	p := Stack{Offsets: make([]int, s.Len()+1), Shapes: make([][]int, s.Len())}
	for i := range p.Shapes {
		p.Shapes[i] = slices.Clone(s.shape(i))
		_, p.Offsets[i+1] = s.bounds(i)
	}
	p.Values = s.Values
	p.Values.Shape = []int{p.Offsets[s.Len()]}
	return p
}

// newRaggedStack allocates room for samples of the given shapes.
func newRaggedStack(t dtype.Type, sampleShapes [][]int) (s Stack, err error) {
	s = Stack{Shapes: sampleShapes, Offsets: make([]int, len(sampleShapes)+1)}
	for i, shape := range sampleShapes {
		s.Offsets[i+1] = shapes.Add(s.Offsets[i], shapes.Count(shape))
	}
	s.Values, err = allocate(t, []int{s.Offsets[len(sampleShapes)]})
	return s, err
}

// stackOf copies at least one sample, all of one type and rank, into a stack. It is
// ragged if that is asked for, or if the shapes differ.
func stackOf(samples []dtype.Buffer, ragged bool) (Stack, error) {
	first := samples[0]
	sampleShapes := make([][]int, len(samples))
	for i, sample := range samples {
		if sample.Type != first.Type || len(sample.Shape) != len(first.Shape) {
			return Stack{}, fmt.Errorf("%w: row %d is %s, and row 0 is %s", gozarr.ErrType, i, describe(sample.Type, sample.Shape), describe(first.Type, first.Shape))
		}
		if err := checkFilled(sample); err != nil {
			return Stack{}, fmt.Errorf("row %d: %w", i, err)
		}
		sampleShapes[i] = sample.Shape
		ragged = ragged || !slices.Equal(sample.Shape, first.Shape)
	}
	s, err := newRaggedStack(first.Type, sampleShapes)
	if err != nil {
		return s, err
	}
	for i, sample := range samples {
		copyElements(s.Values, s.Offsets[i], sample, 0, s.Offsets[i+1]-s.Offsets[i])
	}
	if !ragged {
		s.Values.Shape, s.Offsets, s.Shapes = withFirst(len(samples), first.Shape), nil, nil
	}
	return s, nil
}

// memoryLimit is looked up once, and only when a large buffer is first needed.
var memoryLimit = sync.OnceValue(sysmem.Limit)

// allocate returns a zeroed buffer, of a shape that may come from stored data.
func allocate(t dtype.Type, shape []int) (dtype.Buffer, error) {
	if size := shapes.Mul(shapes.Count(shape), shapes.Width(t)); size > 64<<20 && size > memoryLimit() {
		return dtype.Buffer{}, fmt.Errorf("%w: %s needs %d bytes, and the limit is the %d that the process may use",
			gozarr.ErrTooLarge, describe(t, shape), size, memoryLimit())
	}
	return dtype.NewBuffer(t, shape), nil
}

// checkFilled reports a buffer whose elements are not as many as its shape says.
func checkFilled(b dtype.Buffer) error {
	if b.Type == (dtype.Type{}) || slices.ContainsFunc(b.Shape, func(length int) bool { return length < 0 }) {
		return fmt.Errorf("%w: a sample needs a data type, and a shape without negative lengths", gozarr.ErrType)
	}
	want := shapes.Count(b.Shape)
	if b.Type.Variable() && len(b.Items) != want {
		return fmt.Errorf("%w: a sample of %s has %d elements", gozarr.ErrType, describe(b.Type, b.Shape), len(b.Items))
	}
	if !b.Type.Variable() && len(b.Bytes) != shapes.Mul(want, b.Type.Size()) {
		return fmt.Errorf("%w: a sample of %s has %d bytes", gozarr.ErrType, describe(b.Type, b.Shape), len(b.Bytes))
	}
	return nil
}

// elementsOf returns the elements [from, to) of b under another shape. Appending to them
// cannot reach their neighbours.
func elementsOf(b dtype.Buffer, from, to int, shape []int) dtype.Buffer {
	if b.Type.Variable() {
		return dtype.Buffer{Type: b.Type, Shape: shape, Items: b.Items[from:to:to]}
	}
	size := b.Type.Size()
	return dtype.Buffer{Type: b.Type, Shape: shape, Bytes: b.Bytes[from*size : to*size : to*size]}
}

func copyElements(dst dtype.Buffer, to int, src dtype.Buffer, from, n int) {
	if dst.Type.Variable() {
		copy(dst.Items[to:to+n], src.Items[from:from+n])
		return
	}
	size := dst.Type.Size()
	copy(dst.Bytes[to*size:(to+n)*size], src.Bytes[from*size:(from+n)*size])
}
