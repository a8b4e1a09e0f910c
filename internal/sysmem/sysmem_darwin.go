package sysmem

import (
	"math"

	"golang.org/x/sys/unix"
)

// Limit returns the machine's memory.
func Limit() int {
	n, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxInt
	}
	return int(n)
}
