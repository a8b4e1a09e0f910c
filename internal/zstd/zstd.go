// Package zstd reads and writes Zstandard frames that are wholly in memory, with
// libzstd where cgo is on and otherwise with klauspost/compress. On amd64 it has a
// decoder of its own, and an encoder for the default level, because they are faster.
package zstd

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/bits"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// The range of levels. Level 0 stands for DefaultLevel.
const (
	MinLevel     = -1 << 17
	DefaultLevel = 3
	MaxLevel     = 22
)

// MaxRatio bounds how many bytes one byte of a frame decodes to.
const MaxRatio = maxBlockSize / 4

// Decode decodes all the frames of src and returns how many bytes it wrote, or
// [io.ErrShortBuffer]. It may overwrite all of dst.
func Decode(dst, src []byte) (int, error) {
	// The libraries would take empty input, or formats from before the standard.
	if _, err := Bound(src); err != nil {
		return 0, err
	}
	if n, ok := decodeOwn(dst, src, math.MaxInt); ok {
		return n, nil
	}
	return decodeLibrary(dst, src)
}

// Append appends src as one frame that declares its size.
func Append(dst, src []byte, level int, checksum bool) ([]byte, error) {
	if level == 0 {
		level = DefaultLevel
	}
	switch {
	case !hasEncoder(level, len(src)):
		return appendLibrary(dst, src, level, checksum)
	case hasRuns(src):
		return appendRuns(dst, src, checksum)
	}
	return appendOwn(dst, src, checksum)
}

// hasRuns reports whether many elements of src, which has at least 64 bytes, equal
// the next, as in labels and masks. All strings of a run hash alike, so the size then
// depends on which of them an encoder happens to keep, and ours may be twice libzstd's.
func hasRuns(src []byte) bool {
	const probes, longest = 128, 16
	found := 0
	for i := range uint64(probes) {
		// Multiples of the golden ratio fall in step with no length of row.
		at, _ := bits.Mul64(i*0x9E3779B97F4A7C15, uint64(len(src)-2*longest))
		b := src[at:]
		for _, size := range [...]int{1, 2, 3, 4, 8, longest} {
			if n := max(size, 2); bytes.Equal(b[:n], b[size:size+n]) {
				found++
				break
			}
		}
	}
	return found > probes/4
}

// Each pooled decoder has one state, so that callers never wait for each other.
var goDecoders sync.Pool

func decodeGo(dst, src []byte) (int, error) {
	d, ok := goDecoders.Get().(*zstd.Decoder)
	if !ok {
		// The destination is the window, so a large one costs nothing.
		const anyWindow = 1 << 41
		var err error
		d, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderLowmem(false), zstd.WithDecoderMaxWindow(anyWindow), zstd.WithDecoderMaxMemory(anyWindow))
		if err != nil {
			return 0, err
		}
	}
	out, err := d.DecodeAll(src, dst[:0:len(dst)])
	goDecoders.Put(d)
	switch {
	case errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(out) > len(dst):
		return 0, io.ErrShortBuffer
	case err != nil:
		return 0, err
	case len(out) > 0 && &out[0] != &dst[0]:
		// The library moves to a buffer of its own when it wants room to overrun.
		copy(dst, out)
	}
	return len(out), nil
}
