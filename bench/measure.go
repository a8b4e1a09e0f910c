package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/gozarr/gozarr/bench/internal/workload"
)

// A program that has had two passes and this much time gets no more.
const patience = 6 * time.Second

// A runner is a program that waits for its turn to make a pass.
type runner struct {
	program string
	cmd     *exec.Cmd
	turns   io.WriteCloser
	replies *bufio.Reader
	spent   time.Duration
}

func (b *bench) start(program string, env []string, args ...string) *runner {
	command := []string{b.worker()}
	switch program {
	case pureGo:
		command[0] += "-nocgo"
	case oneCore:
		env = append(env, "GOMAXPROCS=1")
	case tensorStore:
		command = []string{b.tensorstore, "bench/peers.py"}
	case zarrPython, zarrFused:
		command = []string{b.zarr, "bench/peers.py"}
	}
	cmd := exec.Command(command[0], append(append(command[1:], "run", program), args...)...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	turns, err := cmd.StdinPipe()
	check(err)
	replies, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())
	return &runner{program: program, cmd: cmd, turns: turns, replies: bufio.NewReader(replies)}
}

func (r *runner) pass() {
	output(nil, "sync") // Nobody pays for the last program's dirty pages.
	start := time.Now()
	_, err := fmt.Fprintln(r.turns)
	r.check(err)
	_, err = r.replies.ReadString('\n')
	r.check(err)
	r.spent += time.Since(start)
}

func (r *runner) finish() (result workload.Result) {
	r.check(r.turns.Close())
	r.check(json.NewDecoder(r.replies).Decode(&result))
	r.check(r.cmd.Wait())
	return result
}

func (r *runner) check(err error) {
	if err != nil {
		log.Fatalf("%s: %v", r.program, err)
	}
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
		r.coreGain = b.coreGain(args)
	}
	check(os.RemoveAll(target))
	return r
}

// coreGain runs gozarr against itself on one core. Both cores must be undisturbed at once
// for the gain to show, so it takes more passes.
func (b *bench) coreGain(args []string) float64 {
	all := b.start(ours, nil, args...)
	all.pass()
	one := b.start(oneCore, nil, args...)
	one.pass()
	for round := 1; round < 4*b.repeats && one.spent < patience; round++ {
		all.pass()
		one.pass()
	}
	return one.finish().Seconds / all.finish().Seconds
}
