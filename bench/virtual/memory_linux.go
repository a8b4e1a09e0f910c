package main

import (
	"os"
	"syscall"
)

func peakMiB(process *os.ProcessState) (int64, error) {
	return process.SysUsage().(*syscall.Rusage).Maxrss >> 10, nil
}
