package plot

import (
	"strconv"
	"strings"

	"golang.org/x/image/font"
	"golang.org/x/image/font/gofont/goregular"
	"golang.org/x/image/font/opentype"
	"golang.org/x/text/unicode/norm"

	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
)

func newFace(size float64) (font.Face, error) {
	parsed, err := opentype.Parse(goregular.TTF)
	if err != nil {
		return nil, err
	}
	return opentype.NewFace(parsed, &opentype.FaceOptions{Size: size, DPI: 72, Hinting: font.HintingFull})
}

// drawable returns s on one line, in characters that the face has. It covers Latin, Greek and Cyrillic.
// Any other character becomes its plain equivalent, as ℃ does °C, or else a Go escape.
func drawable(face font.Face, s string) string {
	lacks := func(r rune) bool {
		_, ok := face.GlyphAdvance(r)
		return !ok
	}
	if s = render.Escape(s); !strings.ContainsFunc(s, lacks) {
		return s
	}
	var out strings.Builder
	for _, r := range norm.NFC.String(s) {
		text := string(r)
		if lacks(r) {
			text = norm.NFKC.String(text)
		}
		if strings.ContainsFunc(text, lacks) {
			text = strings.Trim(strconv.QuoteRuneToASCII(r), "'")
		}
		out.WriteString(text)
	}
	return out.String()
}

func textWidth(face font.Face, s string) int {
	return font.MeasureString(face, drawable(face, s)).Ceil()
}

// fitEnd drops as much from the start of s as it must, since the end of a path or a label says most.
func fitEnd(face font.Face, s string, width int) string {
	runes := []rune(drawable(face, s))
	runes = runes[max(len(runes)-width, 0):]
	for s = string(runes); len(runes) > 0 && textWidth(face, s) > width; s = "…" + string(runes) {
		runes = runes[1:]
	}
	return s
}

// fitStart drops as much from the end of s as it must.
func fitStart(face font.Face, s string, width int) string {
	runes := []rune(drawable(face, s))
	runes = runes[:min(len(runes), width)]
	for s = string(runes); len(runes) > 0 && textWidth(face, s) > width; s = string(runes) + "…" {
		runes = runes[:len(runes)-1]
	}
	return s
}

// wrap sets items in at most two lines.
func wrap(face font.Face, items []string, width int) []string {
	var lines []string
	for _, item := range items {
		if last := len(lines) - 1; last == 1 || last == 0 && textWidth(face, lines[0]+",  "+item) <= width {
			lines[last] += ",  " + item
		} else {
			lines = append(lines, item)
		}
	}
	for i, line := range lines {
		lines[i] = fitStart(face, line, width)
	}
	return lines
}

// shortened cuts a name to the length of a tick's label.
func shortened(name string) string {
	const most = 24
	if runes := []rune(name); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return name
}
