package main

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/bench/internal/workload"
)

// table prints Markdown, or nothing if there are no lines.
func table(lines [][]string, header ...string) {
	if len(lines) == 0 {
		return
	}
	fmt.Printf("\n| %s |\n|---%s|\n", strings.Join(header, " | "), strings.Repeat("|--:", len(header)-1))
	for _, line := range lines {
		fmt.Printf("| %s |\n", strings.Join(line, " | "))
	}
}

// cell formats a figure, or leaves a blank for one that was not measured.
func cell(format string, value float64) string {
	if value == 0 || math.IsInf(value, 0) || math.IsNaN(value) {
		return ""
	}
	return fmt.Sprintf(format, value)
}

func mebibytes(n int64) string { return cell("%.0f", float64(n)/(1<<20)) }

// fastest returns the best result of some programs, or zero if none ran.
func (r row) fastest(programs ...string) (best workload.Result) {
	for _, program := range programs {
		if result, ok := r.results[program]; ok && (best.Seconds == 0 || result.Seconds < best.Seconds) {
			best = result
		}
	}
	return best
}

// ratio is the fastest peer's time divided by a program's.
func (r row) ratio(program string) float64 {
	return r.fastest(r.Peers...).Seconds / r.results[program].Seconds
}

// size is the bytes that a program stored, divided by the least that a peer did.
func (r row) size(program string) float64 {
	least := math.Inf(1)
	for _, peer := range r.Peers {
		if stored, ok := r.stored[peer]; ok {
			least = min(least, float64(stored))
		}
	}
	return float64(r.stored[program]) / least
}

// A column is one figure of each workload. Zero or NaN stands for none.
type column struct {
	name, format string
	figure       func(row) float64
}

func (b *bench) columns() []column {
	zarr := func(r row) workload.Result { return r.fastest(zarrPython, zarrFused) }
	columns := []column{
		{"gozarr, s", "%.3f", func(r row) float64 { return r.results[ours].Seconds }},
		{"TensorStore", "%.3f", func(r row) float64 { return r.results[tensorStore].Seconds }},
		{"zarr-python", "%.3f", func(r row) float64 { return zarr(r).Seconds }},
		{"Ratio", "%.2f", func(r row) float64 { return r.ratio(ours) }},
		{"Size", "%.3f", func(r row) float64 { return r.size(ours) }},
		{"Peak MiB", "%.0f", func(r row) float64 { return float64(r.results[ours].PeakBytes) / (1 << 20) }},
		{"The fastest peer's", "%.0f", func(r row) float64 { return float64(r.fastest(r.Peers...).PeakBytes) / (1 << 20) }},
		{"Ratio of mean passes", "%.2f", func(r row) float64 {
			if len(r.requests) == 0 { // Only the S3 server is slow by chance, which a best pass may escape.
				return 0
			}
			return mean(r.results[tensorStore].Passes) / mean(r.results[ours].Passes)
		}},
		{"Requests", "%.0f", func(r row) float64 { return float64(r.requests[ours]) }},
		{"TensorStore's", "%.0f", func(r row) float64 { return float64(r.requests[tensorStore]) }},
		{"Two cores over one", "%.2f", func(r row) float64 { return r.coreGain[ours] }},
		{"The bare codec's", "%.2f", func(r row) float64 { return r.coreGain[limit] }},
	}
	for _, build := range b.builds {
		columns = append(columns,
			column{"Ratio of " + filepath.Base(build), "%.2f", func(r row) float64 { return r.ratio(build) }},
			column{"Its size", "%.3f", func(r row) float64 { return r.size(build) }})
	}
	return columns
}

// report prints a suite's table, with the columns that have a figure, and its geometric means.
func (b *bench) report(suite string, rows []row) {
	if len(rows) == 0 {
		return
	}
	header, lines := []string{suite}, make([][]string, len(rows))
	for i, r := range rows {
		lines[i] = []string{r.Name()}
	}
	for _, c := range b.columns() {
		if slices.ContainsFunc(rows, func(r row) bool { return cell(c.format, c.figure(r)) != "" }) {
			header = append(header, c.name)
			for i, r := range rows {
				lines[i] = append(lines[i], cell(c.format, c.figure(r)))
			}
		}
	}
	table(lines, header...)

	reads := slices.DeleteFunc(slices.Clone(rows), row.Writes)
	writes := slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return !r.Writes() })
	lines = nil
	for _, program := range append([]string{ours}, b.builds...) {
		line := []string{filepath.Base(program)}
		for _, some := range [][]row{reads, writes, rows} {
			var logs float64
			for _, r := range some {
				logs += math.Log(r.ratio(program))
			}
			line = append(line, cell("%.2f", math.Exp(logs/float64(len(some)))))
		}
		lines = append(lines, line)
	}
	table(lines, "Geometric mean, "+suite, "Reads", "Writes", "All")
}
