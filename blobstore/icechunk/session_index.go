package icechunk

import (
	"context"
	"fmt"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// maxInlineHeld is how many bytes of inline chunks a session keeps in memory. Further small chunks
// get files of their own.
const maxInlineHeld = 64 << 20

// sessionIndex is a session as a [blobstore.WritableIndex].
type sessionIndex struct{ s *Session }

func (x sessionIndex) Close() error { return nil }

func (x sessionIndex) Find(ctx context.Context, key string) (blobstore.Reference, error) {
	return x.s.changes.Load().find(ctx, key)
}

func (x sessionIndex) List(ctx context.Context, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	return x.s.changes.Load().list(ctx, dir, shallow, visit)
}

// write makes a change, unless the session has ended.
func (x sessionIndex) write(change func(*changes) error) error {
	x.s.gate.RLock()
	defer x.s.gate.RUnlock()
	if x.s.closed != nil {
		return x.s.closed
	}
	return change(x.s.changes.Load())
}

func (x sessionIndex) Set(ctx context.Context, text string, data []byte) error {
	return x.write(func(c *changes) error {
		key := classify(text)
		switch {
		case key.kind == strayKey:
			return errStray(text)
		case key.kind == documentKey:
			return c.setDocument(key.path, data)
		case key.kind == chunkKey && len(data) == 0:
			return fmt.Errorf("%w: Icechunk takes no empty chunk", gozarr.ErrInvalid)
		}
		o := object{length: int64(len(data))}
		if len(data) == 0 || len(data) <= int(x.s.settings.InlineBytes) && c.inlineHeld.Load() < maxInlineHeld {
			o.inline = string(data)
		} else {
			o.file = format.NewID()
			if err := x.s.files.put(ctx, format.ChunkKey(o.file), data); err != nil {
				c.abandon(o) // The file may have been stored all the same.
				return err
			}
		}
		c.setObject(key, o)
		return nil
	})
}

func (x sessionIndex) Delete(ctx context.Context, text string) error {
	return x.write(func(c *changes) error { return c.delete(ctx, text) })
}

func (x sessionIndex) DeleteAll(ctx context.Context, dir string) error {
	return x.write(func(c *changes) error {
		c.deleteNodes(dir)
		// What is left is scratch, or the folder is among an array's chunks.
		return c.list(ctx, dir, false, func(e blobstore.Entry) error { return c.delete(ctx, e.Key) })
	})
}

// deleteNodes removes the nodes at and beneath a folder, without reading their manifests.
func (c *changes) deleteNodes(dir string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, node := range nodesAt(c.base.snapshot, "/"+dir) {
		c.edit(node.Path)
	}
	for path, e := range c.edits {
		if within(path, "/"+dir) {
			c.removeNode(e)
			c.dropChunks(e, func([]uint32) bool { return true })
		}
	}
}

// within reports whether a node's path is another one, or lies beneath it.
func within(path, above string) bool {
	rest, ok := strings.CutPrefix(path, above)
	return ok && (rest == "" || above == "/" || rest[0] == '/')
}

// nodesAt returns a snapshot's nodes at and beneath a path.
func nodesAt(s *format.Snapshot, path string) (nodes []*format.Node) {
	for i, _ := s.Search(path); i < len(s.Nodes) && strings.HasPrefix(s.Nodes[i].Path, path); i++ {
		if within(s.Nodes[i].Path, path) {
			nodes = append(nodes, &s.Nodes[i])
		}
	}
	return nodes
}
