package plot

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/internal/wording"
)

// Options say how [Read] treats the stored values.
type Options struct {
	// Decode draws physical values. Without it they stay as stored, and those of Mask leave gaps.
	Decode bool
	Mask   []dtype.Value
	// Progress is told of the bytes of each part that is done.
	Progress func(bytes int64)
	// Unused is told of a coordinate that could not be read. The picture does without it.
	Unused func(coordinate string, err error)
}

// Read reads a variable into a line or a heat map. Axes of length 1 do not count. The style labels
// the values, and has a title if the variable has coordinates.
func Read(ctx context.Context, v *cf.Variable, opts Options) (Figure, Style, error) {
	a := v.Array()
	picks, err := a.Resolve(v.Indices()...)
	if err != nil {
		return nil, Style{}, err
	}
	plotted, err := plottedAxes(v, picks)
	if err != nil {
		return nil, Style{}, err
	}
	switch t := a.Type(); t.Kind() {
	case dtype.KindBool, dtype.KindInt, dtype.KindUint, dtype.KindFloat, dtype.KindDateTime, dtype.KindTimeDelta:
	default:
		return nil, Style{}, fmt.Errorf("%w: the array holds %s, and not real numbers or times", gozarr.ErrType, t)
	}
	values := storedMeasure(v, opts.Mask)
	if opts.Decode {
		if values, err = measureOf(ctx, v, dtype.NewBuffer(a.Type(), []int{0})); err != nil {
			return nil, Style{}, err
		}
	}
	l := labeller{v: v, picks: picks, plotted: plotted, unused: opts.Unused}
	axes, style := l.axes(ctx), l.style(ctx, values)
	p := painter{decode: values.decode}
	if len(axes) == 2 {
		p.figure = NewHeatMap(axes[0], axes[1])
	} else {
		p.figure = NewLine(axes[0])
	}
	// With no axis dropped, a tile has the axes of the array.
	undropped := make([]array.Selector, len(picks))
	for axis, pick := range picks {
		pick.Dropped = false
		undropped[axis] = pick.Selector()
	}
	for tile, err := range inspect.Scan(ctx, a, undropped...) {
		if err == nil {
			err = p.paint(tile, plotted)
		}
		if err != nil {
			return nil, Style{}, err
		}
		opts.Progress(int64(shapes.Mul(shapes.Count(tile.Shape), a.Type().Size())))
	}
	return p.figure, style, nil
}

// plottedAxes returns the one or two axes that are longer than 1, or else the last.
func plottedAxes(v *cf.Variable, picks []array.Pick) ([]int, error) {
	var axes, shape []int
	for axis, pick := range picks {
		if pick.Len > 1 {
			axes = append(axes, axis)
		}
		if !pick.Dropped {
			shape = append(shape, pick.Len)
		}
	}
	switch names := v.Array().Metadata().DimensionNames(); {
	case slices.Contains(shape, 0):
		return nil, fmt.Errorf("%w: shape %s has nothing to plot", gozarr.ErrInvalid, wording.Shape(shape))
	case len(picks) == 0:
		return nil, fmt.Errorf("%w: an array with no dimensions cannot be plotted", gozarr.ErrInvalid)
	case len(axes) > 2 && len(v.Coordinates()) > 0 && names != nil && names[axes[0]] != "":
		return nil, fmt.Errorf("%w: shape %s has %d dimensions, %q; leave one or two, as with --sel %s=VALUE",
			gozarr.ErrInvalid, wording.Shape(shape), len(axes), v.Dimensions(), names[axes[0]])
	case len(axes) > 2:
		return nil, fmt.Errorf("%w: shape %s has %d dimensions; select one or two, as in --select '%s'",
			gozarr.ErrInvalid, wording.Shape(shape), len(axes), wording.Ints(make([]int, axes[len(axes)-2])))
	case len(axes) == 0:
		return []int{len(picks) - 1}, nil
	}
	return axes, nil
}

// A painter adds tiles to a figure.
type painter struct {
	figure Figure
	decode func(dst []float64, stored dtype.Buffer) error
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
		values := p.block[:min(len(p.block), tile.Values.Len()-from)]
		if err := p.decode(values, tile.Values.Slice(from, from+len(values))); err != nil {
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

// storedMeasure leaves values as they are stored, with NaN for those of the mask.
func storedMeasure(v *cf.Variable, mask []dtype.Value) measure {
	m := measure{ticks: valueTicks, units: unitsOf(v)}
	_, scaled := v.Attributes().Raw("scale_factor")
	_, shifted := v.Attributes().Raw("add_offset")
	encoding, _ := v.Encoding()
	if labelled := len(v.Coordinates()) > 0; scaled || shifted || labelled && encoding.FlipSign {
		m.units = "packed, as stored"
	} else if !labelled {
		m.units = v.Units()
	}
	m.decode = func(dst []float64, stored dtype.Buffer) error {
		err := dtype.Convert(dtype.Buffer{Type: dtype.Float64, Bytes: unsafecast.Bytes(dst)}, stored)
		for _, value := range mask {
			masked := value.Bytes()
			for i := range dst {
				if bytes.Equal(shapes.Element(stored, i), masked) {
					dst[i] = math.NaN()
				}
			}
		}
		return err
	}
	return m
}
