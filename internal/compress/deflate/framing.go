// Package deflate reads and writes gzip and zlib streams that are wholly in memory.
//
// Decoders return how many bytes they wrote, or [io.ErrShortBuffer] if the
// destination is too short. They may overwrite all of it.
package deflate

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/gozarr/gozarr/internal/compress/checksum"
)

// MaxRatio bounds how many bytes one byte of a stream decodes to.
const MaxRatio = 1032

const (
	gzipMagic     = "\x1f\x8b"
	methodDeflate = 8
)

var (
	le = binary.LittleEndian

	errTruncated = errors.New("stream ends too soon")
	errChecksum  = errors.New("checksum mismatch")
)

func isGzip(src []byte) bool { return bytes.HasPrefix(src, []byte(gzipMagic)) }

// Decode decodes a zlib stream or any number of gzip members, whichever src is.
func Decode(dst, src []byte) (int, error) {
	if !isGzip(src) {
		return DecodeZlib(dst, src)
	}
	total := 0
	for isGzip(src) {
		body, err := skipGzipHeader(src)
		if err != nil {
			return 0, err
		}
		n, rest, err := inflate(dst[total:], body)
		switch {
		case err != nil:
			return 0, err
		case len(rest) < 8:
			return 0, errTruncated
		case le.Uint32(rest) != crc32.ChecksumIEEE(dst[total:total+n]) || le.Uint32(rest[4:]) != uint32(n):
			return 0, errChecksum
		}
		total, src = total+n, rest[8:]
	}
	return total, checkEnd(src)
}

// SizeHint returns the decoded size that src claims, or 0. It may be wrong.
func SizeHint(src []byte) int {
	if !isGzip(src) || len(src) < 4 {
		return 0
	}
	return int(le.Uint32(src[len(src)-4:]))
}

// DecodeZlib decodes one zlib stream.
func DecodeZlib(dst, src []byte) (int, error) {
	const presetDictionary = 0x20
	switch {
	case len(src) < 2:
		return 0, errTruncated
	case src[0]&0x8F != methodDeflate || binary.BigEndian.Uint16(src)%31 != 0:
		return 0, errors.New("no gzip or zlib header")
	case src[1]&presetDictionary != 0:
		return 0, errors.New("stream needs a preset dictionary")
	}
	n, rest, err := inflate(dst, src[2:])
	switch {
	case err != nil:
		return 0, err
	case len(rest) < 4:
		return 0, errTruncated
	case binary.BigEndian.Uint32(rest) != checksum.Adler32(dst[:n]):
		return 0, errChecksum
	}
	return n, checkEnd(rest[4:])
}

// checkEnd allows zeros, which writers of fixed-size records leave.
func checkEnd(rest []byte) error {
	if len(bytes.TrimLeft(rest, "\x00")) > 0 {
		return fmt.Errorf("%d stray bytes follow the stream", len(rest))
	}
	return nil
}

// skipGzipHeader follows RFC 1952, section 2.3.
func skipGzipHeader(src []byte) ([]byte, error) {
	const (
		fixedSize                             = 10
		hasCRC, hasExtra, hasName, hasComment = 2, 4, 8, 16
		reserved                              = 0xE0
	)
	if len(src) < fixedSize {
		return nil, errTruncated
	}
	flags, rest := src[3], src[fixedSize:]
	if src[2] != methodDeflate || flags&reserved != 0 {
		return nil, errors.New("invalid gzip header")
	}
	if flags&hasExtra != 0 {
		if len(rest) < 2 || len(rest)-2 < int(le.Uint16(rest)) {
			return nil, errTruncated
		}
		rest = rest[2+int(le.Uint16(rest)):]
	}
	for _, text := range [...]byte{hasName, hasComment} {
		if flags&text != 0 {
			_, rest, _ = bytes.Cut(rest, []byte{0})
		}
	}
	if flags&hasCRC != 0 {
		if len(rest) < 2 {
			return nil, errTruncated
		}
		if le.Uint16(rest) != uint16(crc32.ChecksumIEEE(src[:len(src)-len(rest)])) {
			return nil, errChecksum
		}
		rest = rest[2:]
	}
	return rest, nil
}
