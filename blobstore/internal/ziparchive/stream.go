package ziparchive

import (
	"bufio"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr"
)

const (
	// readAhead is how many packed bytes a stream fetches with one request.
	readAhead = 4 << 20
	// maxZstdWindow is the window that zstd's own tools accept by default.
	maxZstdWindow = 128 << 20
)

// A stream decompresses one member from its start. It can only move forward, serves one
// read at a time, and is of no further use once a read has failed.
type stream struct {
	packed       packedReader
	decompressor io.ReadCloser // nil until the first read
	position     int64         // how many bytes have been decompressed
	crc          uint32        // of those bytes
}

func newStream(m *Member) *stream { return &stream{packed: packedReader{member: m}} }

// readAt skips to off, which must not be before the stream's position, and fills p.
// A read that reaches the member's end also checks the member's size and CRC.
func (s *stream) readAt(ctx context.Context, p []byte, off int64) error {
	m := s.packed.member
	s.packed.ctx = ctx
	err := s.decompress(p, off)
	s.packed.ctx = nil // An idle stream must not keep its last caller's values alive.
	switch {
	case s.packed.err != nil:
		return s.packed.err
	case err != nil:
		return fmt.Errorf("%w: the zip member does not decompress: %v", gozarr.ErrCorrupt, err)
	case s.position == m.Size:
		return m.checkCRC(s.crc)
	}
	return nil
}

func (s *stream) decompress(p []byte, off int64) error {
	if s.decompressor == nil {
		if err := s.open(); err != nil {
			return err
		}
	}
	if _, err := io.CopyN(io.Discard, s, off-s.position); err != nil {
		return err
	}
	if _, err := io.ReadFull(s, p); err != nil {
		return err
	}
	if s.position == s.packed.member.Size {
		if extra, _ := io.CopyN(io.Discard, s.decompressor, 1); extra > 0 {
			return errors.New("it is longer than the directory says")
		}
	}
	return nil
}

func (s *stream) open() error {
	m := s.packed.member
	packed := bufio.NewReaderSize(&s.packed, int(min(m.packedSize, readAhead)))
	switch m.method {
	case methodBzip2:
		s.decompressor = io.NopCloser(bzip2.NewReader(packed))
	case methodZstd:
		decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderLowmem(true))
		if err != nil {
			return err
		}
		s.decompressor = decoder.IOReadCloser()
	default:
		s.decompressor = flate.NewReader(packed)
	}
	return nil
}

// Read decompresses the next bytes. It looks for cancellation itself, because the packed
// bytes of one request can take a long time to decompress.
func (s *stream) Read(p []byte) (int, error) {
	if err := s.packed.ctx.Err(); err != nil {
		s.packed.err = err
		return 0, err
	}
	n, err := s.decompressor.Read(p)
	s.position += int64(n)
	s.crc = crc32.Update(s.crc, crc32.IEEETable, p[:n])
	return n, err
}

func (s *stream) close() {
	if s.decompressor != nil {
		_ = s.decompressor.Close() // It only repeats the error of a read.
	}
}

// A packedReader reads a member's bytes in order, as they lie in the archive.
type packedReader struct {
	member *Member
	ctx    context.Context // of the read that is under way
	off    int64
	err    error // from the store or the context, which must not be reported as a damaged member
}

func (r *packedReader) Read(p []byte) (int, error) {
	if r.off == r.member.packedSize {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.member.packedSize-r.off)]
	if err := r.member.readPacked(r.ctx, p, r.off); err != nil {
		r.err = err
		return 0, err
	}
	r.off += int64(len(p))
	return len(p), nil
}
