//go:build !purego

package strided

import "golang.org/x/sys/cpu"

func hasSquares() bool { return cpu.X86.HasAVX2 }
