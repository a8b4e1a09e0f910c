package acceptance

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"slices"
	"strconv"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// Some of these sort differently by bytes and by segments, look like chunk keys, or need escaping in a URL.
var (
	nodeNames = []string{"a", "a-b", "a.b", "a b", "b", "c", "0", "é", "温度", "50%", "x#y?", "Z"}
	refNames  = []string{"dev", "v1.0", "a b!", "é#%", "main-2", "日"}
)

// Arrays take these in turn. Every other one is small enough for the binding's repositories to keep inline.
var chunkShapes = [][]int{{2, 2}, {5, 8}, {3}, {3, 4, 3}, {}, {40}}

// seeds returns the seeds of a model test. GOZARR_TEST_SEEDS asks for more of them.
func seeds(usual int) []uint64 {
	if n, err := strconv.Atoi(os.Getenv("GOZARR_TEST_SEEDS")); err == nil {
		usual = n
	}
	all := make([]uint64, usual)
	for i := range all {
		all[i] = uint64(i + 1)
	}
	return all
}

// A generator makes random changes to a repository and to its model.
type generator struct {
	*rand.Rand
	*history
	steps   int
	targets []target
	serial  int
	arrays  int
	draft   // of the commit being made
}

func newGenerator(t *testing.T, s site, seed uint64, first icetest.Commit) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), history: newHistory(first), steps: 32}
	if s.remote() {
		g.steps = 10
	}
	for i := range 3 {
		g.targets = append(g.targets, s.putTarget(t, fmt.Sprintf("archive/forecast-%d.nc", i), g.bytes(4096)))
	}
	return g
}

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func names[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }

func (g *generator) next() int {
	g.serial++
	return g.serial
}

func (g *generator) bytes(n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(g.Uint32())
	}
	return data
}

// commit has a writer make several edits to some branch.
func (g *generator) commit(w writer) {
	branch := "main"
	if g.IntN(3) == 0 {
		branch = pick(g, names(g.branches))
	}
	g.tree, g.edits = g.branches[branch].tree.clone(), nil
	if _, ok := g.tree[""]; !ok {
		g.put("", node{id: g.next()})
	}
	// A commit resizes first and at most once, so that no chunk is cut off and then covered again before it ends.
	if g.IntN(2) == 0 {
		g.resize()
	}
	changes := []func(){g.addGroup, g.addArray, g.addArray, g.write, g.write, g.write, g.write, g.deleteChunks, g.annotate, g.remove}
	for len(g.edits) == 0 || g.IntN(4) > 0 {
		pick(g, changes)()
	}
	g.annotate()
	message := fmt.Sprintf("change %d\n\n« %s »", g.next(), pick(g, nodeNames))
	g.add(branch, &snapshot{id: w.commit(branch, message, g.edits), message: message, tree: g.tree, edits: g.edits})
}

// freePath returns a path in some group of tr that no node has, or "".
func (g *generator) freePath(tr tree) string {
	p := path.Join(pick(g, tr.paths(isGroup)), pick(g, nodeNames))
	if _, taken := tr[p]; taken {
		return ""
	}
	return p
}

func (g *generator) addGroup() {
	if p := g.freePath(g.tree); p != "" {
		g.put(p, node{id: g.next()})
	}
}

func (g *generator) addArray() {
	if p := g.freePath(g.tree); p != "" {
		g.putArray(p)
	}
}

func (g *generator) putArray(p string) {
	chunk := chunkShapes[g.arrays%len(chunkShapes)]
	g.arrays++
	g.put(p, node{id: g.next(), isArray: true, chunk: chunk, shape: g.shapeFor(chunk)})
	g.writeTo(p)
}

func (g *generator) shapeFor(chunk []int) (shape []int) {
	for _, length := range chunk {
		shape = append(shape, g.IntN(length*12/len(chunk)+1))
	}
	return shape
}

func (g *generator) withArray(f func(p string, n node)) {
	if arrays := g.tree.paths(isArray); len(arrays) > 0 {
		p := pick(g, arrays)
		f(p, g.tree[p])
	}
}

func (g *generator) resize() {
	g.withArray(func(p string, n node) {
		g.setShape(p, g.next(), g.shapeFor(n.chunk)...)
	})
}

func (g *generator) write() { g.withArray(func(p string, _ node) { g.writeTo(p) }) }

func (g *generator) writeTo(p string) {
	n := g.tree[p]
	size := len(positions(n.chunk))
	for _, at := range g.someChunks(n) {
		if g.IntN(2) == 0 {
			g.setChunk(p, g.bytes(size), at...)
			continue
		}
		from := pick(g, g.targets)
		offset := g.IntN(len(from.data) - size + 1)
		virtual := &icetest.Virtual{URL: from.url, Offset: int64(offset), Length: int64(size)}
		switch g.IntN(3) {
		case 0:
			virtual.ETag = from.etag
		case 1:
			virtual.Modified = farFuture
		}
		g.setChunk(p, from.data[offset:offset+size], at...)
		g.edits[len(g.edits)-1].virtual = virtual
	}
}

func (g *generator) someChunks(n node) [][]int {
	all := positions(n.grid())
	g.Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:min(len(all), g.IntN(12))]
}

// deleteChunks also deletes some that do not exist.
func (g *generator) deleteChunks() {
	g.withArray(func(p string, n node) {
		for _, at := range g.someChunks(n) {
			g.setChunk(p, nil, at...)
		}
	})
}

func (g *generator) annotate() { g.setNote(pick(g, names(g.tree)), g.next()) }

// remove deletes a node with all beneath it, and may put a new array in its place.
func (g *generator) remove() {
	candidates := g.tree.paths(isNotRoot)
	if len(candidates) == 0 {
		return
	}
	gone := pick(g, candidates)
	byDocument := g.tree[gone].isArray && g.IntN(2) == 0
	g.deleteNode(gone)
	if byDocument {
		g.edits[len(g.edits)-1] = edit{key: documentKey(gone)}
	}
	if g.IntN(2) == 0 {
		g.putArray(gone)
	}
}

// move has the binding rename a node of the main branch.
func (g *generator) move(repo *icetest.Repository) {
	old := g.branches["main"].tree
	candidates := old.paths(isNotRoot)
	if len(candidates) == 0 {
		return
	}
	from, to := pick(g, candidates), g.freePath(old)
	if to == "" || within(to, from) {
		return
	}
	moved := tree{}
	for p, n := range old {
		if within(p, from) {
			p = to + p[len(from):]
		}
		moved[p] = n
	}
	g.add("main", &snapshot{id: repo.Move("main", "/"+from, "/"+to, "move"), message: "move", tree: moved, moved: true})
}

// changeRefs has a writer create, reset or delete a branch or a tag.
func (g *generator) changeRefs(w writer) {
	name, to := pick(g, refNames), pick(g, g.snapshots[len(g.snapshots)/2:])
	switch tagging := g.IntN(2) == 0; {
	case tagging && g.tags[name] != nil:
		w.DeleteTag(name)
		delete(g.tags, name)
		g.deletedTags = append(g.deletedTags, name)
	case tagging && !slices.Contains(g.deletedTags, name):
		w.CreateTag(name, to.id)
		g.tags[name] = to
	case g.branches[name] == nil:
		w.CreateBranch(name, to.id)
		g.branches[name] = to
	case g.IntN(2) == 0:
		w.ResetBranch(name, to.id)
		g.branches[name] = to
	default:
		w.DeleteBranch(name)
		delete(g.branches, name)
	}
}
