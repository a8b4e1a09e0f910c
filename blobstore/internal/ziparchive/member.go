package ziparchive

import (
	"archive/zip"
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zstd"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/pool"
)

const (
	localHeaderSize      = 30
	localHeaderSignature = "PK\x03\x04"

	methodBzip2 = 12
	methodZstd  = 93

	// A member up to this size comes in one read with its header, at the price of a copy.
	smallMember = 4 << 20
	// The window that zstd's own tools accept by default.
	maxZstdWindow = 128 << 20
)

// ReadAt fills p from an offset inside the member. A read of all of it checks its CRC.
func (m *Member) ReadAt(ctx context.Context, p []byte, off int64) error {
	switch {
	case int64(len(p)) == m.Size:
		return m.readAll(ctx, p)
	case len(p) == 0:
		return nil
	case m.method == zip.Store:
		return m.readPacked(ctx, p, off)
	case m.Size > inflatedBudget:
		return m.unpack(ctx, p, off)
	}
	data, err := m.archive.inflated.get(ctx, m)
	if err == nil {
		copy(p, data[off:])
	}
	return err
}

// ConfirmSize makes sure of a size that is out of proportion to the member's packed bytes,
// by unpacking them without keeping the result.
func (m *Member) ConfirmSize(ctx context.Context) error {
	const plausibleRatio = 16
	if m.Size/plausibleRatio <= m.packedSize {
		return nil
	}
	return m.unpack(ctx, nil, m.Size)
}

func (m *Member) readAll(ctx context.Context, p []byte) (err error) {
	switch {
	case len(p) == 0:
	case m.method == zip.Store:
		err = m.readPacked(ctx, p, 0)
	default:
		err = m.unpack(ctx, p, 0)
	}
	if err == nil && crc32.ChecksumIEEE(p) != m.crc {
		return fmt.Errorf("%w: the zip member fails its CRC-32 checksum", gozarr.ErrCorrupt)
	}
	return err
}

// readPacked fills p from the member's bytes as they lie in the archive.
func (m *Member) readPacked(ctx context.Context, p []byte, off int64) error {
	a := m.archive
	start := m.dataStart.Load()
	if start == 0 {
		n := int64(localHeaderSize)
		if off == 0 && len(p) <= smallMember {
			n = min(int64(m.headerSize+len(p)), a.size-m.Header)
		}
		head := pool.Get(int(n))
		defer pool.Put(head)
		if err := a.readAt(ctx, head, m.Header); err != nil {
			return err
		}
		skip := localHeaderSize + int64(binary.LittleEndian.Uint16(head[26:])) + int64(binary.LittleEndian.Uint16(head[28:]))
		start = m.Header + skip
		if !bytes.HasPrefix(head, []byte(localHeaderSignature)) || m.packedSize > a.size-start {
			return fmt.Errorf("%w: the zip member's header is damaged", gozarr.ErrCorrupt)
		}
		m.dataStart.Store(start)
		if skip+off+int64(len(p)) <= n {
			copy(p, head[skip+off:])
			return nil
		}
	}
	return a.readAt(ctx, p, start+off)
}

// packedStream reads a member's packed bytes in order.
type packedStream struct {
	ctx    context.Context
	member *Member
	off    int64
	err    error // the store's, which must not pass for a damaged stream
}

func (s *packedStream) Read(p []byte) (int, error) {
	if s.off == s.member.packedSize {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), s.member.packedSize-s.off)]
	if err := s.member.readPacked(s.ctx, p, s.off); err != nil {
		s.err = err
		return 0, err
	}
	s.off += int64(len(p))
	return len(p), nil
}

// unpack decompresses the member from its start until p is full.
func (m *Member) unpack(ctx context.Context, p []byte, off int64) error {
	packed := &packedStream{ctx: ctx, member: m}
	r, err := m.decompressor(bufio.NewReaderSize(packed, int(min(m.packedSize, smallMember))))
	if err != nil {
		return err
	}
	defer r.Close()
	if _, err = io.CopyN(io.Discard, r, off); err == nil {
		_, err = io.ReadFull(r, p)
	}
	if err == nil && off+int64(len(p)) == m.Size {
		if n, _ := io.CopyN(io.Discard, r, 1); n > 0 {
			err = errors.New("it is longer than the directory says")
		}
	}
	if packed.err == nil && err != nil {
		return fmt.Errorf("%w: the zip member does not decompress: %v", gozarr.ErrCorrupt, err)
	}
	return packed.err
}

func (m *Member) decompressor(r io.Reader) (io.ReadCloser, error) {
	switch m.method {
	case methodBzip2:
		return io.NopCloser(bzip2.NewReader(r)), nil
	case methodZstd:
		decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderLowmem(true))
		if err != nil {
			return nil, err
		}
		return decoder.IOReadCloser(), nil
	}
	return flate.NewReader(r), nil
}
