//go:build !amd64 || purego

package zstd

func hasEncoder(_, _ int) bool { return false }

func appendOwn(dst, src []byte, checksum bool) ([]byte, error) {
	return appendLibrary(dst, src, DefaultLevel, checksum)
}

func decodeOwn([]byte, []byte, int) (int, bool) { return 0, false }
