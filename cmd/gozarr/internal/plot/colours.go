package plot

import (
	"errors"
	"image/color"
	"math"
	"slices"
	"strings"
)

// A ColourMap gives the values of a heat map their colours. The zero value is viridis.
type ColourMap struct {
	name     string
	palette  *palette
	reversed bool
}

type palette struct {
	stops   [][3]float64 // evenly spaced, from the lowest value to the highest
	missing color.RGBA   // unlike any colour between the stops
	centred bool         // the middle stop is for zero
}

var noValue = color.RGBA{0xe4, 0xe4, 0xe4, 0xff}

var (
	// viridis is the public-domain map of that name, by Stéfan van der Walt and Nathaniel Smith.
	// Its lightness rises steadily.
	viridis = &palette{missing: noValue, stops: [][3]float64{
		{68, 1, 84}, {72, 40, 120}, {62, 73, 137}, {49, 104, 142}, {38, 130, 142},
		{31, 158, 137}, {53, 183, 121}, {110, 206, 88}, {181, 222, 43}, {253, 231, 37},
	}}
	grey = &palette{missing: color.RGBA{0xdd, 0xb8, 0x78, 0xff}, stops: [][3]float64{{0, 0, 0}, {255, 255, 255}}}
	// diverging runs from blue through white to red, and darkens about equally on both sides.
	diverging = &palette{missing: color.RGBA{0xa0, 0xa0, 0xa0, 0xff}, centred: true, stops: [][3]float64{
		{16, 52, 110}, {38, 104, 176}, {104, 160, 210}, {184, 211, 232}, {250, 250, 250},
		{246, 198, 176}, {226, 130, 104}, {186, 54, 52}, {110, 12, 30},
	}}
)

// ColourMapNames are the names that [ColourMap.Set] takes. Each may also end in "_r".
var ColourMapNames = []string{"viridis", "grey", "gray", "diverging"}

// Set chooses a map by its name, in any case. The suffix "_r" reverses it.
func (m *ColourMap) Set(name string) error {
	plain, reversed := strings.CutSuffix(strings.ToLower(name), "_r")
	i := slices.Index(ColourMapNames, plain)
	if i < 0 {
		return errors.New("want viridis, grey (or gray) or diverging, with _r at the end to reverse it")
	}
	*m = ColourMap{name, []*palette{viridis, grey, grey, diverging}[i], reversed}
	return nil
}

// Type names the flag's value in help.
func (m *ColourMap) Type() string { return "name" }

func (m *ColourMap) String() string { return m.name }

func (m *ColourMap) colours() *palette {
	if m.palette == nil {
		return viridis
	}
	return m.palette
}

// at returns the colour at a fraction of the way along a scale. Beyond its ends it is that of the end.
func (m *ColourMap) at(fraction float64, scale span) color.RGBA {
	p := m.colours()
	fraction = min(max(fraction, 0), 1)
	if p.centred {
		reach := max(-scale.low, scale.high)
		fraction = 0.5 + (scale.low/reach*(1-fraction)+scale.high/reach*fraction)/2
	}
	if m.reversed {
		fraction = 1 - fraction
	}
	at := fraction * float64(len(p.stops)-1)
	i := min(int(at), len(p.stops)-2)
	mix := func(channel int) uint8 {
		return uint8(math.Round(p.stops[i][channel] + (p.stops[i+1][channel]-p.stops[i][channel])*(at-float64(i))))
	}
	return color.RGBA{mix(0), mix(1), mix(2), 0xff}
}

// centredScale is [Style.scale] for a map that is centred on zero. An end that is not fixed mirrors the other.
func (s Style) centredScale(low, high float64) span {
	reach := max(-low, high, 0)
	if s.Min != nil && *s.Min < 0 {
		reach = -*s.Min
	} else if s.Max != nil && *s.Max > 0 {
		reach = *s.Max
	}
	return s.scale(-reach, reach)
}
