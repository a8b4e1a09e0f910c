//go:build !amd64 || purego

package strided

func fence() {}

func (*mover) rowVector(_, _ pair, _, _ int) bool { return false }
