package icechunk

import (
	"context"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

func (o object) reference() blobstore.Reference {
	if o.file == (format.ID{}) {
		return blobstore.Reference{Data: []byte(o.inline)}
	}
	return blobstore.Reference{Key: format.ChunkKey(o.file), Length: o.length}
}

func (c *changes) find(ctx context.Context, text string) (blobstore.Reference, error) {
	key := classify(text)
	c.mu.RLock()
	ref, written := c.written(key)
	deleted := !written && c.deleted(text)
	c.mu.RUnlock()
	switch {
	case written:
		return ref, nil
	case deleted:
		return ref, gozarr.ErrNotFound
	}
	return c.base.Find(ctx, text)
}

// written returns what the session has under a key. The caller holds the lock.
func (c *changes) written(key sessionKey) (blobstore.Reference, bool) {
	switch e := c.edits[key.path]; {
	case key.kind == scratchKey:
		o, ok := c.scratch[key.text]
		return o.reference(), ok
	case e == nil:
		return blobstore.Reference{}, false
	case key.kind == documentKey:
		return blobstore.Reference{Data: e.document}, e.document != nil
	default:
		o := e.chunks[key.index]
		return o.reference(), o.length > 0
	}
}

// deleted reports whether the session has deleted what the base snapshot may have under a key.
// The caller holds the lock.
func (c *changes) deleted(key string) bool {
	for path, rest := range splits(key) {
		e := c.edits[path]
		switch {
		case e == nil || e.old == nil:
		case rest == documentName:
			return e.removed
		case e.old.Array != nil:
			if index, isChunk := e.survivors.parseKey(rest); isChunk {
				o, changed := e.chunks[packIndex(index)]
				return e.removed || !e.survivors.contains(index) || changed && o.length == 0
			}
		}
	}
	return false
}

// list holds no lock while it calls visit, which may write.
func (c *changes) list(ctx context.Context, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	l := newListing(dir, shallow, visit)
	own, amongChunks := c.writtenBeneath(l)
	for key, size := range own {
		if err := l.add(key, size); err != nil {
			return err
		}
	}
	// A folder of chunks is gone if all that it held was deleted, which takes a full listing to tell.
	base := newListing(dir, shallow && !amongChunks, func(e blobstore.Entry) error {
		if e.Dir {
			return l.add(e.Key+"/", 0)
		}
		c.mu.RLock()
		deleted := c.deleted(e.Key)
		c.mu.RUnlock()
		if _, listed := own[e.Key]; listed || deleted {
			return nil
		}
		return l.add(e.Key, e.Size)
	})
	return c.base.list(ctx, dir, base, func(node *format.Node) bool {
		c.mu.RLock()
		defer c.mu.RUnlock()
		e := c.edits[node.Path]
		return e != nil && e.removed
	})
}

// writtenBeneath returns the sizes of the session's objects that a listing needs. It also reports
// whether the listing's folder is in an array from which chunks may have been deleted.
func (c *changes) writtenBeneath(l *listing) (sizes map[string]int64, amongChunks bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	sizes = map[string]int64{}
	folders := map[string]bool{}
	add := func(key string, size int64) {
		if folder := l.folderOf(key); strings.HasPrefix(key, l.prefix) && (folder == "" || !folders[folder]) {
			sizes[key], folders[folder] = size, true
		}
	}
	for key, o := range c.scratch {
		add(key, o.length)
	}
	folder := "/" + strings.TrimSuffix(l.prefix, "/")
	for path, e := range c.edits {
		inside := within(folder, path)
		if !inside && !within(path, folder) {
			continue
		}
		if e.document != nil {
			add(keyPrefix(path)+documentName, int64(len(e.document)))
		}
		amongChunks = amongChunks || inside && e.kept() && e.shrunk
		for index, o := range e.chunks {
			if o.length == 0 {
				amongChunks = amongChunks || inside && e.kept()
				continue
			}
			add(keyOf(path, index.unpack()), o.length)
			if l.shallow && !inside {
				break // One folder stands for them all.
			}
		}
	}
	return sizes, amongChunks
}
