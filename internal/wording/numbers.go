// Package wording holds the phrases that the messages of several packages share.
package wording

import (
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Size formats a number of bytes, as in "1.5 MiB".
func Size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// Count formats a number of things with a regular plural, as in "1,024 chunks".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Shape formats lengths as NumPy does: "()", "(3,)", "(3, 4)".
func Shape(shape []int) string {
	if len(shape) == 1 {
		return "(" + Ints(shape) + ",)"
	}
	return "(" + Ints(shape) + ")"
}

// Ints joins numbers with commas.
func Ints(values []int) string {
	parts := make([]string, len(values))
	for i, v := range values {
		parts[i] = strconv.Itoa(v)
	}
	return strings.Join(parts, ", ")
}
