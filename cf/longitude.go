package cf

import (
	"cmp"
	"math"
	"slices"
)

// turn is a whole circle, in degrees.
const turn = 360.0

// unwrap finds whether longitudes run one way around the circle. Those of a box that was cut across
// the seam do, though as numbers they jump: 350, 355, 0, 5 unwrap to 350, 355, 360, 365.
func (ix *index) unwrap() {
	if len(ix.keys) == 0 {
		return
	}
	unwrapped := make([]float64, len(ix.keys))
	shift := 0.0
	for i, k := range ix.keys {
		if k.isMissing() || math.IsInf(k.high, 0) {
			return
		}
		if i > 0 && ix.disorder >= 0 {
			shift -= turn * math.Round((k.high-ix.keys[i-1].high)/turn)
		}
		unwrapped[i] = k.high + shift
	}
	oneWay := slices.IsSorted(unwrapped) || slices.IsSortedFunc(unwrapped, func(a, b float64) int { return cmp.Compare(b, a) })
	if ix.disorder < 0 || oneWay && math.Abs(unwrapped[len(unwrapped)-1]-unwrapped[0]) <= turn {
		ix.unwrapped = unwrapped
	}
}

// turned returns the keys from one longitude to another, some whole turns away.
func (ix *index) turned(from, to, turns float64) span {
	slack := 0.0
	if turns != 0 {
		slack = 1e-10 // -70.1 + 360 is not quite the float64 that 289.9 is.
	}
	return span{ix.rounded(key{high: from + turns*turn - slack}), ix.rounded(key{high: to + turns*turn + slack})}
}

// turnsToTry are the shifts by which a label can reach a longitude, in order of preference. Grids lie
// between -360 and 720.
var turnsToTry = []float64{0, 1, -1, 2, -2}

// nearestLongitude returns the position of the longitude nearest to x around the circle, and whether x
// is within one step of the grid.
func (ix *index) nearestLongitude(x float64) (position int, within bool) {
	best := math.Inf(1)
	for _, turns := range turnsToTry {
		k := ix.rounded(key{high: x + turns*turn})
		rank, near := ix.nearest(k)
		within = within || near
		if distance := math.Abs(k.minus(ix.keyAt(rank))); distance < best-1e-10 {
			best, position = distance, ix.position(rank)
		}
	}
	if ix.disorder < 0 || ix.unwrapped == nil {
		return position, within && x >= -turn && x <= 2*turn
	}
	// The grid crosses the seam, so its outside lies between its lowest and its highest number.
	u, last := ix.unwrapped, len(ix.unwrapped)-1
	west, width := min(u[0], u[last]), math.Abs(u[last]-u[0])
	inner := position + 1
	if position == last {
		inner = last - 1
	}
	return position, within && (eastward(west, x) <= width || ix.withinStep(best, u[inner]-u[position], turn))
}

// eastward returns the degrees from one longitude east to another: at least 0, and less than a turn.
func eastward(from, to float64) float64 {
	return to - from - turn*math.Floor((to-from)/turn)
}

// needsArc reports whether a range of longitudes has two ends, and may cross the seam. One that lies
// among the stored numbers does not: 0 to 30 leaves out a last column that repeats 0 as 360.
func (ix *index) needsArc(from, to key) bool {
	if from == lowestKey || to == highestKey {
		return false
	}
	return ix.disorder >= 0 || from.compare(to) > 0 ||
		ix.rounded(from).compare(ix.keyAt(0)) < 0 || ix.rounded(to).compare(ix.keyAt(ix.count()-1)) > 0
}

// arc returns the positions of the longitudes from one eastward to another, each once. They run
// eastward, or westward if that is how they are stored.
func (ix *index) arc(from, to float64) []int {
	// The end is so many turns on from where it was written, as with 350 to 10.
	laps := max(math.Ceil((from-to)/turn), 0)
	type stop struct {
		position int
		east     float64 // degrees, on the scale of from
	}
	var stops []stop
	taken := make([]bool, len(ix.keys))
	for _, turns := range turnsToTry {
		first, end := ix.ranks(span{ix.turned(from, from, turns).first, ix.turned(to, to, turns+laps).last})
		for rank := first; rank < end; rank++ {
			if position := ix.position(rank); !taken[position] {
				taken[position] = true
				stops = append(stops, stop{position, ix.keys[position].high - turns*turn})
			}
		}
	}
	// Where both 0 and 360 are stored, the arc comes to 360 first.
	slices.SortFunc(stops, func(a, b stop) int {
		return cmp.Or(cmp.Compare(a.east, b.east), ix.keys[b.position].compare(ix.keys[a.position]), a.position-b.position)
	})
	// A whole circle ends where it starts, and a longitude that lies there comes first.
	if last := len(stops) - 1; last > 0 && ix.rounded(key{high: from + turn}).high == ix.rounded(key{high: stops[last].east}).high && stops[last].east-stops[0].east < turn {
		stops = append(stops[last:], stops[:last]...)
	}
	positions := make([]int, len(stops))
	for i, s := range stops {
		positions[i] = s.position
	}
	if u := ix.unwrapped; u != nil && u[0] > u[len(u)-1] {
		slices.Reverse(positions)
	}
	return positions
}
