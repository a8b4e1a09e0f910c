package plot

import (
	"context"
	"math"
	"slices"

	"github.com/gozarr/gozarr/cf"
)

// overBoth returns a coordinate with a direction that spans exactly two dimensions, in their order, or nil.
func overBoth(v *cf.Variable, direction cf.Axis, dimensions []string) *cf.Variable {
	for _, c := range v.Coordinates() {
		if c.Axis() == direction && len(dimensions) == 2 && slices.Equal(c.Dimensions(), dimensions) {
			return c
		}
	}
	return nil
}

// orientCurvilinear turns the two axes of a grid whose latitude and longitude are two-dimensional, so
// that north is up on the whole, and the map is not mirrored. A grid around a pole keeps its rows level.
func orientCurvilinear(ctx context.Context, latitude, longitude *cf.Variable, rows, columns *Axis) error {
	var degrees [2][]float64
	var width int
	for i, c := range []*cf.Variable{latitude, longitude} {
		stored, _, err := sample(ctx, c, 32)
		if err != nil {
			return err
		}
		degrees[i], width = make([]float64, stored.Len()), stored.Shape[1]
		if err := cf.Decode(ctx, c, degrees[i], stored); err != nil {
			return err
		}
	}
	lat, lon := degrees[0], degrees[1]
	// For each dimension: how far north its steps go, and how far they go north or south.
	var north, travel [2]float64
	turn := 0.0 // positive if the map is true with its first row at the bottom
	isPlace := func(i int) bool { return math.Abs(lat[i]) <= 90 && math.Abs(lon[i]) <= 720 }
	for i := width; i < len(lat) && len(lat) == len(lon); i++ {
		if i%width == 0 || !isPlace(i) || !isPlace(i-1) || !isPlace(i-width) {
			continue
		}
		var dLat, dLon [2]float64
		for dim, before := range [2]int{i - width, i - 1} {
			dLat[dim], dLon[dim] = lat[i]-lat[before], math.Remainder(lon[i]-lon[before], 360)
			north[dim] += dLat[dim]
			travel[dim] += math.Abs(dLat[dim])
		}
		turn += (dLon[1]*dLat[0] - dLon[0]*dLat[1]) * math.Cos(lat[i]*math.Pi/180)
	}
	if turn == 0 {
		return nil
	}
	y, x, mirrored := rows, columns, turn < 0
	switch {
	case max(math.Abs(north[0]), math.Abs(north[1])) < max(travel[0], travel[1])/2:
		y.upwards = !mirrored
	case math.Abs(north[0]) >= math.Abs(north[1]):
		y.upwards = north[0] > 0
	default:
		y, x, mirrored = columns, rows, !mirrored
		y.upwards = north[1] > 0
	}
	y.direction, x.direction = cf.AxisY, cf.AxisX
	x.leftwards = mirrored == y.upwards
	return nil
}
