//go:build !cgo || purego

package zstd

import (
	"sync"

	"github.com/klauspost/compress/zstd"
)

const hasLibzstd = false

// goEncoders has a pool for each preset, without and with checksums.
var goEncoders [zstd.SpeedUltraCompression + 1][2]sync.Pool

func decodeLibrary(dst, src []byte) (int, error) { return decodeGo(dst, src) }

func appendLibrary(dst, src []byte, level int, checksum bool) ([]byte, error) {
	preset := zstd.EncoderLevelFromZstd(level)
	idle := &goEncoders[preset][0]
	if checksum {
		idle = &goEncoders[preset][1]
	}
	e, ok := idle.Get().(*zstd.Encoder)
	if !ok {
		var err error
		e, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(preset), zstd.WithEncoderCRC(checksum),
			zstd.WithZeroFrames(true), zstd.WithSingleSegment(true), zstd.WithAllLitEntropyCompression(level > 0))
		if err != nil {
			return nil, err
		}
	}
	defer idle.Put(e)
	return e.EncodeAll(src, dst), nil
}
