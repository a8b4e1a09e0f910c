package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gozarr/gozarr/bench/internal/workload"
)

// A program that has had two passes and this much time gets no more.
const patience = 6 * time.Second

func (b *bench) start(program string, env []string, args ...string) *runner {
	command := []string{b.worker()}
	switch program {
	case pureGo:
		command[0] += "-nocgo"
	case tensorStore:
		command = []string{b.tensorstore, "bench/peers.py"}
	case zarrPython, zarrFused:
		command = []string{b.zarr, "bench/peers.py"}
	}
	return launch(program, env, slices.Concat(command, []string{"run", program}, args)...)
}

func (b *bench) measure(w workload.Workload) row {
	r := row{Workload: w, results: map[string]workload.Result{}, stored: map[string]int64{}, requests: map[string]int64{}}
	kind, array, remote := w.Split()
	source, target := filepath.Join(b.data, array), filepath.Join(b.dir, "scratch")
	var env []string
	var server *delayedS3
	if remote {
		server = serveS3(source)
		defer server.Close()
		source, env = server.url, s3Environment
	}

	args := []string{kind, source, target, filepath.Join(b.data, "picks.json")}

	// Each starts alone, so that its loading falls in nobody's pass.
	var runners []*runner
	readBack := map[string]uint32{}
	for _, program := range b.programs(w) {
		runner := b.start(program, env, args...)
		runners = append(runners, runner)
		runner.pass()
		if workload.Writes(kind) && program != limit {
			r.stored[program] = folderSize(target)
			if program == ours || program == pureGo {
				readBack[program] = run(nil, b.zarr, "bench/peers.py", "checksum", target).Checksum
			}
		}
	}
	for round := 1; round < b.repeats; round++ {
		for i := range runners {
			runner := runners[(i+round)%len(runners)]
			if round > 1 && runner.spent > patience {
				continue
			}
			if remote {
				server.requests.Store(0)
			}
			runner.pass()
			if remote {
				r.requests[runner.program] = server.requests.Load()
			}
		}
	}
	for _, runner := range runners {
		result := runner.finish()
		if r.results[runner.program] = result; runner.program != limit && result.Checksum != r.results[ours].Checksum {
			log.Fatalf("%s: %s and %s read different values", w.Name, runner.program, ours)
		}
		if got, ok := readBack[runner.program]; ok && got != result.Checksum {
			log.Fatalf("%s: zarr-python reads other values than %s wrote", w.Name, runner.program)
		}
	}
	if _, detailed := r.results[pureGo]; detailed {
		r.coreGain = b.coreGains(args, ours, limit)
	}
	check(os.RemoveAll(target))
	return r
}
