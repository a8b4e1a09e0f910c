package icechunk

import (
	"context"
	"fmt"

	"golang.org/x/sync/semaphore"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/lru"
)

const (
	defaultManifestCache = 128 << 20
	// fewestManifests always fit in the cache, however large they are. Otherwise a read would fetch
	// a large one again for each chunk, or whenever it had turned to another array in between.
	fewestManifests = 5
	// bytesPerRef is about what a reference takes in a decompressed manifest.
	bytesPerRef = 100
)

// A manifestCache keeps decoded manifests, and bounds the memory of those that are on their way.
type manifestCache struct {
	kept     *lru.Cache[struct{}, format.ID, *format.Manifest]
	loading  *semaphore.Weighted
	mostCost int // what one manifest counts for at most
}

func newManifestCache(capacity int) *manifestCache {
	return &manifestCache{
		kept:     lru.New[struct{}, format.ID, *format.Manifest](capacity, nil),
		loading:  semaphore.NewWeighted(int64(capacity / 2)),
		mostCost: capacity / fewestManifests,
	}
}

// manifest returns a manifest of a snapshot. However many goroutines want it, it is fetched once.
func (r *Repository) manifest(ctx context.Context, s *format.Snapshot, id format.ID) (*format.Manifest, error) {
	c := r.manifests
	return c.kept.Get(ctx, struct{}{}, id, func() (*format.Manifest, int, error) {
		info, _ := s.Manifest(id)
		stored := int64(min(info.Size, format.MaxFileSize))
		weight := min(2*stored+bytesPerRef*int64(info.Refs), int64(c.mostCost))
		if err := c.loading.Acquire(ctx, weight); err != nil {
			return nil, 0, err
		}
		defer c.loading.Release(weight)
		key := format.ManifestKey(id)
		m, err := readFile(ctx, r, key, max(stored, maxStoredFile), func(file []byte) (*format.Manifest, error) {
			m, err := format.DecodeManifest(file, id)
			if err == nil {
				err = checkCount(m, info)
			}
			return m, err
		})
		if err != nil {
			return nil, 0, r.required(key, err)
		}
		return m, min(m.Size(), c.mostCost), nil
	})
}

// checkCount notices a manifest that has lost references. The files have no checksum.
func checkCount(m *format.Manifest, info format.ManifestInfo) error {
	var count int64
	for i := range m.Arrays {
		count += int64(m.Arrays[i].Len())
	}
	if info.Refs != 0 && count != int64(info.Refs) {
		return fmt.Errorf("%w: it has %d references, and its snapshot counts %d", gozarr.ErrCorrupt, count, info.Refs)
	}
	return nil
}

// arrayManifest returns the references that one of an array's manifests has for it.
func (r *Repository) arrayManifest(ctx context.Context, s *format.Snapshot, node *format.Node, ref *format.ManifestRef) (*format.ArrayManifest, error) {
	m, err := r.manifest(ctx, s, ref.ID)
	if err != nil {
		return nil, err
	}
	refs := m.Array(node.ID)
	if refs == nil {
		return nil, r.fileError(format.ManifestKey(ref.ID), fmt.Errorf("%w: it has no references for the array %.200q", gozarr.ErrCorrupt, node.Path))
	}
	return refs, nil
}
