//go:build unix

package openfiles

import "syscall"

func softLimit() uint64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return highestLimit
	}
	return uint64(limit.Cur) // It is signed on some systems.
}
