package main

import (
	"fmt"
	"math"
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
		gain := cell("%.2f", r.coreGain[ours])
		if gain != "" && r.coreGain[ours] < leastCoreGain {
			gain += " LOW"
		}
		times = append(times, []string{r.Name, seconds(own), seconds(r.results[tensorStore]), seconds(zarr), cell("%.2f", ratio), floor})
		detail = append(detail, []string{
			r.Name, seconds(r.results[limit]), cell("%.2f", pureRatio), gain, cell("%.2f", r.coreGain[limit]),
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
	table(detail, "Workload", "Limit, s", "Ratio without cgo", "Two cores over one", "The limit's", "Peak MiB", "TensorStore's", "zarr-python's")
	table(sizes, "MiB stored", "gozarr", "Without cgo", "TensorStore", "zarr-python")
	table(requests, "Requests", "gozarr", "TensorStore")
}
