package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// mostGrowth is what ten times the data may cost.
const mostGrowth = 11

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

// coreGains runs each program on two cores, in turn with itself on either of them. A process
// is pinned, since with GOMAXPROCS=1 the runtime's own threads would still use another core.
func (b *bench) coreGains(args []string, programs ...string) map[string]float64 {
	type trio struct{ first, second, both *runner }
	trios := make([]trio, len(programs))
	for i, program := range programs {
		pinned := func(cores ...string) *runner {
			list := strings.Join(cores, ",")
			r := launch(program+" on "+list, nil, append([]string{"taskset", "-c", list, b.worker(), "run", program}, args...)...)
			r.pass()
			return r
		}
		trios[i] = trio{pinned(b.cores[0]), pinned(b.cores[1]), pinned(b.cores...)}
	}
	for start, round := time.Now(), 0; round < 6*b.repeats && time.Since(start) < 8*patience; round++ {
		for _, t := range trios {
			for _, r := range []*runner{t.first, t.both, t.second, t.both} {
				r.pass()
			}
		}
	}
	warm := func(r *runner) []float64 { return r.finish().Passes[1:] }
	gains := map[string]float64{}
	for i, t := range trios {
		gains[programs[i]] = typical(append(warm(t.first), warm(t.second)...)) / typical(warm(t.both))
	}
	return gains
}

func (b *bench) reportScaling() {
	scratch := filepath.Join(b.dir, "scratch")
	probe := func(name string, size int) []string {
		return []string{b.worker(), "scaling", fmt.Sprint(name, ":", size), filepath.Join(scratch, fmt.Sprint(size))}
	}
	var lines [][]string
	for _, size := range []int{64, 128} {
		for _, name := range []string{"write", "read", "read-into", "stream"} {
			lines = append(lines, append([]string{fmt.Sprintf("%s, %d MiB", name, size)}, b.growth(probe(name, size), probe(name, 10*size))...))
		}
	}
	table(lines, "Scaling", "Seconds", "With ten times the data", "Ratio", "Peak MiB", "With ten times")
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
