//go:build cgo && !purego

package zstd

import (
	"io"
	"sync"

	libzstd "github.com/DataDog/zstd"
	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/gozarr/internal/compress/zstd/cctx"
	"github.com/gozarr/gozarr/internal/pool"
)

const hasLibzstd = true

var (
	decompressors = sync.Pool{New: func() any { return libzstd.NewCtx() }}
	compressors   = sync.Pool{New: func() any { return cctx.New() }}
)

func decodeLibrary(dst, src []byte) (int, error) {
	if len(dst) == 0 { // The binding takes no empty slice.
		return decodeGo(dst, src)
	}
	c := decompressors.Get().(libzstd.Ctx)
	n, err := c.DecompressInto(dst, src)
	decompressors.Put(c)
	switch {
	case err == nil:
		return n, nil
	case libzstd.IsDstSizeTooSmallError(err):
		return 0, io.ErrShortBuffer
	}
	return 0, err
}

func appendLibrary(dst, src []byte, level int, checksum bool) ([]byte, error) {
	room := dst[len(dst):]
	bound := libzstd.CompressBound(len(src))
	inPlace := cap(room) >= bound
	if !inPlace {
		room = pool.Get(bound)
		defer pool.Put(room)
	}
	c := compressors.Get().(*cctx.Context)
	frame, err := c.CompressLevel(room, src, level)
	compressors.Put(c)
	if err != nil {
		return nil, err
	}
	// The binding has no option for a checksum, which is only a flag and a trailer.
	if checksum {
		frame[descriptorAt] |= checksumFlag
	}
	if inPlace {
		dst = dst[:len(dst)+len(frame)]
	} else {
		dst = append(dst, frame...)
	}
	if checksum {
		dst = le.AppendUint32(dst, uint32(xxhash.Sum64(src)))
	}
	return dst, nil
}
