package plot

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
)

// A labeller finds what is written around a variable's picture.
type labeller struct {
	v       *cf.Variable
	picks   []array.Pick
	plotted []int // the axes of the array that are drawn
	unused  func(coordinate string, err error)
}

// dimension returns the name of an axis of the array.
func (l labeller) dimension(axis int) string {
	if names := l.v.Array().Metadata().DimensionNames(); names != nil && names[axis] != "" {
		return names[axis]
	}
	return fmt.Sprintf("axis %d", axis)
}

// without reports a coordinate that failed. If the whole read was cancelled, reading the data says so.
func (l labeller) without(ctx context.Context, c *cf.Variable, err error) {
	if ctx.Err() == nil {
		l.unused(c.Name(), err)
	}
}

func (l labeller) axes(ctx context.Context) []Axis {
	var axes []Axis
	var bare []string // the dimensions that no coordinate labels
	for _, axis := range l.plotted {
		name := l.dimension(axis)
		a := Axis{Label: name, Len: l.picks[axis].Len, Index: l.picks[axis].Index}
		if len(l.v.Coordinates()) > 0 {
			a.Label += " (index)"
		}
		if c := coordinateAlong(l.v, name); c == nil {
			bare = append(bare, name)
		} else if labelled, err := a.labelledBy(ctx, c); err != nil {
			l.without(ctx, c, err)
		} else {
			a = labelled
		}
		axes = append(axes, a)
	}
	if lat, lon := overBoth(l.v, cf.AxisLatitude, bare), overBoth(l.v, cf.AxisLongitude, bare); lat != nil && lon != nil {
		if err := orientCurvilinear(ctx, lat, lon, &axes[0], &axes[1]); err != nil {
			l.without(ctx, lat, err)
		}
	}
	return axes
}

func (l labeller) style(ctx context.Context, values measure) Style {
	if len(l.v.Coordinates()) == 0 {
		var name string
		_ = l.v.Attributes().Get("long_name", &name) // One that is absent or is no string stays empty.
		return Style{ValueLabel: withUnits(name, values.units), valueTicks: values.ticks}
	}
	name := nameOf(l.v)
	return Style{
		Title: capitalised(l.v, name), Details: l.details(ctx), ValueLabel: withUnits(name, values.units),
		units: values.units, valueTicks: values.ticks, report: true,
	}
}

// details say where the picture lies along everything that it does not show: first the array's other
// dimensions, then the other coordinates that have one value.
func (l labeller) details(ctx context.Context) []string {
	var details []string
	single := slices.DeleteFunc(l.v.Coordinates(), func(c *cf.Variable) bool { return c.Len() != 1 || c.Name() == l.v.Name() })
	describe := func(c *cf.Variable) bool {
		text, err := spellAll(ctx, c)
		if err != nil {
			l.without(ctx, c, err)
			return false
		}
		details = append(details, c.Name()+" = "+text[0])
		return true
	}
	for axis, pick := range l.picks {
		name, described := l.dimension(axis), false
		if i := slices.IndexFunc(single, func(c *cf.Variable) bool { return c.Name() == name }); i >= 0 {
			described = describe(single[i])
			single = slices.Delete(single, i, i+1)
		}
		if !described && pick.Len == 1 && l.v.Array().Shape()[axis] > 1 {
			details = append(details, fmt.Sprintf("%s: index %d", name, pick.Index(0)))
		}
	}
	for _, c := range single {
		describe(c)
	}
	return details
}

// spellAll returns each value of a coordinate as a reader would write it, with its units.
func spellAll(ctx context.Context, c *cf.Variable) ([]string, error) {
	isIdentifier := c.Axis() == cf.AxisNone && c.Units() == "" && c.Array().Type().Kind() != dtype.KindFloat // It keeps all its digits.
	switch {
	case c.Kind() == cf.KindDate:
		units, err := c.TimeUnits()
		return spellEach(ctx, c, func(d cf.Date) string {
			// In a count of hours or days, what lies below a millisecond is the error of a float.
			if nanos := time.Duration(d.Nanosecond()); err == nil && units.Step() >= time.Minute && nanos != 0 {
				d = d.Add(nanos.Round(time.Millisecond) - nanos)
			}
			return spellDate(d)
		})
	case c.Array().Type().Kind() == dtype.KindTimeDelta:
		return spellEach(ctx, c, func(d time.Duration) string {
			if d == dtype.NaTDuration {
				return "NaT"
			}
			unit, name := unitFor([]time.Duration{d})
			return spellNumber(float64(d)/float64(unit)) + " " + name
		})
	case c.Kind() == cf.KindText || c.Kind() == cf.KindOther || isIdentifier:
		return spellEach(ctx, c, func(s string) string { return s })
	}
	units := unitsOf(c)
	if units != "" && units != "°" {
		units = " " + units
	}
	return spellEach(ctx, c, func(x float64) string {
		if !finite(x) {
			return spellNumber(x)
		}
		if axis := c.Axis(); axis == cf.AxisLongitude || axis == cf.AxisLatitude {
			return spellDegrees(axis, x, 4)
		}
		return spellNumber(x) + units
	})
}

func spellEach[T cf.Value](ctx context.Context, c *cf.Variable, spell func(T) string) ([]string, error) {
	values, err := cf.Read[T](ctx, c)
	texts := make([]string, len(values.Data))
	for i, value := range values.Data {
		texts[i] = spell(value)
	}
	return texts, err
}

// spellNumber gives six digits, which hides the noise of a float32, and all those before the point.
func spellNumber(x float64) string {
	if math.Abs(x) >= 1e5 && math.Abs(x) < 1e15 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 6, 64)
}

// attribute returns a text attribute, or "" if there is none.
func attribute(v *cf.Variable, name string) (text string) {
	_ = v.Attributes().Get(name, &text)
	return strings.TrimSpace(text)
}

func nameOf(v *cf.Variable) string {
	return cmp.Or(attribute(v, "long_name"), strings.ReplaceAll(attribute(v, "standard_name"), "_", " "), v.Name())
}

// capitalised starts a title that is a standard name with a capital. Others keep their author's spelling.
func capitalised(v *cf.Variable, name string) string {
	if attribute(v, "long_name") == "" && attribute(v, "standard_name") != "" && name[0] >= 'a' && name[0] <= 'z' {
		return strings.ToUpper(name[:1]) + name[1:]
	}
	return name
}

func withUnits(name, units string) string {
	if name != "" && units != "" {
		return name + " (" + units + ")"
	}
	return name + units
}
