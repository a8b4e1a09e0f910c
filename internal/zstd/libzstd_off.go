//go:build !cgo || purego

package zstd

const minOwnSize = 1 << 10

func decode(dst, src []byte) (int, error) { return decodeGo(dst, src) }

func appendLibrary(dst, src []byte, level int, checksum bool) ([]byte, error) {
	return appendGo(dst, src, level, checksum)
}
