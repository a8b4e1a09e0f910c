//go:build !amd64 || purego

package strided

func fence() {}

func (mover) copyDistant([]byte, int, int, []byte, int, int, int) bool { return false }

func copySquares(_, _ grid, _, _, _ int) (wide, high int) { return 0, 0 }
