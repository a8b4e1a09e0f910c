package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const (
	leastCoreGain = 1.7
	// mostGrowth is what ten times the data may cost.
	mostGrowth = 11
)

// typical is the mean of the faster half of some times. Disturbances only add time, and
// the best alone would favour whichever side more easily slips between two of them.
func typical(seconds []float64) float64 {
	return mean(slices.Sorted(slices.Values(seconds))[:(len(seconds)+1)/2])
}

func mean(values []float64) (sum float64) {
	for _, value := range values {
		sum += value
	}
	return sum / float64(len(values))
}

// coreGain runs gozarr on two cores, in turn with itself on either of them. The process is
// pinned, since with GOMAXPROCS=1 the runtime's own threads would still use another core.
func (b *bench) coreGain(args []string) float64 {
	pinned := func(cores string) *runner {
		r := launch("cores "+cores, nil, append([]string{"taskset", "-c", cores, b.worker(), "run", ours}, args...)...)
		r.pass()
		return r
	}
	both, singles := pinned(strings.Join(b.cores, ",")), []*runner{pinned(b.cores[0]), pinned(b.cores[1])}
	for start, round := time.Now(), 0; round < 6*b.repeats && time.Since(start) < 4*patience; round++ {
		for _, single := range singles {
			single.pass()
			both.pass()
		}
	}
	warm := func(r *runner) []float64 { return r.finish().Passes[1:] }
	return typical(append(warm(singles[0]), warm(singles[1])...)) / typical(warm(both))
}

func (b *bench) reportScaling() {
	scratch := filepath.Join(b.dir, "scratch")
	probe := func(name string, size int) []string {
		return []string{b.worker(), "scaling", fmt.Sprint(name, ":", size), filepath.Join(scratch, fmt.Sprint(size))}
	}
	var lines [][]string
	for _, name := range []string{"write", "read", "read-into", "stream"} {
		lines = append(lines, append([]string{name}, b.growth(probe(name, 64), probe(name, 640))...))
	}
	table(lines, "Scaling", "64 MiB, s", "640 MiB, s", "Ratio", "Peak MiB at 64", "At 640")
	seconds := func(name string, size int) float64 { return run(nil, probe(name, size)...).Seconds }
	fmt.Printf("\nA row reader hit, at random rows: %.1f ns\n", seconds("hit", 64)*1e9)
	fmt.Printf("\nOpening and reading one element: %.0f µs with 100 chunks, %.0f µs with 10^12\n",
		seconds("element", 10)*1e6, seconds("element", 1_000_000)*1e6)
	check(os.RemoveAll(scratch))
}

// growth compares two probes, of which the second has ten times the data. Each large pass
// lies in the middle of ten small ones, which count as one, so that both sides are exposed
// to the same spells of the machine for as long.
func (b *bench) growth(smallProbe, largeProbe []string) (cells []string) {
	const factor = 10
	small := launch("the small probe", nil, smallProbe...)
	small.pass()
	large := launch("the large probe", nil, largeProbe...)
	large.pass()
	for i := range factor * 2 * b.repeats {
		if i%factor == factor/2 {
			large.pass()
		}
		small.pass()
	}
	few, many := small.finish(), large.finish()
	var rounds []float64
	for passes := range slices.Chunk(few.Passes[1:], factor) {
		rounds = append(rounds, mean(passes))
	}
	short, long := typical(rounds), typical(many.Passes[1:])
	ratio := cell("%.1f", long/short)
	if long > mostGrowth*short {
		ratio += " MISSED"
	}
	return []string{cell("%.3f", short), cell("%.3f", long), ratio, mebibytes(few.PeakBytes), mebibytes(many.PeakBytes)}
}
