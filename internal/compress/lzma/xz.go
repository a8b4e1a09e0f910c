package lzma

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/crc64"
	"io"

	"github.com/ulikunitz/xz/lzma"
)

// A stream is a header, blocks, an index of the blocks and a footer. The index and
// footer follow from what is before them, so a reader makes them and compares.
const (
	xzMagic      = "\xFD7zXZ\x00"
	xzHeaderSize = 12
)

// Check is the kind of checksum that follows each block.
type Check int

// The values are those of the xz format.
const (
	NoCheck Check = 0
	CRC32   Check = 1
	CRC64   Check = 4
	SHA256  Check = 10
)

// Known reports whether c is one of the constants.
func (c Check) Known() bool { return c == NoCheck || c == CRC32 || c == CRC64 || c == SHA256 }

func (c Check) sum(data []byte) []byte {
	switch c {
	case CRC32:
		return le.AppendUint32(nil, crc32.ChecksumIEEE(data))
	case CRC64:
		return le.AppendUint64(nil, crc64.Checksum(data, crc64.MakeTable(crc64.ECMA)))
	case SHA256:
		sum := sha256.Sum256(data)
		return sum[:]
	}
	return nil
}

func (c Check) header() []byte { return append([]byte(xzMagic), withCRC([]byte{0, byte(c)})...) }

func withCRC(b []byte) []byte { return le.AppendUint32(b, crc32.ChecksumIEEE(b)) }

// padding returns the zeros that bring n bytes to a multiple of four.
func padding(n int) []byte { return make([]byte, -n&3) }

// index collects the sizes of a stream's blocks.
type index struct {
	check   Check
	count   uint64
	records []byte
}

// add records a block of the given length so far, and returns the bytes that end it.
func (x *index) add(length int, data []byte) []byte {
	sum := x.check.sum(data)
	x.count++
	x.records = binary.AppendUvarint(binary.AppendUvarint(x.records, uint64(length+len(sum))), uint64(len(data)))
	return append(padding(length), sum...)
}

// trailer returns the index and the footer.
func (x *index) trailer() []byte {
	b := append(binary.AppendUvarint([]byte{0}, x.count), x.records...)
	b = withCRC(append(b, padding(len(b))...))
	fields := append(le.AppendUint32(nil, uint32(len(b)/4-1)), 0, byte(x.check))
	return append(append(le.AppendUint32(b, crc32.ChecksumIEEE(fields)), fields...), "YZ"...)
}

func (o *Options) appendXZ(dst, src []byte) ([]byte, error) {
	header := []byte{0, byte(len(o.Chain.distances))}
	for _, distance := range o.Chain.distances {
		header = append(header, deltaID, 1, byte(distance-1))
	}
	header = append(header, lzma2ID, 1, lzma.EncodeDictCap(int64(o.Chain.dictionaryFor(len(src)))))
	header = append(header, padding(len(header))...)
	header[0] = byte(len(header) / 4)

	dst = append(dst, o.Check.header()...)
	start := len(dst)
	dst, err := o.Chain.encode(append(dst, withCRC(header)...), src, false)
	if err != nil {
		return nil, err
	}
	x := index{check: o.Check}
	dst = append(dst, x.add(len(dst)-start, src)...)
	return append(dst, x.trailer()...), nil
}

// decodeXZ reads one or more streams, each perhaps followed by padding.
func decodeXZ(dst, src []byte) (int, error) {
	total := 0
	for len(src) > 0 {
		if len(src) < xzHeaderSize || !bytes.HasPrefix(src, Check(src[7]).header()) {
			return 0, errors.New("invalid xz header, or stray bytes after a stream")
		}
		x := index{check: Check(src[7])}
		if !x.check.Known() {
			return 0, fmt.Errorf("%w: xz check %d", errors.ErrUnsupported, x.check)
		}
		var ok bool
		for src = src[xzHeaderSize:]; len(src) > 0 && src[0] != 0; {
			chain, body, err := parseBlockHeader(src)
			if err != nil {
				return 0, err
			}
			n, rest, err := chain.decode(dst[total:], body, -1)
			if err != nil {
				return 0, err
			}
			if src, ok = bytes.CutPrefix(rest, x.add(len(src)-len(rest), dst[total:total+n])); !ok {
				return 0, errors.New("xz checksum is wrong or cut short")
			}
			total += n
		}
		if src, ok = bytes.CutPrefix(src, x.trailer()); !ok {
			return 0, errors.New("xz index is wrong or cut short")
		}
		for len(src) >= 4 && le.Uint32(src) == 0 {
			src = src[4:]
		}
	}
	return total, nil
}

func parseBlockHeader(src []byte) (c Chain, body []byte, err error) {
	const reservedFlags, hasCompressedSize, hasSize = 0x3C, 0x40, 0x80
	invalid := errors.New("invalid xz block header")
	end := 4 * int(src[0])
	if len(src) < end+4 {
		return c, nil, io.ErrUnexpectedEOF
	}
	flags, fields := src[1], src[2:end]
	if le.Uint32(src[end:]) != crc32.ChecksumIEEE(src[:end]) || flags&reservedFlags != 0 {
		return c, nil, invalid
	}
	number := func() uint64 {
		v, n := binary.Uvarint(fields)
		fields = fields[max(n, 0):]
		return v
	}
	// The index repeats these sizes, and is checked.
	for _, size := range [...]byte{hasCompressedSize, hasSize} {
		if flags&size != 0 {
			number()
		}
	}
	for left := int(flags & 3); left >= 0; left-- {
		id := number()
		if id != deltaID && id != lzma2ID {
			return c, nil, unsupportedFilter(id)
		}
		if number() != 1 || len(fields) == 0 || (id == lzma2ID) != (left == 0) {
			return c, nil, invalid
		}
		if id == deltaID {
			c.distances = append(c.distances, int(fields[0])+1)
		}
		fields = fields[1:]
	}
	return c, src[end+4:], nil
}
