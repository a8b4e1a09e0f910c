package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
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

func seconds(r workload.Result) string { return cell("%.3f", r.Seconds) }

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

func report(rows []row) {
	var times, detail, sizes, requests [][]string
	var logs, pureLogs, counted float64
	for _, r := range rows {
		own, zarr, peer := r.results[ours], r.fastest(zarrPython, zarrFused), r.fastest(tensorStore, zarrPython, zarrFused)
		ratio, pureRatio := peer.Seconds/own.Seconds, peer.Seconds/r.results[pureGo].Seconds
		floor := cell("%.1f", r.Floor)
		if ratio < r.Floor {
			floor += " MISSED"
		}
		if r.Floor > 0 {
			logs, pureLogs, counted = logs+math.Log(ratio), pureLogs+math.Log(pureRatio), counted+1
		}
		times = append(times, []string{r.Name, seconds(own), seconds(r.results[tensorStore]), seconds(zarr), cell("%.2f", ratio), floor})
		detail = append(detail, []string{
			r.Name, seconds(r.results[limit]), cell("%.2f", pureRatio), cell("%.2f", r.coreGain),
			mebibytes(own.PeakBytes), mebibytes(r.results[tensorStore].PeakBytes), mebibytes(zarr.PeakBytes),
		})
		if len(r.stored) > 0 {
			line := []string{r.Name}
			for _, program := range []string{ours, pureGo, tensorStore, zarrPython} {
				line = append(line, cell("%.2f", float64(r.stored[program])/(1<<20)))
			}
			sizes = append(sizes, line)
		}
		if len(r.requests) > 0 {
			requests = append(requests, []string{r.Name, fmt.Sprint(r.requests[ours]), fmt.Sprint(r.requests[tensorStore])})
		}
	}
	table(times, "Seconds", "gozarr", "TensorStore", "zarr-python", "Ratio", "Floor")
	if counted > 0 {
		fmt.Printf("\nGeometric mean of the %.0f ratios that have a floor: %.2f%s\n",
			counted, math.Exp(logs/counted), cell(" (%.2f without cgo)", math.Exp(pureLogs/counted)))
	}
	table(detail, "Workload", "Limit, s", "Ratio without cgo", "Gain over one core", "Peak MiB", "TensorStore's", "zarr-python's")
	table(sizes, "MiB stored", "gozarr", "Without cgo", "TensorStore", "zarr-python")
	table(requests, "Requests", "gozarr", "TensorStore")
}

func (b *bench) reportScaling() {
	scratch := filepath.Join(b.dir, "scratch")
	probe := func(name string, size int) workload.Result {
		return run(nil, b.worker(), "scaling", fmt.Sprint(name, ":", size), filepath.Join(scratch, fmt.Sprint(size)))
	}
	// These take the median pass, because the best would favour the short run, which can fit in a fast spell.
	var lines [][]string
	for _, name := range []string{"write", "read", "stream"} {
		small, large := probe(name, 128), probe(name, 1280)
		lines = append(lines, []string{
			name, cell("%.3f", small.Median), cell("%.3f", large.Median), cell("%.1f", large.Median/small.Median),
			mebibytes(small.PeakBytes), mebibytes(large.PeakBytes),
		})
	}
	table(lines, "Scaling", "128 MiB, s", "1,280 MiB, s", "Ratio", "Peak MiB at 128", "At 1,280")
	fmt.Printf("\nA row reader hit, at random rows: %.1f ns\n", probe("hit", 128).Seconds*1e9)
	fmt.Printf("\nOpening and reading one element: %.0f µs with 100 chunks, %.0f µs with 10^12\n",
		probe("element", 10).Seconds*1e6, probe("element", 1_000_000).Seconds*1e6)
	check(os.RemoveAll(scratch))
}
