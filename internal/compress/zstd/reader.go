package zstd

import (
	"fmt"

	"github.com/gozarr/gozarr/internal/pool"
)

const (
	// MaxLoan is the most that [Reader.Lend] gives at once.
	MaxLoan = 128 << 10

	// A full buffer keeps one part of itself, and so copies half of what is decoded.
	bufferParts = 3
	// The part that is kept holds a loan while the frame is finished after it.
	leastKept   = MaxLoan + maxBlockSize
	leastBuffer = bufferParts * leastKept
)

// A Reader gives ranges of a frame's content as it is decoded, while they are still in the
// processor's cache. Going back further than the frame's window costs one whole decoding.
type Reader struct {
	src    []byte
	size   int
	stream *stream // nil once it has failed to lend
	whole  []byte
}

// NewReader returns nil unless src is a single frame that declares size, has no checksum
// to skip and is several windows long, and this build can decode it a block at a time.
func NewReader(src []byte, size int) *Reader {
	if size <= leastBuffer || !readableInPart(src, size) {
		return nil
	}
	s := openStream(src, size)
	if s == nil {
		return nil
	}
	return &Reader{src: src, size: size, stream: s}
}

// Lend returns a range of the content, which is read-only and valid until the next call.
func (r *Reader) Lend(offset, length int) ([]byte, error) {
	if offset < 0 || length < 0 || length > min(MaxLoan, r.size-offset) {
		return nil, fmt.Errorf("%d bytes at offset %d are outside the %d of a zstd frame", length, offset, r.size)
	}
	if r.stream != nil {
		if loan := r.stream.lend(offset, length); loan != nil {
			return loan, nil
		}
		r.Close()
	}
	if r.whole == nil {
		whole := pool.Get(r.size)
		if _, err := Decode(whole, r.src); err != nil { // It checks the declared size.
			pool.Put(whole)
			return nil, err
		}
		r.whole = whole
	}
	return r.whole[offset : offset+length : offset+length], nil
}

// Close releases the reader's buffers.
func (r *Reader) Close() {
	if r.stream != nil {
		r.stream.close()
	}
	pool.Put(r.whole)
	r.stream, r.whole = nil, nil
}
