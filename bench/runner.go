package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"time"

	"github.com/gozarr/gozarr/bench/internal/workload"
)

// A runner is a program that waits for its turn to make a pass.
type runner struct {
	program string
	cmd     *exec.Cmd
	turns   io.WriteCloser
	replies *bufio.Reader
	spent   time.Duration
}

func launch(program string, env []string, command ...string) *runner {
	cmd := exec.Command(command[0], command[1:]...)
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

// run runs a program that makes its passes unasked.
func run(env []string, command ...string) (result workload.Result) {
	check(json.Unmarshal(output(env, command...), &result))
	return result
}

func output(env []string, command ...string) []byte {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		log.Fatalf("%v: %v", command, err)
	}
	return out
}
