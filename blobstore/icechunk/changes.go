package icechunk

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

// changes is what a session has written over its base snapshot.
type changes struct {
	base       *snapshotIndex
	inlineHeld atomic.Int64

	mu      sync.RWMutex
	edits   map[string]*edit // by the node's path
	scratch map[string]object
	// replaced has the files of objects that were overwritten, deleted or abandoned. They stay until
	// the session ends, since a read may be using one.
	replaced []format.ID
}

func newChanges(base *snapshotIndex) *changes {
	return &changes{base: base, edits: map[string]*edit{}, scratch: map[string]object{}}
}

// An object is a chunk or a piece of scratch that the session wrote: its bytes, or their file.
// Among an array's chunks the zero object is a deletion.
type object struct {
	inline string
	file   format.ID
	length int64
}

// An edit is the state of one path that the session has written to.
type edit struct {
	path string
	// old is the base snapshot's node, or nil. If it is removed, any node here now is a new one.
	old     *format.Node
	removed bool
	// survivors contains the old array's chunks that every shape since has had room for.
	survivors chunkLayout
	shrunk    bool

	document []byte        // nil if there is no node now
	array    *format.Array // what document says, without manifests; nil for a group
	layout   chunkLayout
	chunks   map[packedIndex]object
}

// kept reports whether the base snapshot's node is still there.
func (e *edit) kept() bool { return e.old != nil && !e.removed }

// edit returns the state of a path, to be changed. The caller holds the lock.
func (c *changes) edit(path string) *edit {
	e := c.edits[path]
	if e != nil {
		return e
	}
	e = &edit{path: path, old: c.base.snapshot.Node(path), chunks: map[packedIndex]object{}}
	if e.old != nil {
		e.document, e.array = e.old.Document, e.old.Array
	}
	if e.array != nil {
		e.layout = c.base.array(e.old).chunkLayout
		e.survivors = e.layout
		e.survivors.counts = slices.Clone(e.layout.counts)
	}
	c.edits[path] = e
	return e
}

func (c *changes) setDocument(path string, document []byte) error {
	array, nativeKeys, err := describeDocument(document)
	if err != nil {
		return err
	}
	var layout chunkLayout
	if array != nil {
		layout = layoutOf(&format.Node{Document: document, Array: array})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.edit(path)
	sameNode := e.document != nil && (array == nil) == (e.array == nil) && len(layout.counts) == len(e.layout.counts)
	// An array that came with other keys may keep them, so that its attributes can be changed.
	if !nativeKeys && (!sameNode || layout.native() || !layout.spellsAs(e.layout)) {
		return errKeyEncoding
	}
	if !sameNode {
		c.removeNode(e)
	} else if array != nil {
		c.reshape(e, array, layout)
	}
	e.document, e.array, e.layout = bytes.Clone(document), array, layout
	return nil
}

func (l chunkLayout) spellsAs(other chunkLayout) bool {
	return l.prefixed == other.prefixed && l.separator == other.separator
}

func (l chunkLayout) native() bool { return l.spellsAs(nativeLayout) }

// reshape deletes the chunks that an array's new document cuts off. Those that were beyond the old
// shape too are left, since an append writes its chunks before it makes room for them.
func (c *changes) reshape(e *edit, array *format.Array, layout chunkLayout) {
	cuts := false
	for d, count := range layout.counts {
		cuts = cuts || count < e.layout.counts[d]
		e.shrunk = e.shrunk || d >= len(e.array.Shape) || array.Shape[d].Length < e.array.Shape[d].Length
		if e.kept() {
			e.survivors.counts[d] = min(e.survivors.counts[d], count)
		}
	}
	if cuts {
		e.shrunk = true
		c.dropChunks(e, func(index []uint32) bool { return e.layout.contains(index) && !layout.contains(index) })
	}
}

// removeNode deletes a node's document, and an array's chunks.
func (c *changes) removeNode(e *edit) {
	e.removed = true
	if e.array != nil {
		c.dropChunks(e, e.layout.contains)
	}
	e.document, e.array, e.layout = nil, nil, chunkLayout{}
}

func (c *changes) dropChunks(e *edit, drop func(index []uint32) bool) {
	for index := range e.chunks {
		if drop(index.unpack()) {
			c.setChunk(e, index, object{})
		}
	}
}

// setChunk records a deletion even if the old array may lack the chunk: writing the fill value over
// nothing still clashes with another writer's values.
func (c *changes) setChunk(e *edit, index packedIndex, o object) {
	c.replace(e.chunks[index], o)
	if o.length > 0 || e.kept() && e.old.Array != nil && c.base.array(e.old).contains(index.unpack()) {
		e.chunks[index] = o
	} else {
		delete(e.chunks, index)
	}
}

func (c *changes) replace(old, o object) {
	c.inlineHeld.Add(int64(len(o.inline) - len(old.inline)))
	if old.file != (format.ID{}) {
		c.replaced = append(c.replaced, old.file)
	}
}

// abandon has the file of an object that no key leads to deleted when the session ends.
func (c *changes) abandon(o object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replace(o, object{})
}

func (c *changes) setObject(key sessionKey, o object) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if key.kind == chunkKey {
		c.setChunk(c.edit(key.path), key.index, o)
		return
	}
	c.replace(c.scratch[key.text], o)
	c.scratch[key.text] = o
}

func (c *changes) delete(ctx context.Context, text string) error {
	key := classify(text)
	if key.kind == strayKey {
		// It may be a chunk of an array that came with other keys.
		switch _, err := c.find(ctx, text); err {
		case nil:
			return errKeyEncoding
		case gozarr.ErrNotFound:
			return nil
		default:
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	switch key.kind {
	case scratchKey:
		c.replace(c.scratch[text], object{})
		delete(c.scratch, text)
	case documentKey:
		c.removeNode(c.edit(key.path))
	case chunkKey:
		c.setChunk(c.edit(key.path), key.index, object{})
	}
	return nil
}

// files returns the keys of the files of replaced objects, and if all is set of the others too.
func (c *changes) files(all bool) (keys []string) {
	add := func(file format.ID) {
		if file != (format.ID{}) {
			keys = append(keys, format.ChunkKey(file))
		}
	}
	for _, file := range c.replaced {
		add(file)
	}
	if !all {
		return keys
	}
	for _, o := range c.scratch {
		add(o.file)
	}
	for _, e := range c.edits {
		for _, o := range e.chunks {
			add(o.file)
		}
	}
	return keys
}
