//go:build cgo && !purego

package zstd

import (
	"io"
	"sync"

	libzstd "github.com/DataDog/zstd"
	"github.com/cespare/xxhash/v2"

	"github.com/gozarr/gozarr/internal/pool"
)

var contexts = sync.Pool{New: func() any { return libzstd.NewCtx() }}

// decode picks the Go library for frames of many short matches, where its assembly is
// faster, and libzstd for small frames, literals and runs.
func decode(dst, src []byte) (int, error) {
	if len(dst) == 0 || firstSequences(src) >= maxBlockSize/32 { // The binding takes no empty slice.
		return decodeGo(dst, src)
	}
	c := contexts.Get().(libzstd.Ctx)
	n, err := c.DecompressInto(dst, src)
	contexts.Put(c)
	switch {
	case err == nil:
		return n, nil
	case libzstd.IsDstSizeTooSmallError(err):
		return 0, io.ErrShortBuffer
	}
	return 0, err
}

// firstSequences returns about how many sequences the first block of src has, following
// RFC 8878, sections 3.1.1.3.1 and 3.1.1.3.2. It is a hint, so 0 stands for any doubt.
func firstSequences(src []byte) int {
	const longestHeaders = 32
	if len(src) < longestHeaders || le.Uint32(src) != frameMagic {
		return 0
	}
	at, _ := headerSize(src[descriptorAt])
	if src[at]>>1&3 != compressedBlock {
		return 0
	}
	at += 3
	literals := int(le.Uint64(src[at:]) & (1<<40 - 1))
	switch kind, format := literals&3, literals>>2&3; {
	case kind >= 2: // Huffman coded
		width := [...]int{10, 10, 14, 18}[format]
		at += (4+2*width)/8 + literals>>(4+width)&(1<<width-1)
	case kind == 1: // one byte, repeated
		at += [...]int{1, 2, 1, 3}[format] + 1
	default:
		at += [...]int{1 + literals>>3&31, 2 + literals>>4&(1<<12-1), 1 + literals>>3&31, 3 + literals>>4&(1<<20-1)}[format]
	}
	if at >= len(src) {
		return 0
	}
	return max(int(src[at])-128, 0) << 8
}

// appendRuns leaves the default level to libzstd, whose sizes are the ones to match.
func appendRuns(dst, src []byte, checksum bool) ([]byte, error) {
	return appendLibrary(dst, src, DefaultLevel, checksum)
}

func appendLibrary(dst, src []byte, level int, checksum bool) ([]byte, error) {
	room := dst[len(dst):]
	bound := libzstd.CompressBound(len(src))
	inPlace := cap(room) >= bound
	if !inPlace {
		room = pool.Get(bound)
		defer pool.Put(room)
	}
	c := contexts.Get().(libzstd.Ctx)
	frame, err := c.CompressLevel(room, src, level)
	contexts.Put(c)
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
