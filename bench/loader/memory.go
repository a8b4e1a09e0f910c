package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr/dataset"
)

const (
	// mostGrowth allows for the collector's timing, and for a batch's rows lying in more chunks.
	mostGrowth = 1.1
	memoryRuns = 5 // of which the median counts
)

// compareMemory loads as many rows from both datasets, each time in a process of its own.
func compareMemory(ctx context.Context, small, large string, rows int) (failure error) {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	for _, shuffle := range []dataset.Shuffle{dataset.FullShuffle, dataset.BlockShuffle} {
		var mebibytes [2]float64
		for i, dir := range []string{small, large} {
			var peaks [memoryRuns]float64
			for run := range peaks {
				if err := runJSON(ctx, &peaks[run], self, "-peak-of", dir, "-shuffle", string(shuffle), "-rows", strconv.Itoa(rows)); err != nil {
					return err
				}
			}
			slices.Sort(peaks[:])
			mebibytes[i] = peaks[memoryRuns/2]
		}
		fmt.Printf("peak memory, %s shuffle, all columns: %.1f MiB at %d rows, %.1f MiB at %d rows\n", shuffle, mebibytes[0], rows, mebibytes[1], 10*rows)
		if mebibytes[1] > mostGrowth*mebibytes[0] {
			failure = errors.Join(failure, fmt.Errorf("the %s shuffle's memory grows with the rows", shuffle))
		}
	}
	return failure
}

func printPeak(ctx context.Context, dir string, shuffle dataset.Shuffle, rows int) error {
	spec := spec
	spec.Shuffle = shuffle
	if err := load(ctx, dir, spec, rows/spec.BatchSize+1, func(dataset.Batch) {}); err != nil {
		return err
	}
	fmt.Println(float64(peakBytes()) / (1 << 20))
	return nil
}

// peakBytes is the peak resident size on Linux, and elsewhere what Go has taken from the system.
func peakBytes() uint64 {
	status, _ := os.ReadFile("/proc/self/status")
	var kibibytes uint64
	if _, rest, ok := strings.Cut(string(status), "VmHWM:"); ok {
		if _, err := fmt.Sscan(rest, &kibibytes); err == nil {
			return kibibytes << 10
		}
	}
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Sys
}
