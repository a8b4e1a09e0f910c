package cf

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf/internal/grow"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
)

var errSourceChanged = fmt.Errorf("%w: the source has changed since it was checked", gozarr.ErrConflict)

// A transfer moves the values of one variable, a box at a time. Its boxes have the destination's axes.
type transfer struct {
	*appending
	src  *Variable
	dst  *source
	kind Kind
	// axis is that of the dimension, or -1, and shape is the source's.
	axis  int
	shape []int
	// srcAxes has the source's own axis for each, or -1 where its values are repeated.
	srcAxes []int

	grown  *array.Array // the destination with its new shape
	pieces []piece
}

// A piece is a box of values that has been checked.
type piece struct {
	from, to boxes.Box
	digest   uint64
}

func (t *transfer) bytesIn(shape []int) int {
	return shapes.Mul(shapes.Count(shape), t.dst.elementsPerValue()*shapes.Width(t.dst.encoding.Type))
}

// cut yields the boxes of the source and of an array that pair so many steps from a place in each.
// They follow the array's stored objects, so that each is written once.
func (t *transfer) cut(a *array.Array, from, to, steps int) iter.Seq2[boxes.Box, boxes.Box] {
	picks, srcChunk := make([]array.Pick, len(t.shape)), slices.Repeat([]int{1}, len(t.shape))
	for axis, length := range t.shape {
		picks[axis] = array.Pick{Axis: axis, Rank: 1, Len: length, Step: 1}
		if axis == t.axis {
			picks[axis].Start, picks[axis].Len = to, steps
		}
		if chunks := t.src.array.Chunks(); t.srcAxes[axis] >= 0 && chunks != nil {
			srcChunk[axis] = max(min(chunks[t.srcAxes[axis]], picks[axis].Len), 1)
		}
	}
	// Half the memory is left for chunks in flight. A value is held as read, as converted and as
	// arranged or compared, and the collector needs as much again.
	perValue := 2 * (t.src.elementsPerValue()*shapes.Width(t.src.encoding.Type) + 2*t.bytesIn(nil))
	room := max(t.maxMemory/2/max(perValue, 1), 1)
	selection := boxes.Of(picks, a.Grid(), nil)
	return func(yield func(boxes.Box, boxes.Box) bool) {
		if selection.Whole().Count() == 0 {
			return
		}
		object := selection.ChunkShape()
		size := boxes.Size{Least: boxes.Compromise(object, srcChunk, room), Room: room}
		for axis, length := range object {
			size.Least[axis] = max(size.Least[axis], length)
		}
		for box := range selection.Cut(selection.Whole(), size) {
			if !yield(t.shifted(box, from), t.shifted(box, to)) {
				return
			}
		}
	}
}

func (t *transfer) shifted(box boxes.Box, steps int) boxes.Box {
	if t.axis >= 0 {
		box.Start = slices.Clone(box.Start)
		box.Start[t.axis] += steps
	}
	return boxes.Box{Start: box.Start, Shape: slices.Clone(box.Shape)}
}

// read returns a box of the source, as the destination stores it.
func (t *transfer) read(ctx context.Context, box boxes.Box) (dtype.Buffer, error) {
	indices, picks := t.src.Indices(), t.src.picks()
	for axis, own := range t.srcAxes {
		if own >= 0 {
			indices[own] = picks[own].Slice(box.Start[axis], box.Start[axis]+box.Shape[axis]).Selector()
		}
	}
	stored, err := t.src.array.With(t.budget).ReadBuffer(ctx, indices...)
	if err != nil {
		return stored, err
	}
	converted, err := convert(ctx, t.src.source, t.dst, t.kind, stored, stored.Len()/max(t.src.elementsPerValue(), 1))
	if err != nil {
		return converted, err
	}
	return t.arrange(converted, box.Shape), nil
}

