package plot

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// maxCentres bounds the values of a coordinate that are read. Of a longer one, evenly spaced values
// stand for those that follow them: still hundreds for each pixel.
const maxCentres = 1 << 19

// coordinateAlong returns the coordinate that best labels a dimension, or nil: the one named after it,
// or else one of dates, or one of text, or the only one that has a direction in space.
func coordinateAlong(v *cf.Variable, dimension string) *cf.Variable {
	var candidates []*cf.Variable
	for _, c := range v.Coordinates() {
		if c.Name() != v.Name() && c.Kind() != cf.KindOther && slices.Equal(c.Dimensions(), []string{dimension}) {
			candidates = append(candidates, c)
		}
	}
	for _, suits := range []func(*cf.Variable) bool{
		func(c *cf.Variable) bool { return c.Name() == dimension },
		func(c *cf.Variable) bool { return c.Kind() == cf.KindDate },
		func(c *cf.Variable) bool { return c.Kind() == cf.KindText },
	} {
		if i := slices.IndexFunc(candidates, suits); i >= 0 {
			return candidates[i]
		}
	}
	if candidates = slices.DeleteFunc(candidates, func(c *cf.Variable) bool { return c.Axis() == cf.AxisNone }); len(candidates) == 1 {
		return candidates[0]
	}
	return nil
}

// labelledBy returns the axis with its elements placed by a coordinate. Where that cannot be, as for
// text or missing values, they stay evenly spaced and the coordinate names them.
func (a Axis) labelledBy(ctx context.Context, c *cf.Variable) (Axis, error) {
	if c.Len() != a.Len {
		return a, fmt.Errorf("it has %d values for %d elements", c.Len(), a.Len)
	}
	a.direction = c.Axis()
	if c.Kind() != cf.KindText {
		stored, strides, err := sample(ctx, c, maxCentres)
		if err != nil {
			return a, err
		}
		m, err := measureOf(ctx, c, stored)
		if err != nil {
			return a, err
		}
		centres := make([]float64, stored.Len())
		if err := m.decode(centres, stored); err != nil {
			return a, err
		}
		a.grid, a.units = gridOf(c, centres, slices.Max(strides), m.ticks), m.units
		a.upwards = a.grid == nil && startsAtTheBottom(c, centres)
	}
	if a.grid == nil && a.Len > maxCentres {
		return a, fmt.Errorf("its values give no places, and are more than the %d that can be named", maxCentres)
	} else if a.grid == nil {
		var err error
		a.Label = nameOf(c)
		a.names, err = spellAll(ctx, c)
		return a, err
	}
	if a.upwards = !growsDownwards(c); !a.upwards {
		a.direction = cf.AxisVertical
	}
	a.Label = withUnits(nameOf(c), a.units)
	if a.direction == cf.AxisLongitude || a.direction == cf.AxisLatitude {
		a.Label = a.direction.String() // The ticks have the units.
	}
	return a, nil
}

// startsAtTheBottom orients a latitude, height or depth that has missing values, by the others.
func startsAtTheBottom(c *cf.Variable, centres []float64) bool {
	known := slices.DeleteFunc(slices.Clone(centres), func(x float64) bool { return !finite(x) })
	upright := growsDownwards(c) || slices.Contains([]cf.Axis{cf.AxisLatitude, cf.AxisY, cf.AxisVertical}, c.Axis())
	return upright && len(known) > 1 && known[0] < known[len(known)-1] != growsDownwards(c)
}

// sample reads at most so many evenly spaced stored values along each axis of a variable's selection.
// It also returns their spacing along each axis of the array.
func sample(ctx context.Context, v *cf.Variable, most int) (stored dtype.Buffer, strides []int, err error) {
	picks, err := v.Array().Resolve(v.Indices()...)
	if err != nil {
		return stored, nil, err
	}
	var sel []array.Selector
	for _, p := range picks {
		stride := shapes.CeilDiv(p.Len, most)
		if stride > 1 {
			indices := make([]int, shapes.CeilDiv(p.Len, stride))
			for i := range indices {
				indices[i] = p.Index(i * stride)
			}
			p.Len, p.List = len(indices), indices
		}
		sel, strides = append(sel, p.Selector()), append(strides, stride)
	}
	stored, err = v.Array().ReadBuffer(ctx, sel...)
	return stored, strides, err
}

// gridOf returns nil if the centres do not say where the elements belong.
func gridOf(c *cf.Variable, centres []float64, stride int, ticks ticker) *grid {
	if len(centres) < 2 || slices.ContainsFunc(centres, func(x float64) bool { return !finite(x) }) {
		return nil
	}
	if c.Kind() == cf.KindNumber && unitsOf(c) == "" && !slices.ContainsFunc(centres, hasFraction) {
		ticks = wholeTicks
	}
	limits := span{math.Inf(-1), math.Inf(1)}
	switch axis := c.Axis(); {
	case axis == cf.AxisLongitude:
		centres, ticks = joinSeam(centres), degreeTicks(axis)
	case attribute(c, "standard_name") == "grid_longitude":
		centres = joinSeam(centres)
	case axis == cf.AxisLatitude:
		limits, ticks = span{-90, 90}, degreeTicks(axis)
	case axis == cf.AxisVertical || growsDownwards(c):
		limits.low = 0
	case axis == cf.AxisNone && c.Kind() == cf.KindNumber && !isMonotonic(centres):
		return nil // Such numbers are names, as of stations.
	}
	return newGrid(centres, stride, limits, ticks)
}

func hasFraction(x float64) bool { return x != math.Trunc(x) }

func isPressure(c *cf.Variable) bool {
	units := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(c.Units())), "s")
	return slices.Contains([]string{"pa", "hpa", "kpa", "pascal", "hectopascal", "mb", "mbar", "millibar", "dbar", "decibar", "bar", "atm"}, units) ||
		attribute(c, "standard_name") == "air_pressure"
}

// growsDownwards reports whether a coordinate is a depth or a pressure.
func growsDownwards(c *cf.Variable) bool {
	positive := strings.ToLower(attribute(c, "positive"))
	return positive == "down" || isPressure(c) ||
		positive == "" && (attribute(c, "standard_name") == "depth" || strings.EqualFold(c.Name(), "depth"))
}
