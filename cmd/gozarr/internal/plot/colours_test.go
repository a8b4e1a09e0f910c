package plot

import (
	"image/color"
	"math"
	"testing"
)

func TestColourMaps(t *testing.T) {
	black, white, nearWhite := color.RGBA{0, 0, 0, 255}, paper, color.RGBA{250, 250, 250, 255}
	blue, paleBlue, red := color.RGBA{16, 52, 110, 255}, color.RGBA{184, 211, 232, 255}, color.RGBA{110, 12, 30, 255}
	one, four, minusOne := 1.0, 4.0, -1.0
	for _, c := range []struct {
		name     string
		min, max *float64
		want     [3]color.RGBA // of -1, 0 and 4
	}{
		{"grey", nil, nil, [3]color.RGBA{black, {51, 51, 51, 255}, white}},
		{"Gray_r", nil, nil, [3]color.RGBA{white, {204, 204, 204, 255}, black}},
		{"diverging", nil, nil, [3]color.RGBA{paleBlue, nearWhite, red}},
		{"diverging", nil, &one, [3]color.RGBA{blue, nearWhite, red}},
		{"diverging_r", &minusOne, nil, [3]color.RGBA{red, nearWhite, blue}},
		{"diverging", &minusOne, &four, [3]color.RGBA{paleBlue, nearWhite, red}},
	} {
		style := Style{Min: c.min, Max: c.max}
		must(0, style.Colours.Set(c.name))
		h := NewHeatMap(axis(1), axis(4))
		h.Add([]int{0, 0}, []float64{-1, 0, 4, math.NaN()})
		data := area(t, h, style)
		if got := [3]color.RGBA{data.RGBAAt(100, 9), data.RGBAAt(300, 9), data.RGBAAt(500, 9)}; got != c.want {
			t.Errorf("%s has the colours %v, want %v", c.name, got, c.want)
		}
		missing := data.RGBAAt(800, 9)
		for _, fraction := range evenly(0, 0.01, 101) {
			c := style.Colours.at(fraction, span{-1, 1})
			if math.Hypot(math.Hypot(float64(c.R)-float64(missing.R), float64(c.G)-float64(missing.G)), float64(c.B)-float64(missing.B)) < 40 {
				t.Errorf("a missing value, %v, looks like %v", missing, c)
			}
		}
	}
}

func TestTextIsDrawnInGlyphsThatTheFontHas(t *testing.T) {
	face := must(newFace(fontSize))
	for text, want := range map[string]string{
		"°C µg m⁻³ CO₂ ‰ Tromsø Αθήνα Москва": "°C µg m⁻³ CO₂ ‰ Tromsø Αθήνα Москва",
		"℃ m²":        "°C m²",
		"Tempe\u0301": "Tempé",
		"東 a\nb":      `\u6771 a\nb`,
	} {
		if got := drawable(face, text); got != want {
			t.Errorf("%q is drawn as %q, want %q", text, got, want)
		}
	}
}
