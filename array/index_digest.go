package array

import (
	"context"
	"encoding/binary"
	"hash/maphash"
	"math"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/pool"
)

const (
	entryBytes = 16 // a little-endian offset and length
	pageSlots  = 128
)

var digestSeed = maphash.MakeSeed()

// An indexDigest stands in for a shard index that was read and found sound: it has a hash of
// each page of the stored entries. Entries are then read from the object that the chunks come
// from, so they cannot be stale, and the hash shows that they are the ones that were checked.
type indexDigest struct {
	objectSize int64
	pages      []uint64
}

// digestOf takes a stored index of plain entries.
func digestOf(encoded []byte, slots int, objectSize int64) *indexDigest {
	d := &indexDigest{objectSize, make([]uint64, (slots+pageSlots-1)/pageSlots)}
	for page := range d.pages {
		from, to := pageBounds(page, slots)
		d.pages[page] = maphash.Bytes(digestSeed, encoded[from:to])
	}
	return d
}

// suits reports whether taking the pages of these slots, in turn, reads at most half the index.
func (d *indexDigest) suits(slots []int) bool {
	reads, held := 0, -1
	for _, slot := range slots {
		if page := slot / pageSlots; page != held {
			reads, held = reads+1, page
		}
	}
	return reads <= max(1, len(d.pages)/2)
}

func plainEntry(stored []byte, i int) (offset, length int, present bool) {
	entry := stored[i*entryBytes:][:entryBytes]
	start := binary.LittleEndian.Uint64(entry)
	return int(start), int(binary.LittleEndian.Uint64(entry[8:])), start != math.MaxUint64
}

func pageBounds(page, slots int) (from, to int) {
	return page * pageSlots * entryBytes, min((page+1)*pageSlots, slots) * entryBytes
}

// locateByDigest is locate, from the pages that hold the wanted entries. It reports false if
// they cannot be read or have changed; reading the whole index then finds out why.
func (f innerFetch) locateByDigest(ctx context.Context, object *blobstore.Snapshot, d *indexDigest) (pieces []piece, absent []int, ok bool) {
	if info, err := object.Info(ctx); err != nil || info.Size != d.objectSize {
		return nil, nil, false
	}
	shard := f.l.Shard()
	start := int64(shard.IndexOffset())
	if start < 0 {
		start += d.objectSize
	}
	buffer := pool.Get(pageSlots * entryBytes)
	defer pool.Put(buffer)
	held, ok := -1, true
	pieces, absent = f.locate(func(slot int) (offset, length int, present bool) {
		if page := slot / pageSlots; ok && page != held {
			from, to := pageBounds(page, shard.Slots())
			stored := buffer[:to-from]
			held, ok = page, object.ReadAt(ctx, stored, start+int64(from)) == nil && maphash.Bytes(digestSeed, stored) == d.pages[page]
		}
		if !ok {
			return 0, 0, false
		}
		return plainEntry(buffer, slot%pageSlots)
	})
	return pieces, absent, ok
}
