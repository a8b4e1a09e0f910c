package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/delta"
	"github.com/parquet-go/parquet-go/format"
)

var errShortPage = damaged("a page has fewer values than its header says")

// cutPrefixed cuts off a byte string that follows its length.
func cutPrefixed(src []byte) (value, rest []byte, err error) {
	if len(src) < 4 || uint64(binary.LittleEndian.Uint32(src)) > uint64(len(src)-4) {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(src))
	return src[4:end:end], src[end:], nil
}

func decodeBytes(dst [][]byte, src []byte, n int, kind format.Type, encoding format.Encoding) ([][]byte, error) {
	switch {
	case kind != format.ByteArray:
		return nil, damaged("the values are %v, and not text or binary", kind)
	case encoding == format.DeltaLengthByteArray:
		return decodeDeltaLengths(dst, src, n)
	case encoding != format.Plain:
		return nil, unsupported("text or binary in the encoding %v", encoding)
	case n > len(src)/4:
		return nil, errShortPage
	}
	dst = slices.Grow(dst, n)
	for range n {
		value, rest, err := cutPrefixed(src)
		if err != nil {
			return nil, err
		}
		dst, src = append(dst, value), rest
	}
	return dst, checkPadding(src)
}

// checkPadding looks at what follows a page's values. fastparquet adds zeros there. Anything else
// is a value whose row was made null by damage.
func checkPadding(rest []byte) error {
	if len(bytes.TrimLeft(rest, "\x00")) > 0 {
		return damaged("a page has more values than rows that are not null")
	}
	return nil
}

func decodeIntegers(dst []int64, src []byte, n int, kind format.Type, encoding format.Encoding) ([]int64, error) {
	width := 8
	if kind == format.Int32 {
		width = 4
	}
	switch {
	case kind != format.Int32 && kind != format.Int64:
		return nil, damaged("the values are %v, and not integers", kind)
	case encoding == format.DeltaBinaryPacked && kind == format.Int64:
		return decodeDeltas(new(delta.BinaryPackedEncoding).DecodeInt64, dst, src, n)
	case encoding == format.DeltaBinaryPacked:
		return decodeDeltas(new(delta.BinaryPackedEncoding).DecodeInt32, dst, src, n)
	case encoding != format.Plain:
		return nil, unsupported("%v in the encoding %v", kind, encoding)
	case n > len(src)/width:
		return nil, errShortPage
	}
	dst = slices.Grow(dst, n)
	for i := range n {
		if width == 4 {
			dst = append(dst, int64(int32(binary.LittleEndian.Uint32(src[4*i:]))))
		} else {
			dst = append(dst, int64(binary.LittleEndian.Uint64(src[8*i:])))
		}
	}
	return dst, nil
}

// checkDeltaCount looks at the third number of a delta header, for which the library allocates.
func checkDeltaCount(src []byte, n int) error {
	var count uint64
	for range 3 {
		var length int
		if count, length = binary.Uvarint(src); length <= 0 {
			return errShortPage
		}
		src = src[length:]
	}
	if count != uint64(n) {
		return damaged("a page has %d values for %d rows", count, n)
	}
	return nil
}

func decodeDeltas[T int32 | int64](decode func([]T, []byte) ([]T, error), dst []int64, src []byte, n int) ([]int64, error) {
	if err := checkDeltaCount(src, n); err != nil {
		return nil, err
	}
	values, err := decode(nil, src)
	if err != nil || len(values) != n {
		return nil, damaged("a page of deltas: %v", err)
	}
	for _, value := range values {
		dst = append(dst, int64(value))
	}
	return dst, nil
}

func decodeDeltaLengths(dst [][]byte, src []byte, n int) ([][]byte, error) {
	if err := checkDeltaCount(src, n); err != nil {
		return nil, err
	}
	joined, offsets, err := new(delta.LengthByteArrayEncoding).DecodeByteArray(nil, src, nil)
	if err != nil || len(offsets) != n+1 || !slices.IsSorted(offsets) || int(offsets[n]) > len(joined) {
		return nil, damaged("a page of lengths and text: %v", err)
	}
	for i := range n {
		dst = append(dst, joined[offsets[i]:offsets[i+1]:offsets[i+1]])
	}
	return dst, nil
}

// decodePositions reads n positions in a dictionary of the given size.
func decodePositions(page []byte, n, size int) ([]uint32, error) {
	if len(page) == 0 || page[0] > 32 {
		return nil, damaged("a page has no valid bit width")
	}
	positions := make([]uint32, n)
	if err := decodeRuns(positions, page[1:], int(page[0])); err != nil {
		return nil, err
	}
	if int64(slices.Max(positions)) >= int64(size) {
		return nil, damaged("a value lies outside the dictionary")
	}
	return positions, nil
}

// decodeRuns fills dst from the hybrid of repeated and bit-packed runs. It asks only for the bytes
// that dst needs, because fastparquet does not pad its last run to eight values.
func decodeRuns(dst []uint32, src []byte, width int) error {
	mask := uint64(1)<<width - 1
	// bitsAt returns the bits of src from a position on, with zeros after its end.
	bitsAt := func(bit int) uint64 {
		var word [8]byte
		copy(word[:], src[bit/8:])
		return binary.LittleEndian.Uint64(word[:]) >> (bit % 8)
	}
	for len(dst) > 0 {
		header, length := binary.Uvarint(src)
		if length <= 0 {
			return errShortPage
		}
		src = src[length:]
		packed := header&1 == 1
		count := int(min(header>>1, uint64(len(dst))))
		size := (width + 7) / 8
		if packed {
			count = min(8*count, len(dst))
			size = (count*width + 7) / 8
		}
		if size > len(src) {
			return errShortPage
		}
		repeated := bitsAt(0) & (1<<(8*min(size, 4)) - 1)
		if !packed && repeated > mask {
			return damaged("a repeated value is wider than its page allows")
		}
		for i := range dst[:count] {
			if packed {
				dst[i] = uint32(bitsAt(i*width) & mask)
			} else {
				dst[i] = uint32(repeated)
			}
		}
		dst, src = dst[count:], src[size:]
	}
	return nil
}
