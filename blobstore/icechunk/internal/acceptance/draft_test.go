package acceptance

import (
	"bytes"
	"maps"
	"path"

	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// An edit is one write to a session. With neither data nor dir, it deletes the key.
type edit struct {
	key     string
	data    []byte
	virtual *icetest.Virtual // where data can be found, for a writer that makes virtual chunks
	dir     bool             // delete all beneath the key
}

// A draft changes a tree, and collects the edits that do the same to a session.
type draft struct {
	tree  tree
	edits []edit
}

// A change is the work of one commit.
type change func(*draft)

func (c change) of(base tree) *draft {
	d := &draft{tree: base.clone()}
	c(d)
	return d
}

func (d *draft) put(p string, n node) {
	if n.chunks == nil {
		n.chunks = map[string][]byte{}
	}
	d.tree[p] = n
	d.edits = append(d.edits, edit{key: documentKey(p), data: n.document()})
}

func (d *draft) setNote(p string, note int) {
	n := d.tree[p]
	n.note = note
	d.put(p, n)
}

func (d *draft) setShape(p string, note int, shape ...int) {
	n := d.tree[p]
	n.shape, n.note = shape, note
	kept := map[string][]byte{}
	for _, at := range positions(n.grid()) {
		if data, ok := n.chunks[chunkName(at)]; ok {
			kept[chunkName(at)] = data
		}
	}
	n.chunks = kept
	d.put(p, n)
}

// setChunk deletes the chunk if data is nil.
func (d *draft) setChunk(p string, data []byte, at ...int) {
	d.tree[p].chunks[chunkName(at)] = data
	if data == nil {
		delete(d.tree[p].chunks, chunkName(at))
	}
	d.edits = append(d.edits, edit{key: path.Join(p, chunkName(at)), data: data})
}

// fillChunk gives each element of a chunk one value.
func (d *draft) fillChunk(p string, value int, at ...int) {
	d.setChunk(p, bytes.Repeat([]byte{byte(value)}, len(positions(d.tree[p].chunk))), at...)
}

// deleteNode deletes all beneath the node too.
func (d *draft) deleteNode(gone string) {
	maps.DeleteFunc(d.tree, func(p string, _ node) bool { return within(p, gone) })
	d.edits = append(d.edits, edit{key: gone, dir: true})
}

// forecast is the first commit of most tests. Whatever the configuration, "wind" has inline chunks and "g/rain" has files.
func forecast(d *draft) {
	d.put("", node{id: -1})
	d.put("g", node{id: -2})
	d.put("wind", node{id: -3, isArray: true, shape: []int{64}, chunk: []int{4}})
	d.put("g/rain", node{id: -4, isArray: true, shape: []int{9600}, chunk: []int{600}})
	for _, i := range []int{0, 1, 15} {
		d.fillChunk("wind", 200+i, i)
		d.fillChunk("g/rain", 220+i, i)
	}
}

// commit has a writer make a change to the main branch.
func (h *history) commit(w writer, message string, c change) {
	h.record(w.commit("main", message, c.of(h.tip().tree).edits), message, c)
}

// record notes a commit that the main branch has got.
func (h *history) record(id, message string, c change) {
	d := c.of(h.tip().tree)
	h.add("main", &snapshot{id: id, message: message, tree: d.tree, edits: d.edits})
}

func (h *history) tip() *snapshot { return h.branches["main"] }
