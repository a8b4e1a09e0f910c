package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gozarr/gozarr/array"
)

const mostResident = 350 << 20

// measureMemory runs the real command on a rechunk in which every output chunk needs every input chunk.
func measureMemory(ctx context.Context, dir string) error {
	program, src, dst := filepath.Join(dir, "gozarr"), filepath.Join(dir, "maps"), filepath.Join(dir, "series")
	if out, err := exec.CommandContext(ctx, "go", "build", "-o", program, "github.com/gozarr/gozarr/cmd/gozarr").CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, out)
	}
	if err := writeField(ctx, src, array.Spec{Shape: []int{1024, 1024, 1024}, Chunks: []int{1, 1024, 1024}}); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, "copy", src, "file://"+dst+"?sync=false", "--chunks", "1024,16,16", "--max-memory", "256MiB")
	cmd.Stderr = os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	elapsed, usage := time.Since(start), cmd.ProcessState
	peak := usage.SysUsage().(*syscall.Rusage).Maxrss << 10
	if err := checkField(ctx, dst); err != nil {
		return err
	}
	fmt.Printf("4 GiB from (1, 1024, 1024) to (1024, 16, 16) with --max-memory 256MiB: equal values, %d MiB resident at most, %.1f s (%.1f s of CPU)\n",
		peak>>20, elapsed.Seconds(), (usage.UserTime() + usage.SystemTime()).Seconds())
	if peak >= mostResident {
		return fmt.Errorf("that is not under %d MiB", mostResident>>20)
	}
	return nil
}
