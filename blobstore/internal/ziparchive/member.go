package ziparchive

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"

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
	// inflatedBudget bounds the compressed members that an archive keeps decompressed. Without
	// them, each inner chunk of a deflated shard would inflate the shard again.
	inflatedBudget = 64 << 20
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
	case m.streamed():
		return m.archive.streams.readAt(ctx, m, p, off)
	}
	data, err := m.archive.inflated.Get(ctx, struct{}{}, m, func() ([]byte, int, error) {
		data := make([]byte, m.Size)
		return data, len(data), m.readAll(ctx, data)
	})
	if err == nil {
		copy(p, data[off:])
	}
	return err
}

// streamed reports whether the member is compressed, and too large to be kept decompressed.
func (m *Member) streamed() bool { return m.method != zip.Store && m.Size > inflatedBudget }

// ConfirmSize makes sure of a size that is out of proportion to the member's packed bytes,
// by unpacking them without keeping the result.
func (m *Member) ConfirmSize(ctx context.Context) error {
	const plausibleRatio = 16
	if m.Size/plausibleRatio <= m.packedSize {
		return nil
	}
	return m.unpack(ctx, nil, m.Size)
}

// readAll fills p with the whole member, and checks its CRC.
func (m *Member) readAll(ctx context.Context, p []byte) error {
	if len(p) == 0 {
		return m.checkCRC(0)
	}
	if m.method != zip.Store {
		return m.unpack(ctx, p, 0)
	}
	if err := m.readPacked(ctx, p, 0); err != nil {
		return err
	}
	return m.checkCRC(crc32.ChecksumIEEE(p))
}

func (m *Member) checkCRC(crc uint32) error {
	if crc != m.crc {
		return fmt.Errorf("%w: the zip member fails its CRC-32 checksum", gozarr.ErrCorrupt)
	}
	return nil
}

// unpack fills p from an offset in a compressed member, with a stream of its own.
func (m *Member) unpack(ctx context.Context, p []byte, off int64) error {
	s := newStream(m)
	defer s.close()
	return s.readAt(ctx, p, off)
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
