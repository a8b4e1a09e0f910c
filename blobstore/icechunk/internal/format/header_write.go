package format

import (
	"crypto/rand"
	"encoding/binary"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
	"github.com/gozarr/gozarr/internal/compress/zstd"
)

const (
	writerName     = "gozarr"
	fileIdentifier = "Ichk"
	zstdLevel      = 3
	// maxCarried limits the old bytes that a file holds for the sake of unknown fields.
	maxCarried = 64 << 20
)

var le = binary.LittleEndian

// NewID returns a random id.
func NewID() (id ID) {
	rand.Read(id[:])
	return id
}

// NewNodeID returns a random id.
func NewNodeID() (id NodeID) {
	rand.Read(id[:])
	return id
}

// pack returns a file of the latest spec, with the flatbuffer whose root the function writes.
//
// Unknown fields are kept by copying ranges of an old file, which are wrong if that is damaged.
// So a file that has such a copy is read back with decode, before it can replace one that reads.
func pack[T any](kind FileType, decode func([]byte) (T, error), root func(*flat.Writer) flat.Offset) ([]byte, error) {
	body, carried, err := flat.Build(fileIdentifier, maxCarried, root)
	if err != nil {
		return nil, fmt.Errorf("%v: %w", kind, err)
	}
	header := append(fmt.Appendf(nil, "%s%-*s", Magic, WriterSize, writerName), LatestSpec, byte(kind), ZstdCompressed)
	file, err := zstd.Append(header, body, zstdLevel, true)
	if err == nil && len(body) > max(anySize, maxRatio*(len(file)-HeaderSize)) {
		err = fmt.Errorf("%w: %v of %d bytes compresses too well to be read back", gozarr.ErrTooLarge, kind, len(body))
	}
	if err == nil && carried {
		if _, err := decode(file); err != nil {
			return nil, fmt.Errorf("%v has unknown fields that cannot be kept: %w", kind, err)
		}
	}
	return file, err
}

func writeIndex(w *flat.Writer, index []uint32) flat.Field {
	data := make([]byte, 0, 64)
	for _, n := range index {
		data = le.AppendUint32(data, n)
	}
	return w.Structs(data, 4)
}

// ifAny returns an optional vector, which is left out if it is empty.
func ifAny(length int, vector flat.Field) flat.Field {
	if length == 0 {
		return flat.Field{}
	}
	return vector
}