// compare describes the first difference between the source's first steps and the destination's from
// an index on, or returns "". A variable that lacks the dimension is compared whole.
func (t *transfer) compare(ctx context.Context, at, steps int) (string, error) {
	for from, to := range t.cut(t.dst.array, 0, at, steps) {
		given, err := t.read(ctx, from)
		if err != nil {
			return "", t.dst.fail(err)
		}
		region := array.Region(to).Selectors()
		stored, err := t.dst.array.ReadBuffer(ctx, region...)
		if err != nil {
			return "", err
		}
		i := t.firstDifference(ctx, given, stored, to.Count())
		if i >= 0 { // The destination's codecs may be lossy.
			if kept, err := t.throughCodecs(ctx, given, region); err == nil && t.firstDifference(ctx, kept, stored, to.Count()) < 0 {
				continue
			}
			difference := fmt.Sprintf("the source has %s where the destination has %s", t.dst.spell(ctx, given, i), t.dst.spell(ctx, stored, i))
			if len(to.Shape) > 0 {
				difference += fmt.Sprintf(", at index %v", to.Point(i))
			}
			return difference, nil
		}
	}
	return "", nil
}

// firstDifference returns -1 if there is none. All missing values are the same.
func (t *transfer) firstDifference(ctx context.Context, a, b dtype.Buffer, count int) int {
	for start := 0; start < count; start += valuesAtOnce {
		end := min(start+valuesAtOnce, count)
		a, b := t.dst.valuesIn(a, start, end), t.dst.valuesIn(b, start, end)
		if bytes.Equal(a.Bytes, b.Bytes) && slices.Equal(a.Items, b.Items) {
			continue
		}
		x, y := make([]float64, end-start), make([]float64, end-start)
		numbers := t.dst.kind != KindText && decode(ctx, t.dst, x, a) == nil && decode(ctx, t.dst, y, b) == nil
		for i := range x {
			alike := numbers && (math.IsNaN(x[i]) && math.IsNaN(y[i]) || a.Type.Kind() == dtype.KindFloat && x[i] == y[i])
			if !alike && !bytes.Equal(t.dst.bytesOf(a, i), t.dst.bytesOf(b, i)) {
				return start + i
			}
		}
	}
	return -1
}

// throughCodecs returns values as they would be read after being written to a region of the destination.
func (t *transfer) throughCodecs(ctx context.Context, values dtype.Buffer, region []array.Selector) (dtype.Buffer, error) {
	a, err := array.FromMetadata(blobstore.NewMemory(), "", t.dst.array.Metadata(), t.budget)
	if err == nil {
		err = a.WriteBuffer(ctx, values, region...)
	}
	if err != nil {
		return values, err
	}
	return a.ReadBuffer(ctx, region...)
}

// check encodes so many steps from a place in the source, for a place in the destination.
func (t *transfer) check(ctx context.Context, from, to, steps int, advance func(bytes int)) error {
	m, err := grow.WithLength(t.dst.array.Metadata(), t.axis, to+steps)
	if err != nil {
		return err
	}
	if err := codec.CheckEncodable(m.Codecs(), m.Format()); err != nil {
		return err
	}
	// Creating it in memory shows that its codecs' settings may be written.
	if _, err := array.CreateFromMetadata(ctx, blobstore.NewMemory(), "", m); err != nil {
		return err
	}
	if t.grown, err = array.FromMetadata(t.st, t.dst.array.Path(), m, t.budget); err != nil {
		return err
	}
	for from, to := range t.cut(t.grown, from, to, steps) {
		values, err := t.read(ctx, from)
		if err != nil {
			return err
		}
		t.pieces = append(t.pieces, piece{from, to, t.digest(values, to)})
		advance(t.bytesIn(to.Shape))
	}
	return nil
}

func (t *transfer) write(ctx context.Context, guard func(context.Context) error, advance func(bytes int)) error {
	a := t.grown.With(array.WithWriteGuard(guard))
	for _, p := range t.pieces {
		values, err := t.read(ctx, p.from)
		if err != nil {
			return err
		}
		if t.digest(values, p.to) != p.digest {
			return errSourceChanged
		}
		if err := a.WriteBuffer(ctx, values, array.Region(p.to).Selectors()...); err != nil {
			return err
		}
		advance(t.bytesIn(p.to.Shape))
	}
	return nil
}
