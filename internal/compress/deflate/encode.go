package deflate

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/gozarr/gozarr/internal/compress/checksum"
)

// MaxLevel is the slowest level. Level 0 stores its input.
const MaxLevel = 9

// AppendGzip appends src as one gzip member, with no name or time.
func AppendGzip(dst, src []byte, level int) ([]byte, error) {
	const unknownSystem = 255
	dst = append(dst, gzipMagic...)
	dst = append(dst, methodDeflate, 0, 0, 0, 0, 0, 0, unknownSystem)
	dst, err := appendRaw(dst, src, level)
	dst = le.AppendUint32(dst, crc32.ChecksumIEEE(src))
	return le.AppendUint32(dst, uint32(len(src))), err
}

// AppendZlib appends src as a zlib stream.
func AppendZlib(dst, src []byte, level int) ([]byte, error) {
	// A 32 KiB window. The second byte's hint at the level is of no use to readers.
	dst, err := appendRaw(append(dst, 0x78, 0x9C), src, level)
	return binary.BigEndian.AppendUint32(dst, checksum.Adler32(src)), err
}

// WithNonce appends a stream of [AppendGzip]'s or [AppendZlib]'s with a nonce in it. The nonce is
// in the padding of empty stored blocks, which RFC 1951, section 3.2.4, has decoders ignore.
func WithNonce(dst, stream, nonce []byte) []byte {
	header := 2
	if isGzip(stream) {
		header = 10
	}
	dst = append(dst, stream[:header]...)
	for _, b := range nonce {
		dst = append(dst, b<<4, 0, 0, 0xFF, 0xFF, b&0xF0, 0, 0, 0xFF, 0xFF)
	}
	return append(dst, stream[header:]...)
}

// encoder is the state for writing one stream at a time.
type encoder struct {
	matcher matcher
	writer  blockWriter
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

// appendRaw appends a DEFLATE stream, which depends only on src and the level. It may
// overwrite the spare capacity of dst.
func appendRaw(dst, src []byte, level int) ([]byte, error) {
	switch {
	case level < 0 || level > MaxLevel:
		return dst, fmt.Errorf("level is %d, want an integer from 0 to %d", level, MaxLevel)
	case level == 0:
		w := bitWriter{out: dst}
		w.putStored(src, true)
		return w.out, nil
	}
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	return e.append(dst, src, level), nil
}

func (e *encoder) append(dst, src []byte, level int) []byte {
	e.matcher.reset(efforts[level], len(src))
	return e.appendBlocks(dst, src)
}

// appendBlocks needs the matcher to have been reset for src.
func (e *encoder) appendBlocks(dst, src []byte) []byte {
	e.writer.bitWriter = bitWriter{out: dst}
	for start, last := 0, false; !last; {
		end, next := e.matcher.tokenize(src, start)
		last = next == len(src)
		// An empty block is written only for an empty input.
		if end > start || end == next {
			e.writer.write(&e.matcher.block, src[start:end], last && end == next)
			e.matcher.learn(e.writer.dynamic.literals.lengths[:])
		}
		if next > end {
			e.writer.putStored(src[end:next], last)
		}
		start = next
	}
	e.writer.alignToByte()
	dst, e.writer.out = e.writer.out, nil
	return dst
}
