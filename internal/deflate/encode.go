package deflate

import (
	"encoding/binary"
	"hash/crc32"
	"sync"

	"github.com/klauspost/compress/flate"

	"github.com/gozarr/gozarr/internal/checksum"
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

func appendRaw(dst, src []byte, level int) ([]byte, error) {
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
