//go:build !purego

package shuffle

import "golang.org/x/sys/cpu"

// step is the size of an AVX2 vector.
const step = 32

func hasKernels() bool { return cpu.X86.HasAVX2 }
