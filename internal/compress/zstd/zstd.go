// Package zstd reads and writes Zstandard frames that are wholly in memory, with
// libzstd where cgo is on and otherwise with klauspost/compress. On amd64 it has a
// decoder of its own, and an encoder for the default level, because they are faster.
package zstd

import (
	"errors"
	"io"
	"math"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr/internal/pool"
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
	if !hasEncoder(level, len(src)) {
		return appendLibrary(dst, src, level, checksum)
	}
	// All strings of a run hash alike, so the size of runs depends on which of them an encoder
	// happens to keep, and ours may be twice libzstd's. That shows only where runs make up most
	// of the frame: if they are most of the input, or if the rest compresses well too.
	const someRuns, mostlyRuns, highRatio = 0.25, 0.75, 5
	runs := runShare(src)
	if runs > mostlyRuns && hasLibzstd {
		return appendLibrary(dst, src, level, checksum)
	}
	out, err := appendOwn(dst, src, checksum)
	size := len(out) - len(dst)
	if err != nil || runs <= someRuns || runs <= mostlyRuns && highRatio*size > len(src) {
		return out, err
	}
	room := pool.Get(pool.CompressedRoom(len(src)))
	defer pool.Put(room)
	other, err := appendLibrary(room[:0], src, level, checksum)
	if err == nil && len(other) < size {
		out = append(out[:len(dst)], other...)
	}
	return out, err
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
