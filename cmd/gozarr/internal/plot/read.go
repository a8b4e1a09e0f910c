package plot

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// Read reads a selection of an array into a line or a heat map. Axes of length 1 do not count,
// and the values of the mask leave gaps. Progress is told of the bytes of each part that is done.
func Read(ctx context.Context, a *array.Array, sel []array.Selector, mask []dtype.Value, progress func(bytes int64)) (Figure, error) {
	picks, err := a.Resolve(sel...)
	if err != nil {
		return nil, err
	}
	axes, err := plottedAxes(picks)
	if err != nil {
		return nil, err
	}
	switch t := a.Type(); t.Kind() {
	case dtype.KindBool, dtype.KindInt, dtype.KindUint, dtype.KindFloat, dtype.KindDateTime, dtype.KindTimeDelta:
	default:
		return nil, fmt.Errorf("%w: the array holds %s, and not real numbers or times", gozarr.ErrType, t)
	}
	p := painter{figure: newFigure(a, picks, axes)}
	for _, v := range mask {
		p.mask = append(p.mask, v.Bytes())
	}
	// With no axis dropped, a tile has the axes of the array.
	undropped := make([]array.Selector, len(picks))
	for axis, pick := range picks {
		pick.Dropped = false
		undropped[axis] = pick.Selector()
	}
	for tile, err := range inspect.Scan(ctx, a, undropped...) {
		if err == nil {
			err = p.paint(tile, axes)
		}
		if err != nil {
			return nil, err
		}
		progress(int64(shapes.Mul(shapes.Count(tile.Shape), a.Type().Size())))
	}
	return p.figure, nil
}

// plottedAxes returns the one or two axes that are longer than 1, or else the last.
func plottedAxes(picks []array.Pick) ([]int, error) {
	var axes, shape []int
	for axis, pick := range picks {
		if pick.Len > 1 {
			axes = append(axes, axis)
		}
		if !pick.Dropped {
			shape = append(shape, pick.Len)
		}
	}
	switch {
	case slices.Contains(shape, 0):
		return nil, fmt.Errorf("%w: shape %s has nothing to plot", gozarr.ErrInvalid, wording.Shape(shape))
	case len(picks) == 0:
		return nil, fmt.Errorf("%w: an array with no dimensions cannot be plotted", gozarr.ErrInvalid)
	case len(axes) > 2:
		return nil, fmt.Errorf("%w: shape %s has %d dimensions; select one or two, as in --select '%s'",
			gozarr.ErrInvalid, wording.Shape(shape), len(axes), wording.Ints(make([]int, axes[len(axes)-2])))
	case len(axes) == 0:
		return []int{len(picks) - 1}, nil
	}
	return axes, nil
}

func newFigure(a *array.Array, picks []array.Pick, axes []int) Figure {
	names := a.Metadata().DimensionNames()
	labelled := func(axis int) Axis {
		label := fmt.Sprintf("axis %d", axis)
		if names != nil && names[axis] != "" {
			label = render.Escape(names[axis])
		}
		return Axis{Label: label, Len: picks[axis].Len, Index: picks[axis].Index}
	}
	if len(axes) == 2 {
		return NewHeatMap(labelled(axes[0]), labelled(axes[1]))
	}
	return NewLine(labelled(axes[0]))
}

// A painter adds tiles to a figure.
type painter struct {
	figure Figure
	mask   [][]byte
	block  [2048]float64 // small enough for the processor's first cache
}

func (p *painter) paint(tile inspect.Tile, axes []int) error {
	start, shape := make([]int, len(axes)), make([]int, len(axes))
	for i, axis := range axes {
		start[i], shape[i] = tile.Start[axis], tile.Shape[axis]
	}
	last := len(axes) - 1
	position, width := make([]int, len(axes)), shape[last]
	for from := 0; from < tile.Values.Len(); {
		values, err := p.floats(tile.Values.Slice(from, min(from+len(p.block), tile.Values.Len())))
		if err != nil {
			return err
		}
		if tile.Absent {
			p.figure.Fill(start, shape, values[0])
			return nil
		}
		// The figure takes at most one row at a time.
		for len(values) > 0 {
			n := min(width-from%width, len(values))
			position[0] = start[0] + from/width
			position[last] = start[last] + from%width
			p.figure.Add(position, values[:n])
			from, values = from+n, values[n:]
		}
	}
	return nil
}

// floats converts at most a block of values, with NaN for the masked ones.
func (p *painter) floats(values dtype.Buffer) ([]float64, error) {
	floats := p.block[:values.Len()]
	err := dtype.Convert(dtype.Buffer{Type: dtype.Float64, Bytes: unsafecast.Bytes(floats)}, values)
	for _, masked := range p.mask {
		for i := range floats {
			if bytes.Equal(shapes.Element(values, i), masked) {
				floats[i] = math.NaN()
			}
		}
	}
	return floats, err
}

// ValueLabel names an array's values by the attributes of the CF conventions.
func ValueLabel(attributes metadata.Attributes) string {
	var name, units string
	// One that is absent or is no string stays empty.
	_, _ = attributes.Get("long_name", &name), attributes.Get("units", &units)
	_, scaled := attributes.Raw("scale_factor")
	_, shifted := attributes.Raw("add_offset")
	if scaled || shifted {
		units = "packed, as stored"
	}
	if name != "" && units != "" {
		return render.Escape(name + " (" + units + ")")
	}
	return render.Escape(name + units)
}
