//go:build !purego

package strided

// The kernels use only ARMv8.0 NEON, which Go requires of every arm64 processor.
func hasSquares() bool { return true }
