package deflate

import (
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/gozarr/gozarr/internal/compress/checksum"
	"github.com/gozarr/gozarr/internal/pool"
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

type compressor struct {
	flate *flate.Writer
	out   []byte
}

func (c *compressor) Write(p []byte) (int, error) {
	c.out = append(c.out, p...)
	return len(p), nil
}

var compressors [MaxLevel + 1]sync.Pool

// libraryLevels has, for each of zlib's levels, the library's that compresses as well.
var libraryLevels = [MaxLevel + 1]int{0, 4, 4, 5, 6, 6, 7, 7, 8, 9}

// appendRaw appends a DEFLATE stream: the library's, unless our slower encoder makes
// a shorter one. The library's can be several times zlib's for data that compresses
// well, so there both run. For other data a sample shows whether that would pay.
func appendRaw(dst, src []byte, level int) ([]byte, error) {
	out, err := appendLibrary(dst, src, libraryLevels[level])
	if err != nil || level == 0 {
		return out, err
	}
	room := pool.Get(pool.CompressedRoom(len(src)))
	defer pool.Put(room)
	const sampleSize, highRatio = 16 << 10, 8
	size := len(out) - len(dst)
	if len(src) > 2*sampleSize && highRatio*size > len(src) {
		start := (len(src) - sampleSize) / 2
		if sample := appendOwn(room[:0], src[:start+sampleSize], start, level); len(sample)*len(src) > size*sampleSize/20*19 {
			return out, nil
		}
	}
	if own := appendOwn(room[:0], src, 0, level); len(own) < size {
		return append(out[:len(dst)], own...), nil
	}
	return out, nil
}

func appendLibrary(dst, src []byte, level int) ([]byte, error) {
	c, ok := compressors[level].Get().(*compressor)
	if !ok {
		w, err := flate.NewWriter(nil, level)
		if err != nil {
			return nil, err
		}
		c = &compressor{flate: w}
	}
	c.out = dst
	c.flate.Reset(c)
	_, err := c.flate.Write(src)
	if err == nil {
		err = c.flate.Close()
	}
	dst, c.out = c.out, nil
	compressors[level].Put(c)
	return dst, err
}
