//go:build !purego

package lz77

import (
	"cmp"

	"golang.org/x/sys/cpu"
)

// HasKernels reports whether the processor has the instructions that the assembly
// loops of the decompressors and compressors use.
func HasKernels() bool { return cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasBMI2 }

// A Pattern lets assembly write a match whose distance is below 16, 32 bytes at a time.
type Pattern struct {
	// Indexes is the operand of the byte shuffle that repeats the source.
	Indexes [32]byte
	// Step is the largest multiple of the distance that one store covers.
	Step int
	_    [24]byte // makes the size a power of two
}

// Patterns has the pattern of each distance, and at 0 one that moves nothing. It
// must not be changed.
var Patterns = func() (patterns [16]Pattern) {
	for index := range patterns {
		p, distance := &patterns[index], cmp.Or(index, 16)
		for i := range p.Indexes {
			p.Indexes[i] = byte(i % distance)
		}
		p.Step = len(p.Indexes) - len(p.Indexes)%distance
	}
	return patterns
}()
