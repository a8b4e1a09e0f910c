package cf

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
)

// findPresent returns how many of the source's first steps the destination has already. It refuses
// an overlap with other values.
func (p *appendPlan) findPresent(ctx context.Context, steps int) (int, error) {
	i := slices.IndexFunc(p.growing, func(t *transfer) bool { return t.dst.isDimensionCoordinate() })
	if steps == 0 {
		return 0, nil
	}
	if i < 0 {
		return p.findRepeat(ctx, steps)
	}
	coordinate := p.growing[i]
	old, err := coordinate.dst.wholeStored(ctx)
	if err != nil {
		return 0, err
	}
	labels, err := coordinate.read(ctx, boxes.Box{Start: []int{0}, Shape: []int{steps}})
	if err != nil {
		return 0, coordinate.dst.fail(err)
	}
	at, present, err := p.locate(ctx, coordinate.dst, old, labels, steps)
	isTime := coordinate.dst.kind == KindDate || coordinate.dst.kind == KindNumber && (coordinate.dst.axis == AxisTime || strings.EqualFold(p.dimension, "time"))
	if err == nil && isTime && present < steps {
		err = p.checkOrder(ctx, coordinate.dst, old, labels.Slice(present, steps))
	}
	if err != nil || present == 0 {
		return 0, err
	}
	difference, err := p.compareSteps(ctx, at, present)
	if difference != "" {
		err = fmt.Errorf("%w: %q overlaps the destination from %s on, with other values: %s", gozarr.ErrInvalid, p.dimension, coordinate.dst.spell(ctx, labels, 0), difference)
	}
	return present, err
}

// locate finds the source's labels among the destination's. Those that are there must be its first,
// and lie side by side there, starting at an index that is returned with their number.
func (p *appendPlan) locate(ctx context.Context, s *source, old, labels dtype.Buffer, steps int) (at, present int, _ error) {
	stepOf := make(map[string]int, steps)
	for step := range steps {
		label := string(s.bytesOf(labels, step))
		if _, twice := stepOf[label]; twice {
			return 0, 0, fmt.Errorf("%w: the source has %s twice in %q", gozarr.ErrInvalid, s.spell(ctx, labels, step), s.name)
		}
		stepOf[label] = step
	}
	indexOf := slices.Repeat([]int{-1}, steps)
	for index := range p.length {
		if step, found := stepOf[string(s.bytesOf(old, index))]; found {
			indexOf[step] = index
		}
	}
	at = indexOf[0]
	for at >= 0 && present < steps && indexOf[present] == at+present {
		present++
	}
	if stray := slices.IndexFunc(indexOf[present:], func(index int) bool { return index >= 0 }); stray >= 0 {
		return 0, 0, fmt.Errorf("%w: %q overlaps the destination at %s, but the values before that differ", gozarr.ErrInvalid, s.name, s.spell(ctx, labels, present+stray))
	}
	return at, present, nil
}

// checkOrder refuses new times that are missing, or that do not go on in the direction of the old.
// If the old are in no order, neither need the new be.
func (p *appendPlan) checkOrder(ctx context.Context, s *source, old, added dtype.Buffer) (err error) {
	all := flatBuffer(old.Type, slices.Concat(old.Bytes, added.Bytes))
	keys := make([]key, all.Len())
	if s.kind == KindDate {
		err = decodeThrough(ctx, s, keys, all, func(d Date) (key, error) { return dateKey(d), nil })
	} else {
		err = decodeThrough(ctx, s, keys, all, func(x float64) (key, error) { return key{high: x}, nil })
	}
	if err != nil {
		return s.fail(err)
	}
	if slices.ContainsFunc(keys[p.length:], key.isMissing) {
		return fmt.Errorf("%w: the source has a missing time in %q", gozarr.ErrInvalid, s.name)
	}
	backwards := -1
	if len(keys) > 1 && p.length != 1 && keys[0].compare(keys[1]) > 0 {
		backwards = 1
	}
	for i := 1; i < len(keys); i++ {
		if keys[i].compare(keys[i-1]) != backwards {
			continue
		}
		if i < p.length {
			return nil
		}
		return fmt.Errorf("%w: %q would be out of order, with %s after %s; an append can only add to the end", gozarr.ErrInvalid, s.name, s.spell(ctx, all, i), s.spell(ctx, all, i-1))
	}
	return nil
}

// findRepeat is findPresent along a dimension that has no coordinate. Only the values can show that
// an append has been done before.
func (p *appendPlan) findRepeat(ctx context.Context, steps int) (int, error) {
	at := p.length - steps
	if p.begun != nil {
		at = p.begun.length
	}
	if at < 0 || at+steps > p.length {
		return 0, nil
	}
	if difference, err := p.compareSteps(ctx, at, steps); difference != "" || err != nil {
		return 0, err
	}
	if p.begun == nil {
		p.warn(gozarr.WarnLeftOut, p.path, "%q has no coordinate, and the dataset ends in the source's values, so they count as appended already", p.dimension)
	}
	return steps, nil
}

// compareSteps describes a difference between the source's first steps and the destination's from
// an index on, or returns "".
func (p *appendPlan) compareSteps(ctx context.Context, at, steps int) (string, error) {
	for _, t := range p.growing {
		if difference, err := t.compare(ctx, at, steps); err != nil {
			return "", err
		} else if difference != "" {
			return fmt.Sprintf("in %q, %s", t.dst.name, difference), nil
		}
	}
	return "", nil
}

// compareProjections only warns, since one projection has many spellings.
func (p *appendPlan) compareProjections(src, dst *source) {
	for _, key := range dst.attrs.Keys() {
		ours, _ := dst.attrs.Raw(key)
		theirs, ok := src.attrs.Raw(key)
		if ok && !slices.Contains(encodedAttributes, key) && key != attrCoordinates && !sameAttribute(ours, theirs) {
			p.warn(gozarr.WarnMeaningChanged, dst.array.Path(), "the grid mapping's %q differs in the source, whose values now have the destination's projection", key)
		}
	}
}

// sameAttribute compares two values by meaning, so that 6371 is 6371.0.
func sameAttribute(a, b json.RawMessage) bool {
	var x, y any
	return bytes.Equal(a, b) || json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// bytesOf returns one of some stored values.
func (s *source) bytesOf(stored dtype.Buffer, i int) []byte {
	if stored.Type.Variable() {
		return []byte(stored.Items[i])
	}
	size := s.elementsPerValue() * stored.Type.Size()
	return stored.Bytes[i*size:][:size]
}
