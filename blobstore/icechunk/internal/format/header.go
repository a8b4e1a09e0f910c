// Package format is the model of Icechunk's metadata files, in spec versions 1 and 2.
//
// Decoded values share memory with the file that they came from, and must not be changed in
// place. Each has the table that it was read from in Raw, which may hold fields of a later
// revision of the spec. Raw is zero in a value that was not read from a file.
package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/zstd"
	"github.com/gozarr/gozarr/internal/pool"
)

// A metadata file starts with Magic, the writer's name padded with spaces, and one byte each for
// the spec version, the file type and the compression. A flatbuffer follows.
const (
	Magic      = "ICE🧊CHUNK"
	WriterSize = 24
	HeaderSize = len(Magic) + WriterSize + 3

	// LatestSpec is the newest spec version that is understood.
	LatestSpec = 2

	Uncompressed   = 0
	ZstdCompressed = 1
)

const (
	// MaxFileSize limits a metadata file, both as stored and decompressed. It is the most that a
	// flatbuffer can hold.
	MaxFileSize = 1<<31 - 1
	// The zstd frames declare no size. A file may decompress to anySize, or to maxRatio times its
	// stored size if that is more. Manifests of identical inline chunks reach a ratio of about 200.
	anySize  = 64 << 20
	maxRatio = 1000
)

// A FileType says which flatbuffer a file holds.
type FileType uint8

// The types of metadata file.
const (
	SnapshotFile    FileType = 1
	ManifestFile    FileType = 2
	TransactionFile FileType = 4
	RepoFile        FileType = 6
)

func (t FileType) String() string {
	switch t {
	case SnapshotFile:
		return "a snapshot"
	case ManifestFile:
		return "a manifest"
	case TransactionFile:
		return "a transaction log"
	case RepoFile:
		return "a repo file"
	}
	return fmt.Sprintf("a file of type %d", uint8(t))
}

// Unpack checks a file's header, and returns its spec version and its flatbuffer, which may be
// part of file.
func Unpack(file []byte, want FileType) (spec uint8, body []byte, err error) {
	if len(file) < HeaderSize || !bytes.HasPrefix(file, []byte(Magic)) {
		return 0, nil, fmt.Errorf("%w: it does not start with Icechunk's header", gozarr.ErrCorrupt)
	}
	spec, kind, compression := file[HeaderSize-3], FileType(file[HeaderSize-2]), file[HeaderSize-1]
	body = file[HeaderSize:]
	switch {
	case spec > LatestSpec:
		err = newerSpec(spec)
	case spec == 0:
		err = fmt.Errorf("%w: its header has spec version 0", gozarr.ErrCorrupt)
	case kind != want:
		err = fmt.Errorf("%w: it is %v, not %v", gozarr.ErrCorrupt, kind, want)
	case compression == ZstdCompressed:
		body, err = decompress(body)
	case compression != Uncompressed:
		err = fmt.Errorf("%w: its header names compression number %d", gozarr.ErrUnsupported, compression)
	}
	return spec, body, err
}

func newerSpec(spec uint8) error {
	return fmt.Errorf("%w: it has Icechunk spec version %d, and the newest that can be read is %d", gozarr.ErrUnsupported, spec, LatestSpec)
}

func decompress(frames []byte) ([]byte, error) {
	bound, err := zstd.Bound(frames)
	if err != nil {
		return nil, fmt.Errorf("%w: zstd: %w", gozarr.ErrCorrupt, err)
	}
	limit := int(min(max(anySize, maxRatio*int64(len(frames))), MaxFileSize))
	body := pool.Fresh(min(bound, limit))
	n, err := zstd.Decode(body, frames)
	switch {
	case errors.Is(err, io.ErrShortBuffer) && bound > limit:
		return nil, fmt.Errorf("%w: its %d bytes decompress to more than %d", gozarr.ErrTooLarge, len(frames), limit)
	case err != nil:
		return nil, fmt.Errorf("%w: zstd: %w", gozarr.ErrCorrupt, err)
	case n < len(body)/2 && n < anySize:
		// The bound counts whole blocks, which is far too much to keep for a small file.
		return bytes.Clone(body[:n]), nil
	}
	return body[:n], nil
}
