// Package conversiontest holds the conversions between Zarr versions that gozarr's first
// release made, so that test binaries with and without package codec can be held to them.
package conversiontest

import (
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

// released has a line for each codec name: the name, and what outcomes returned for it in
// the first release.
//
//go:embed released.txt
var released string

// CheckReleased fails if a codec is now converted otherwise than in the first release.
func CheckReleased(t *testing.T) {
	for line := range strings.Lines(released) {
		name, want, _ := strings.Cut(strings.TrimSpace(line), " ")
		if got := outcomes(name); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, want)
		}
	}
}

// outcomes puts a codec at each place in a chain, in each version. For each it tells what
// the new array's codecs are, and what they become in the other version.
func outcomes(name string) string {
	var texts []string
	for _, format := range []int{2, 3} {
		for _, place := range []struct {
			typ   dtype.Type
			chain []string
		}{
			{dtype.Float32, []string{name, "bytes"}},
			{dtype.Float32, []string{name}},
			{dtype.Float32, []string{"bytes", name}},
			{dtype.String, []string{name}},
		} {
			spec := metadata.ArraySpec{
				Format: format, Shape: []int{4}, Type: place.typ, Grid: metadata.Grid{Chunks: []int{2}},
				KeyEncoding: metadata.KeyEncoding{Name: "v2"},
			}
			for _, name := range place.chain {
				spec.Codecs = append(spec.Codecs, metadata.Codec{Name: name})
			}
			m, err := metadata.NewArray(spec)
			text := outcome(m, err)
			if err == nil {
				text += ">" + outcome(m.ToFormat(5-format))
			}
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, " ")
}

// outcome spells a chain, with "n." for "numcodecs." and a star after a v2 compressor.
func outcome(m *metadata.Array, err error) string {
	switch {
	case errors.Is(err, gozarr.ErrUnsupported):
		return "unsupported"
	case err != nil:
		return "invalid"
	}
	var names []string
	for _, c := range m.Codecs() {
		names = append(names, strings.Replace(c.Name, "numcodecs.", "n.", 1))
	}
	text := strings.Join(names, "+")
	if documents, _ := m.Documents(); strings.Contains(fmt.Sprintf("%s", documents), `"compressor": {`) {
		text += "*"
	}
	return text
}
