package render

import (
	"strings"

	"github.com/rivo/uniseg"
)

// Width returns the columns that s takes on a terminal.
func Width(s string) int { return uniseg.StringWidth(s) }

// Shorten cuts s to at most width columns, of which the last three are dots.
func Shorten(s string, width int) string {
	used, cut := 0, 0
	for rest, state := s, -1; rest != ""; {
		var columns int
		_, rest, columns, state = uniseg.FirstGraphemeClusterInString(rest, state)
		if used += columns; used > width {
			return s[:cut] + "..."
		}
		if used <= width-len("...") {
			cut = len(s) - len(rest)
		}
	}
	return s
}

// Table aligns escaped cells in columns. The last cell of a row may overhang.
func Table(rows [][]string) string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row[:max(len(row)-1, 0)] {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], Width(Escape(cell)))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			cell = Escape(cell)
			if line.WriteString(cell); i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", widths[i]-Width(cell)+2))
			}
		}
		out.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return out.String()
}
