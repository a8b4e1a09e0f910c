//go:build !purego

package zstd

import "github.com/gozarr/gozarr/internal/pool"

// A stream decodes a frame in order, into a buffer a few times the size of its window.
type stream struct {
	*decoder

	src    []byte
	size   int
	buffer []byte
	base   int // the offset in the content of buffer[0]
	kept   int // bytes that stay when the buffer is full
}

// openStream returns nil if the buffer would be no smaller than the content.
func openStream(src []byte, size int) *stream {
	d := decoders.Get().(*decoder)
	if !d.begin(src) || bufferParts*d.window >= size {
		decoders.Put(d)
		return nil
	}
	kept := max(d.window, leastKept)
	return &stream{decoder: d, src: src, size: size, buffer: pool.Get(bufferParts * kept), kept: kept}
}

// lend returns nil for a range that has left the buffer, and if the frame seems damaged.
func (s *stream) lend(offset, length int) []byte {
	end := offset + length
	finish := s.size-end < maxBlockSize // as in DecodePrefix
	for !s.finished && offset >= s.base && (finish || s.base+s.out < end) {
		if len(s.buffer)-s.out < maxBlockSize {
			s.base += s.out - s.kept
			s.out = copy(s.buffer, s.buffer[s.out-s.kept:s.out])
		}
		if !s.next(s.buffer[:min(len(s.buffer), s.size-s.base)], s.src) {
			return nil
		}
	}
	if offset < s.base || s.finished && s.base+s.out != s.size {
		return nil
	}
	return s.buffer[offset-s.base : end-s.base : end-s.base]
}

func (s *stream) close() {
	decoders.Put(s.decoder)
	pool.Put(s.buffer)
}
