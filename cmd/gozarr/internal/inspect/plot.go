package inspect

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/plot"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/tile"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// Plot reads a view into a line or a heat map. Axes of length 1 do not count, and
// what a mask hides leaves a gap.
func Plot(ctx context.Context, view tile.View, mask Mask, progress func(bytes int64)) (plot.Figure, error) {
	axes, err := plottedAxes(view)
	if err != nil {
		return nil, err
	}
	names := view.Array.Metadata().DimensionNames()
	labelled := func(axis int) plot.Axis {
		label := fmt.Sprintf("axis %d", axis)
		if names != nil && names[axis] != "" {
			label = render.Escape(names[axis])
		}
		return plot.Axis{Label: label, Len: view.Picks[axis].Len, Index: view.Picks[axis].Index}
	}
	last := axes[len(axes)-1]
	figure := plot.NewLine(labelled(last))
	if len(axes) == 2 {
		figure = plot.NewHeatMap(labelled(axes[0]), labelled(last))
	}

	block, position := make([]float64, blockLength), make([]int, len(axes))
	return figure, scan(ctx, view, progress, func(t tile.Tile) error {
		width := t.Shape[last]
		return widen(t.Values[0], dtype.Float64, block, func(from int, values []float64) {
			for i := 0; i < len(values) && len(mask) > 0; i++ {
				if mask.hides(t.Values[0], from+i) {
					values[i] = math.NaN()
				}
			}
			if t.Absent {
				start, shape := make([]int, len(axes)), make([]int, len(axes))
				for i, axis := range axes {
					start[i], shape[i] = t.Start[axis], t.Shape[axis]
				}
				figure.Fill(start, shape, values[0])
				return
			}
			for len(values) > 0 {
				n := min(width-from%width, len(values))
				position[0] = t.Start[axes[0]] + from/width
				position[len(axes)-1] = t.Start[last] + from%width
				figure.Add(position, values[:n])
				from, values = from+n, values[n:]
			}
		})
	})
}

func plottedAxes(view tile.View) (axes []int, err error) {
	lengths := view.Lengths()
	for axis, length := range lengths {
		if length > 1 {
			axes = append(axes, axis)
		}
	}
	switch {
	case slices.Contains(lengths, 0):
		return nil, fmt.Errorf("%w: shape %s has nothing to plot", gozarr.ErrInvalid, wording.Shape(view.Shape()))
	case len(lengths) == 0:
		return nil, fmt.Errorf("%w: an array with no dimensions cannot be plotted", gozarr.ErrInvalid)
	case len(axes) > 2:
		return nil, fmt.Errorf("%w: shape %s has %d dimensions; select one or two, as in --select '%s'",
			gozarr.ErrInvalid, wording.Shape(view.Shape()), len(axes), wording.Ints(make([]int, axes[len(axes)-2])))
	case len(axes) == 0:
		return []int{len(lengths) - 1}, nil
	}
	return axes, nil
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
