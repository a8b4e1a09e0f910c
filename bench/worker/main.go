// Command worker is gozarr's side of the benchmark. It takes the arguments of peers.py,
// runs one workload through the public API with default options, and prints a result.
package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"runtime/debug"
	"runtime/pprof"
	"slices"
	"strings"
	"time"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/bench/internal/workload"
	"github.com/gozarr/gozarr/blobstore"
	_ "github.com/gozarr/gozarr/blobstore/s3"
	"github.com/gozarr/gozarr/dtype"
)

var ctx = context.Background()

func main() {
	log.SetFlags(0)
	var result workload.Result
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "scaling":
		result = scaling(args[1], args[2])
	case len(args) == 5 && args[0] == "run":
		result = newJob(args[2], args[3], args[4]).run(args[1])
	default:
		log.Fatal("the benchmark starts this program: go run ./bench")
	}
	check(json.NewEncoder(os.Stdout).Encode(result))
}

type job struct {
	workload.Workload
	source, target string
	selections     [][]array.Selector
}

func newJob(workloadFile, source, target string) job {
	j := job{source: source, target: target}
	check(json.Unmarshal(must(os.ReadFile(workloadFile)), &j.Workload))
	for _, text := range j.Selections {
		j.selections = append(j.selections, must(array.ParseSelection(text)))
	}
	if j.Writes() {
		j.selections = [][]array.Selector{nil}
	}
	return j
}

var measures = map[dtype.Type]func(job) workload.Result{
	dtype.Uint8:   measure[uint8],
	dtype.Int16:   measure[int16],
	dtype.Uint16:  measure[uint16],
	dtype.Int32:   measure[int32],
	dtype.Float32: measure[float32],
	dtype.Float64: measure[float64],
	dtype.String:  measure[string],
}

func (j job) run(mode string) workload.Result {
	st, a := open(j.source, false)
	defer st.Close()
	if mode == "limit" {
		return j.limit(a)
	}
	measure, ok := measures[a.Type()]
	if !ok {
		log.Fatalf("the benchmark has no workload of type %v", a.Type())
	}
	return measure(j)
}

func open(location string, sync bool) (*blobstore.Store, *array.Array) {
	if !sync && !strings.Contains(location, "://") {
		location = "file://" + location + "?sync=false"
	}
	st := must(blobstore.Open(ctx, location))
	return st, must(array.Open(ctx, st, ""))
}

// turns yields once for each line of the standard input, and answers each with a line.
func turns(yield func() bool) {
	for lines := bufio.NewScanner(os.Stdin); lines.Scan() && yield(); {
		fmt.Println()
	}
}

// times yields n times.
func times(n int) func(yield func() bool) {
	return func(yield func() bool) {
		for i := 0; i < n && yield(); i++ {
		}
	}
}

// best returns the shortest time of some passes, each after its own untimed preparation.
// Memory goes back to the system first, so that every result is freshly allocated, as NumPy's are.
func best(passes func(yield func() bool), prepare, pass func()) workload.Result {
	if path := os.Getenv("GOZARR_BENCH_PROFILE"); path != "" {
		check(pprof.StartCPUProfile(must(os.Create(path))))
		defer pprof.StopCPUProfile()
	}
	var seconds []float64
	for range passes {
		prepare()
		debug.FreeOSMemory()
		start := time.Now()
		pass()
		seconds = append(seconds, time.Since(start).Seconds())
		debug.FreeOSMemory() // or the collector would run in another program's turn
	}
	return workload.Result{Seconds: slices.Min(seconds), Passes: seconds, PeakBytes: peakBytes()}
}

func peakBytes() int64 {
	_, line, _ := strings.Cut(string(must(os.ReadFile("/proc/self/status"))), "VmHWM:")
	var kib int64
	must(fmt.Sscan(line, &kib))
	return kib << 10
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
