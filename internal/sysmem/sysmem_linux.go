// Package sysmem finds how much memory the process may use.
package sysmem

import (
	"math"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Limit returns the least of the machine's memory, the control groups' limits and
// what is left under the process's resource limits.
func Limit() int {
	limit := uint64(math.MaxInt)
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) == nil {
		limit = info.Totalram * uint64(info.Unit)
	}
	// The fields of statm that each resource limit counts, in pages.
	for resource, field := range map[int]int{unix.RLIMIT_AS: 0, unix.RLIMIT_DATA: 5} {
		var rlimit unix.Rlimit
		if unix.Getrlimit(resource, &rlimit) == nil && rlimit.Cur != unix.RLIM_INFINITY {
			pages, _ := number("/proc/self/statm", field)
			// The runtime maps whole arenas, and needs some room of its own.
			const headroom = 128 << 20
			limit = min(limit, rlimit.Cur-min(rlimit.Cur, pages*uint64(os.Getpagesize())+headroom))
		}
	}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	for line := range strings.Lines(string(groups)) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || fields[1] != "" && fields[1] != "memory" {
			continue
		}
		file := "memory.max"
		if fields[1] == "memory" {
			file = "memory.limit_in_bytes"
		}
		for group := path.Join("/", fields[2]); ; group = path.Dir(group) {
			if n, ok := number(path.Join("/sys/fs/cgroup", fields[1], group, file), 0); ok {
				limit = min(limit, n)
			}
			if group == "/" {
				break
			}
		}
	}
	return int(limit)
}

func number(file string, field int) (uint64, bool) {
	text, _ := os.ReadFile(file)
	fields := strings.Fields(string(text))
	if field >= len(fields) {
		return 0, false
	}
	n, err := strconv.ParseUint(fields[field], 10, 64)
	return n, err == nil
}
