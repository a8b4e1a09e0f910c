//go:build !linux && !darwin && !windows

package sysmem

// Limit returns a guess, since this system is not asked.
func Limit() int { return 64 << 30 }
