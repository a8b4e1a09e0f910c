//go:build !cgo || purego

package zstd

func decode(dst, src []byte, _ int) (int, error) { return decodeGo(dst, src) }

func appendFrame(dst, src []byte, level int, checksum bool) ([]byte, error) {
	return appendGo(dst, src, level, checksum)
}
