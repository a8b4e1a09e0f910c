//go:build !amd64 || purego

package strided

func fence() {}

func (mover) copyDistant([]byte, int, int, []byte, int, int, int) bool { return false }
