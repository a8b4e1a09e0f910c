package plot

import (
	"cmp"
	"math"
	"slices"
)

// A grid places the elements of an axis by their coordinate, which rises along the axis.
type grid struct {
	centres []float64 // of every stride-th position, in stored order
	stride  int
	sorted  []float64 // the centres, each once
	cells   []span    // what each of sorted covers
	extent  span
	ticks   ticker
}

// newGrid gives each centre the cell that reaches halfway to its neighbours, but not outside the
// limits. It returns nil if the centres are not finite, or are all the same.
func newGrid(centres []float64, stride int, limits span, ticks ticker) *grid {
	sorted := slices.Clone(centres)
	slices.Sort(sorted)
	sorted = slices.Compact(sorted)
	last := len(sorted) - 1
	if last == 0 || !finite(4*sorted[0]) || !finite(4*sorted[last]) {
		return nil
	}
	steps := differences(sorted)
	holes := holesIn(steps)
	g := &grid{centres: centres, stride: stride, sorted: sorted, cells: make([]span, len(sorted)), ticks: ticks}
	for i, centre := range sorted {
		before, after := max(i-1, 0), min(i, last-1)
		if holes[before] && !holes[after] {
			before = after
		} else if holes[after] && !holes[before] {
			after = before
		}
		g.cells[i] = span{centre - steps[before]/2, centre + steps[after]/2}
		if i > 0 && !holes[i-1] {
			g.cells[i].low = g.cells[i-1].high // Rounding must not part them.
		}
	}
	g.extent = span{g.cells[0].low, g.cells[last].high}
	if limits.low <= sorted[0] && sorted[last] <= limits.high {
		g.extent = span{max(g.extent.low, limits.low), min(g.extent.high, limits.high)}
	}
	if !(g.extent.width() > 1e-300) {
		return nil
	}
	return g
}

func differences(values []float64) []float64 {
	steps := make([]float64, len(values)-1)
	for i := range steps {
		steps[i] = values[i+1] - values[i]
	}
	return steps
}

// holesIn marks the steps that interrupt an even spacing, as a lost year does in a monthly series.
// Nothing is drawn across them. A weekend between working days is too short to count, and so are
// the growing steps between levels.
func holesIn(steps []float64) []bool {
	sorted := slices.Clone(steps)
	slices.Sort(sorted)
	usual := sorted[(len(sorted)-1)/2]
	// Months differ in length by up to 11%.
	isUsual := func(i int) bool { return i >= 0 && i < len(steps) && math.Abs(steps[i]-usual) <= 0.15*usual }
	holes := make([]bool, len(steps))
	for i, step := range steps {
		holes[i] = step > 3.5*usual && isUsual(i-1) && isUsual(i+1)
	}
	return holes
}

// bins gives the elements whose centres share a pixel one bin.
func (g *grid) bins(length, pixels int) bins {
	b := bins{under: slices.Repeat([]int{noBin}, pixels)}
	exact := func(v float64) float64 { return g.extent.fraction(v) * float64(pixels) }
	pixelOf := func(centre float64) int { return along(g.extent.fraction(centre), 0, pixels) }
	for i, centre := range g.sorted {
		pixel := pixelOf(centre)
		if i == 0 || pixel != pixelOf(g.sorted[i-1]) {
			p := place{centre: float32(exact(centre))}
			if i+1 < len(g.sorted) && pixel == pixelOf(g.sorted[i+1]) {
				p.centre = float32(pixel) + 0.5
			}
			if i > 0 && exact(g.cells[i].low)-exact(g.cells[i-1].high) < 1 {
				p.reach = p.centre - b.places[b.count()-1].centre
			}
			b.places = append(b.places, p)
		}
		// A pixel shows the centres in it, or else the cell that covers its middle.
		from, to := int(math.Round(exact(g.cells[i].low))), int(math.Round(exact(g.cells[i].high)))
		for covered := max(from, 0); covered < min(to, pixels); covered++ {
			if b.under[covered] == noBin {
				b.under[covered] = b.count() - 1
			}
		}
		b.under[pixel] = b.count() - 1
	}
	for i, centre := range g.centres {
		if bin := b.under[pixelOf(centre)]; i == 0 || bin != b.of[len(b.of)-1] {
			b.starts, b.of = append(b.starts, i*g.stride), append(b.of, bin)
		}
	}
	b.starts = append(b.starts, length)
	return b
}

func isMonotonic(values []float64) bool {
	return slices.IsSorted(values) || slices.IsSortedFunc(values, func(a, b float64) int { return cmp.Compare(b, a) })
}

// joinSeam moves longitudes by whole turns, so that those on either side of the seam lie together:
// 350, 355, 0, 5 become -10, -5, 0, 5.
func joinSeam(longitudes []float64) []float64 {
	if slices.Max(longitudes)-slices.Min(longitudes) > 360 {
		return longitudes
	}
	joined := slices.Clone(longitudes)
	for i := 1; i < len(joined); i++ {
		joined[i] -= 360 * math.Round((joined[i]-joined[i-1])/360)
	}
	if !isMonotonic(joined) {
		// They do not run one way round, so cut the circle where it is emptiest.
		sorted := slices.Sorted(slices.Values(longitudes))
		steps := differences(sorted)
		widest := slices.Index(steps, slices.Max(steps))
		seam := sorted[0] + 360 - sorted[len(sorted)-1]
		if steps[widest] <= seam*1.01 {
			return longitudes
		}
		for i, x := range longitudes {
			if joined[i] = x; x > sorted[widest] {
				joined[i] -= 360
			}
		}
	}
	if slices.Max(joined) > max(slices.Max(longitudes), 360) {
		for i := range joined {
			joined[i] -= 360
		}
	}
	return joined
}
