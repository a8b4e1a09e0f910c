package main

import (
	"encoding/json"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gozarr/gozarr/bench/internal/workload"
)

// The programs that are run. Another build of the worker goes by its path.
const (
	ours        = "gozarr"
	limit       = "limit" // the bare codec plus one copy
	tensorStore = "tensorstore"
	zarrPython  = "zarr"
	zarrFused   = "zarr-fused"
)

// A program that has had two passes and this much time gets no more.
const patience = 6 * time.Second

// A row is one workload's results, by program.
type row struct {
	workload.Workload
	results  map[string]workload.Result
	coreGain map[string]float64 // of two cores over one
	stored   map[string]int64   // bytes written
	requests map[string]int64   // for one pass
}

func (b *bench) start(program string, env []string, args ...string) *runner {
	command := []string{program}
	switch program {
	case ours:
		command = []string{b.worker()}
	case tensorStore:
		command = []string{b.tensorstore, "bench/peers.py"}
	case zarrPython, zarrFused:
		command = []string{b.zarr, "bench/peers.py"}
	}
	return launch(program, env, slices.Concat(command, []string{"run", program}, args)...)
}

func (b *bench) measure(suite string, w workload.Workload) row {
	r := row{Workload: w, results: map[string]workload.Result{}, stored: map[string]int64{}, requests: map[string]int64{}}
	source, target := filepath.Join(b.data, w.Store), filepath.Join(b.dir, "scratch")
	var env []string
	var server *slowS3
	if suite == "s3" {
		server = serveS3(source)
		defer server.Close()
		source, env = server.url, s3Environment
	}
	description, err := json.Marshal(w)
	check(err)
	args := []string{filepath.Join(b.dir, "workload.json"), source, target}
	check(os.WriteFile(args[0], description, 0o666))

	// Each starts alone, so that its loading falls in nobody's pass.
	var runners []*runner
	readBack := map[string]uint32{}
	for _, program := range slices.Concat([]string{ours}, b.builds, w.Peers) {
		runner := b.start(program, env, args...)
		runners = append(runners, runner)
		runner.pass()
		if w.Writes() {
			r.stored[program] = folderSize(target)
			if !slices.Contains(w.Peers, program) {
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
			if server != nil {
				server.requests.Store(0)
			}
			runner.pass()
			if server != nil {
				r.requests[runner.program] = server.requests.Load()
			}
		}
	}
	for _, runner := range runners {
		result := runner.finish()
		if r.results[runner.program] = result; result.Checksum != r.results[ours].Checksum {
			log.Fatalf("%s: %s and %s read different values", w.Name(), runner.program, ours)
		}
		if got, ok := readBack[runner.program]; ok && got != result.Checksum {
			log.Fatalf("%s: zarr-python reads other values than %s wrote", w.Name(), runner.program)
		}
	}
	if b.scaling && suite == "synthetic" {
		r.coreGain = b.coreGains(args, ours, limit)
	}
	check(os.RemoveAll(target))
	return r
}

// eachFile visits the files under a folder, by their path relative to it.
func eachFile(dir string, visit func(path string, size int64)) {
	check(fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			visit(path, info.Size())
		}
		return err
	}))
}

func folderSize(dir string) (total int64) {
	eachFile(dir, func(_ string, size int64) { total += size })
	return total
}
