//go:build !cgo || purego

package zstd

import (
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr/internal/pool"
)

// goEncoders has a pool for each preset, without and with checksums.
var goEncoders [zstd.SpeedUltraCompression + 1][2]sync.Pool

func decodeLibrary(dst, src []byte) (int, error) { return decodeGo(dst, src) }

// appendRuns keeps the shorter of two frames at the default level, since either
// encoder may be far from libzstd's size.
func appendRuns(dst, src []byte, checksum bool) ([]byte, error) {
	out, err := appendOwn(dst, src, checksum)
	if err != nil {
		return nil, err
	}
	room := pool.Get(pool.CompressedRoom(len(src)))
	defer pool.Put(room)
	other, err := appendLibrary(room[:0], src, DefaultLevel, checksum)
	if err == nil && len(other) < len(out)-len(dst) {
		out = append(out[:len(dst)], other...)
	}
	return out, err
}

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
