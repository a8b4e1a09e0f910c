package stored

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/chunkio"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

const (
	// indexCacheBytes bounds the indexes that one array keeps.
	indexCacheBytes = 32 << 20
	// Where a page is cheap to read again, indexes past this many bytes are kept only as
	// hashes. That keeps memory from growing with the array.
	wholeIndexBytes = 512 << 10

	// entryOverhead is what the cache takes for one index, beside the index itself.
	entryOverhead = 512

	entryBytes = 16
	pageSlots  = 128
	pageBytes  = pageSlots * entryBytes
)

var pageSeed = maphash.MakeSeed()

// A keptIndex is a shard index that passed its checks. It has either entries or pages.
type keptIndex struct {
	info blobstore.Info
	// entries are good for one version of the object.
	entries chunkio.Index
	// pages has a hash of each page of the stored entries, and is good for any version. A read
	// takes the entries from the object itself, and the hash shows that they are the checked ones.
	pages []uint64
}

// ForgetIndex makes the next read of a shard fetch its index and check it.
func (s *Objects) ForgetIndex(key string) { s.indexes.Drop(key) }

func (o *object) KeepIndex(ctx context.Context, index chunkio.Index, encoded []byte) {
	info, err := o.info(ctx)
	kept, size := &keptIndex{info: info, entries: index}, len(index)*entryBytes
	cheapPages := o.shard.PlainIndex && !o.Cost().Waits && o.Cost().Overhead <= 2*pageBytes
	crowded := size > pageBytes && o.indexes.Stats().Cost+size > wholeIndexBytes
	if cheapPages && (crowded || info.Version == "") {
		for page := range slices.Chunk(encoded[:size], pageBytes) {
			kept.pages = append(kept.pages, maphash.Bytes(pageSeed, page))
		}
		kept.entries, size = nil, 8*len(kept.pages)
	}
	o.ForgetIndex(o.key)
	if entry, mine := o.indexes.Claim(o.key, o.shard); mine {
		entry.Value = kept
		o.indexes.Finish(entry, size+entryOverhead, err == nil && (kept.pages != nil || info.Version != ""))
	}
}

func (o *object) RecallIndex(ctx context.Context, chunks []chunkio.InnerChunk) (bool, error) {
	kept, ok := o.indexes.Peek(o.key, o.shard)
	if !ok {
		return false, nil
	}
	if kept.pages != nil {
		return o.readPages(ctx, kept, chunks)
	}
	o.expected = kept.info
	kept.entries.Locate(chunks)
	if slices.ContainsFunc(chunks, func(c chunkio.InnerChunk) bool { return c.Length > 0 }) {
		return true, nil // Reading that chunk will check the version.
	}
	_, err := o.info(ctx)
	return true, err
}

// readPages locates chunks by the pages that hold their entries. It reports false if one has
// changed, or if they come to over half the index, which is then better read whole.
func (o *object) readPages(ctx context.Context, kept *keptIndex, chunks []chunkio.InnerChunk) (bool, error) {
	startsPage := func(i int) bool { return i == 0 || chunks[i].Slot/pageSlots != chunks[i-1].Slot/pageSlots }
	reads := 0
	for i := range chunks {
		if startsPage(i) {
			reads++
		}
	}
	size, err := o.Size(ctx)
	if err != nil || size != int(kept.info.Size) || reads > max(1, len(kept.pages)/2) {
		return false, err
	}
	start := (size + o.shard.IndexOffset()) % size
	page := pool.Get(pageBytes)
	defer pool.Put(page)
	for i := range chunks {
		number, slot := int(chunks[i].Slot/pageSlots), int(chunks[i].Slot%pageSlots)
		if startsPage(i) {
			stored := page[:min(pageBytes, o.shard.Slots*entryBytes-number*pageBytes)]
			if err := o.ReadAt(ctx, stored, start+number*pageBytes); err != nil || maphash.Bytes(pageSeed, stored) != kept.pages[number] {
				return false, err
			}
		}
		chunks[i].Offset, chunks[i].Length = chunkio.Index(unsafecast.Slice[[2]uint64](page)).Range(slot)
	}
	return true, nil
}
