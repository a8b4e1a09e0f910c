package cf

import (
	"context"
	"fmt"
	"slices"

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
	if err == nil && coordinate.dst.kind == KindDate && present < steps {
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

// checkOrder refuses new dates that are missing, or that do not go on in the direction of the old.
// If the old are in no order, neither need the new be.
func (p *appendPlan) checkOrder(ctx context.Context, s *source, old, added dtype.Buffer) error {
	dates := make([]Date, p.length+added.Len())
	if err := decode(ctx, s, dates[:p.length], old); err != nil {
		return s.fail(err)
	}
	if err := decode(ctx, s, dates[p.length:], added); err != nil {
		return s.fail(err)
	}
	if slices.Contains(dates[p.length:], Date{}) {
		return fmt.Errorf("%w: the source has a missing date in %q", gozarr.ErrInvalid, s.name)
	}
	direction := 1
	if len(dates) > 1 && p.length != 1 && dates[0].Compare(dates[1]) > 0 {
		direction = -1
	}
	for i := 1; i < len(dates); i++ {
		if dates[i].Compare(dates[i-1]) != -direction {
			continue
		}
		if i < p.length {
			return nil
		}
		return fmt.Errorf("%w: %q would be out of order, with %s after %s; an append can only add to the end", gozarr.ErrInvalid, s.name, dates[i], dates[i-1])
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

// bytesOf returns one of some stored values.
func (s *source) bytesOf(stored dtype.Buffer, i int) []byte {
	if stored.Type.Variable() {
		return []byte(stored.Items[i])
	}
	size := s.elementsPerValue() * stored.Type.Size()
	return stored.Bytes[i*size:][:size]
}

// spell decodes one of some stored values, for an error.
func (s *source) spell(ctx context.Context, stored dtype.Buffer, i int) string {
	text, per := make([]string, 1), s.elementsPerValue()
	if decode(ctx, s, text, stored.Slice(i*per, (i+1)*per)) != nil {
		return stored.At(i * per).String()
	}
	if s.kind == KindText {
		return fmt.Sprintf("%.60q", text[0])
	}
	return text[0]
}
