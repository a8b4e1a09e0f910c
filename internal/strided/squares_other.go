//go:build !(amd64 || arm64) || purego

package strided

func (*tile) copySquares([]byte) bool { return false }
