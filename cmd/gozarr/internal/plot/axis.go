package plot

import (
	"math"
	"strconv"

	"golang.org/x/image/font"

	"github.com/gozarr/gozarr/cf"
)

// Axis is one dimension of the data. Its elements are evenly spaced and labelled with their
// indices, unless it has a grid or names.
type Axis struct {
	Label string
	Len   int                    // at least 1
	Index func(position int) int // the number that labels a position

	grid  *grid    // places the elements by their coordinate
	names []string // labels each element

	direction cf.Axis
	units     string
	upwards   bool // drawn vertically, it starts at the bottom
	leftwards bool // drawn horizontally, it starts at the right
}

// belongsAcross reports whether an axis belongs along the bottom of a picture that has another at its side.
func (a Axis) belongsAcross(other Axis) bool {
	// Across come x and then time; upright come height and then y. An unknown axis lies level with y.
	rank := map[cf.Axis]int{cf.AxisLongitude: -2, cf.AxisX: -2, cf.AxisTime: -1, cf.AxisVertical: 1}
	return rank[a.direction] < rank[other.direction]
}

func (a Axis) bins(pixels int) bins {
	if a.grid != nil {
		return a.grid.bins(a.Len, pixels)
	}
	return evenBins(a.Len, pixels)
}

// ticksAlong returns ticks for the bottom of an area, as fractions from the left.
func (a Axis) ticksAlong(face font.Face, width int) []tick {
	var ticks []tick
	switch {
	case a.grid != nil:
		ticks = sideBySide(face, width, 12, a.ticks)
	case a.names != nil:
		most := width / lineHeight
		// A few long names are turned, so that none is left out.
		if ticks = sideBySide(face, width, most, a.ticks); len(ticks) < a.Len && a.Len <= most {
			ticks = a.ticks(most)
			for i := range ticks {
				ticks[i].upright = true
			}
		}
	default:
		digits := math.Log10(float64(max(a.Index(0), a.Index(a.Len-1), 1))) + 1
		ticks = a.ticks(max(min(width/(int(digits)*fontSize*2/3+2*lineHeight), 10), 1))
	}
	if a.leftwards {
		return flipped(ticks)
	}
	return ticks
}

// ticksBeside returns ticks for the side of an area, as fractions from the top.
func (a Axis) ticksBeside(height int) []tick {
	most := min(height/(2*lineHeight), 10)
	if a.names != nil {
		most = height / lineHeight
	}
	ticks := oneLine(a.ticks(most))
	if a.upwards {
		return flipped(ticks)
	}
	return ticks
}

// sideBySide returns as many ticks as leave room between their labels.
func sideBySide(face font.Face, width, most int, ticksFor func(most int) []tick) []tick {
	for ; ; most-- {
		ticks := ticksFor(most)
		room, crowded := float64(widest(face, ticks)+lineHeight)/float64(width), false
		for i := 1; i < len(ticks); i++ {
			crowded = crowded || ticks[i].at-ticks[i-1].at < room
		}
		if !crowded || most <= 1 {
			return ticks
		}
	}
}

// ticks returns about most ticks. Without a grid they are at the middle of their elements.
func (a Axis) ticks(most int) []tick {
	if a.grid != nil {
		return a.grid.ticks(a.grid.extent, most)
	}
	step := int(min(roundStep(max(float64(a.Len)/float64(most), 1)), math.MaxInt64/2))
	first := 0
	if a.Len > 1 && step < a.Len { // where indices are consecutive, start at a round one
		switch a.Index(1) - a.Index(0) {
		case 1:
			first = (step - a.Index(0)%step) % step
		case -1:
			first = a.Index(0) % step
		}
	}
	var ticks []tick
	for i := range (a.Len-1-first)/step + 1 {
		position := first + i*step
		label := strconv.Itoa(a.Index(position))
		if a.names != nil {
			label = shortened(a.names[position])
		}
		ticks = append(ticks, tick{at: (float64(position) + 0.5) / float64(a.Len), label: label})
	}
	return ticks
}

// areaFor returns the size of a heat map's data, in pixels.
func areaFor(y, x Axis) (width, height int) {
	across, down := float64(x.Len), float64(y.Len) // Elements are square.
	switch {
	case x.grid == nil && y.grid == nil:
	case x.grid == nil || y.grid == nil:
		return areaWidth, sectionHeight
	case x.direction == cf.AxisLongitude && y.direction == cf.AxisLatitude:
		// Shapes are true at the middle latitude, short of the poles.
		middle := (y.grid.extent.low + y.grid.extent.high) / 2
		across, down = x.grid.extent.width()*max(math.Cos(middle*math.Pi/180), 0.3), y.grid.extent.width()
	case x.direction == cf.AxisX && y.direction == cf.AxisY && x.units == y.units:
		across, down = x.grid.extent.width(), y.grid.extent.width()
	default:
		return areaWidth, sectionHeight
	}
	scale := min(areaWidth/across, areaHeight/down)
	// The proportions give way before the picture becomes a sliver.
	return max(int(math.Round(scale*across)), areaWidth/3), max(int(math.Round(scale*down)), areaHeight/3)
}
