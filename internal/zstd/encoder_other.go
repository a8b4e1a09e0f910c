//go:build !amd64 || purego

package zstd

func hasEncoder(_, _ int) bool { return false }

func appendOwn(dst, src []byte, checksum bool) ([]byte, error) {
	return appendLibrary(dst, src, DefaultLevel, checksum)
}
