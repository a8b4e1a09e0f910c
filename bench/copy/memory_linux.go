package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gozarr/gozarr/array"
)

// measureMemory runs each job in a process of its own, and checks the values that it stored.
func measureMemory(ctx context.Context, dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	program, src, dst := filepath.Join(dir, "gozarr"), filepath.Join(dir, "source"), filepath.Join(dir, "result")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/gozarr/gozarr/cmd/gozarr").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	copying := func(flags ...string) []string {
		return append([]string{program, "copy", src, "file://" + dst + "?sync=false"}, flags...)
	}
	var failure error
	for _, job := range []struct {
		name    string
		source  array.Spec // of no shape if the job needs none
		command []string
		mostMiB int64
	}{
		{
			"16 MB into one shard of 16-byte chunks, with --max-memory 64MiB",
			array.Spec{Shape: []int{4, 1000, 1000}, Chunks: []int{1, 500, 500}},
			copying("--chunks", "1,2,2", "--shards", "4,1000,1000", "--max-memory", "64MiB"), 160,
		},
		{
			"2 GiB of frames into uncompressed shards of 512 MiB, stored in the background",
			array.Spec{}, []string{self, "-frames", dst}, 2*512 + 160,
		},
		{
			// Every output chunk needs every input chunk.
			"4 GiB from (1, 1024, 1024) to (1024, 16, 16), with --max-memory 256MiB",
			array.Spec{Shape: []int{1024, 1024, 1024}, Chunks: []int{1, 1024, 1024}},
			copying("--chunks", "1024,16,16", "--max-memory", "256MiB"), 350,
		},
	} {
		err := errors.Join(os.RemoveAll(src), os.RemoveAll(dst))
		if err == nil && job.source.Shape != nil {
			err = writeField(ctx, src, job.source)
		}
		if err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, job.command[0], job.command[1:]...)
		cmd.Stderr = os.Stderr
		start := time.Now()
		if err := cmd.Run(); err != nil {
			return err
		}
		elapsed, peakMiB := time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss>>10
		if err := checkField(ctx, dst); err != nil {
			return err
		}
		fmt.Printf("%s: equal values, %d MiB resident at most, %.1f s\n", job.name, peakMiB, elapsed.Seconds())
		if peakMiB >= job.mostMiB {
			failure = errors.Join(failure, fmt.Errorf("%s: that is not under %d MiB", job.name, job.mostMiB))
		}
	}
	return failure
}
