package chunkio

import (
	"context"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/strided"
)

// An Object is one version of a stored object. It is safe for concurrent use.
type Object interface {
	Cost() Cost
	// Get returns all of the object in a pooled buffer, or ErrTooLarge if it is longer than limit.
	Get(ctx context.Context, limit int) ([]byte, error)
	// ReadAt fills p. An offset of -len(p) reads the object's end.
	ReadAt(ctx context.Context, p []byte, offset int) error
	// Size costs no request once a read has been answered.
	Size(ctx context.Context) (int, error)

	// KeepIndex offers the index of an object that is a shard, for later reads. The object
	// must not keep encoded.
	KeepIndex(ctx context.Context, index Index, encoded []byte)
	// RecallIndex locates inner chunks by an index that was kept, or reports that it cannot.
	RecallIndex(ctx context.Context, chunks []InnerChunk) (bool, error)
}

// A Cost says what one request costs. It has the fields of blobstore.Cost.
type Cost struct {
	// Overhead is how many bytes could be transferred in the time that one more request takes.
	Overhead int64
	// Waits is set if requests should be in flight together.
	Waits bool
}

// Ranges says how to merge byte ranges. At 32 times the overhead a request is efficient, and
// yet one from local disk stays in the processor's cache.
func (c Cost) Ranges() strided.Windowing {
	const mostMerged = 128 << 20
	gap := int(min(c.Overhead, mostMerged))
	w := strided.Windowing{Gap: gap, Max: min(32*gap, mostMerged), Direct: 8 * gap}
	if c.Waits {
		w.Direct = w.Max // Saving a copy is not worth another round trip.
	}
	return w
}

// A Source is the stored bytes of one chunk: in memory, or a whole object, or a section of an
// object. The zero Source is a chunk that is not stored.
type Source struct {
	data           []byte
	object         Object
	offset, length int // of a section, which is never empty
}

// Memory returns the source of some bytes. Nil is an empty object, and not an absent one.
func Memory(data []byte) Source {
	if data == nil {
		data = []byte{}
	}
	return Source{data: data}
}

// SourceOf returns the source of a whole object.
func SourceOf(object Object) Source { return Source{object: object} }

// Stored reports whether the source may have bytes. An object shows that it has none by failing a request.
func (s Source) Stored() bool { return s.data != nil || s.object != nil }

// Bytes returns the content of a source in memory.
func (s Source) Bytes() []byte { return s.data }

func (s Source) inMemory() bool  { return s.data != nil }
func (s Source) isSection() bool { return s.length > 0 }
func (s Source) cost() Cost      { return s.object.Cost() }

// section returns the source of a range that lies inside s. An empty range is not stored.
func (s Source) section(offset, length int) Source {
	switch {
	case length == 0:
		return Source{}
	case s.inMemory():
		return Source{data: s.data[offset : offset+length : offset+length]}
	}
	return Source{object: s.object, offset: s.offset + offset, length: length}
}

// size returns the length of a source that is not in memory.
func (s Source) size(ctx context.Context) (int, error) {
	if s.isSection() {
		return s.length, nil
	}
	return s.object.Size(ctx)
}

// readAt is [Object.ReadAt] for a source that is not in memory.
func (s Source) readAt(ctx context.Context, p []byte, offset int) error {
	if s.isSection() {
		if offset < 0 {
			offset += s.length
		}
		if offset < 0 || offset+len(p) > s.length {
			return fmt.Errorf("%w: its %d bytes are too few", gozarr.ErrCorrupt, s.length)
		}
	}
	return s.object.ReadAt(ctx, p, s.offset+offset)
}

// get is [Object.Get] for a source that is not in memory.
func (s Source) get(ctx context.Context, limit int) ([]byte, error) {
	if !s.isSection() {
		return s.object.Get(ctx, limit)
	}
	if s.length > limit {
		return nil, tooLongToHold(s.length, limit)
	}
	room := s.length
	if !s.cost().Waits {
		// Few such reads are in flight. With one size for them all, the pool keeps few buffers.
		room = max(room, 128<<10)
	}
	data := pool.Get(room)[:s.length]
	return data, s.readAt(ctx, data, 0)
}

func tooLongToHold(size, limit int) error {
	return fmt.Errorf("%w: %d bytes of a shard are needed at once, and the limit is %d", gozarr.ErrTooLarge, size, limit)
}
