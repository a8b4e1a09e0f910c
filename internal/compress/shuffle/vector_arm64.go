//go:build !purego

package shuffle

// step is the size of a NEON vector.
const step = 16

// The kernels use only ARMv8.0 NEON, which Go requires of every arm64 processor.
func hasKernels() bool { return true }
