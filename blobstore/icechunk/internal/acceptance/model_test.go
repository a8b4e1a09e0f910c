package acceptance

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// A node of the model is a group, or an array of uncompressed bytes.
type node struct {
	id           int // tells a node from one that replaced it
	note         int // its only attribute
	isArray      bool
	shape, chunk []int
	chunks       map[string][]byte // by chunkName
}

func (n node) document() []byte {
	if !n.isArray {
		return fmt.Appendf(nil, `{"zarr_format":3,"node_type":"group","attributes":{"note":%d}}`, n.note)
	}
	// The odd spacing shows that a document is stored as it was written.
	return fmt.Appendf(nil, `{"zarr_format":3, "node_type":"array","shape":%s,"data_type":"uint8","fill_value":7,
	"chunk_grid":{"name":"regular","configuration":{"chunk_shape":%s}},"chunk_key_encoding":{"name":"default"},
	"codecs":[{"name":"bytes"}],"attributes":{"note":%d}}`,
		must(json.Marshal(append([]int{}, n.shape...))), must(json.Marshal(append([]int{}, n.chunk...))), n.note)
}

const fill = 7

// grid returns the number of chunks along each axis.
func (n node) grid() []int {
	grid := make([]int, len(n.shape))
	for i := range grid {
		grid[i] = (n.shape[i] + n.chunk[i] - 1) / n.chunk[i]
	}
	return grid
}

// values assembles the array, one element at a time.
func (n node) values() []byte {
	var values []byte
	for _, at := range positions(n.shape) {
		offset := 0
		for i := range at {
			offset = offset*n.chunk[i] + at[i]%n.chunk[i]
			at[i] /= n.chunk[i]
		}
		if data, ok := n.chunks[chunkName(at)]; ok {
			values = append(values, data[offset])
		} else {
			values = append(values, fill)
		}
	}
	return values
}

// positions returns every index of a shape, in C order.
func positions(shape []int) [][]int {
	all := [][]int{{}}
	for _, length := range shape {
		var longer [][]int
		for _, start := range all {
			for i := range length {
				longer = append(longer, append(slices.Clone(start), i))
			}
		}
		all = longer
	}
	return all
}

func chunkName(coords []int) string {
	name := "c"
	for _, c := range coords {
		name += "/" + strconv.Itoa(c)
	}
	return name
}

func documentKey(nodePath string) string { return path.Join(nodePath, "zarr.json") }

// A tree is the model of one version: its nodes by path, with "" for the root.
type tree map[string]node

func (tr tree) clone() tree {
	clone := tree{}
	for p, n := range tr {
		n.chunks = maps.Clone(n.chunks)
		clone[p] = n
	}
	return clone
}

func (tr tree) objects() map[string][]byte {
	objects := map[string][]byte{}
	for p, n := range tr {
		objects[documentKey(p)] = n.document()
		for name, data := range n.chunks {
			objects[path.Join(p, name)] = data
		}
	}
	return objects
}

func (tr tree) paths(keep func(string, node) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(tr)), func(p string) bool { return !keep(p, tr[p]) })
}

func isArray(_ string, n node) bool   { return n.isArray }
func isGroup(_ string, n node) bool   { return !n.isArray }
func isNotRoot(p string, _ node) bool { return p != "" }

func within(p, dir string) bool { return dir == "" || strings.HasPrefix(p+"/", dir+"/") }

// A snapshot of the model is a commit, with the keys that it wrote or deleted.
type snapshot struct {
	id, message string
	parent      *snapshot
	tree        tree
	edits       []edit
	moved       bool
}

// ancestry describes the commits that led to s, the newest first.
func (s *snapshot) ancestry() (commits []icetest.Commit) {
	for ; s != nil; s = s.parent {
		commit := icetest.Commit{ID: s.id, Message: s.message}
		if s.parent != nil {
			commit.ParentID = s.parent.id
		}
		commits = append(commits, commit)
	}
	return commits
}

// A history is the model of a repository.
type history struct {
	snapshots      []*snapshot
	branches, tags map[string]*snapshot
	deletedTags    []string
}

func newHistory(first icetest.Commit) *history {
	s := &snapshot{id: first.ID, message: first.Message, tree: tree{}}
	return &history{snapshots: []*snapshot{s}, branches: map[string]*snapshot{"main": s}, tags: map[string]*snapshot{}}
}

func (h *history) add(branch string, s *snapshot) {
	s.parent = h.branches[branch]
	h.snapshots = append(h.snapshots, s)
	h.branches[branch] = s
}

func (h *history) has(id, message string) bool {
	return slices.ContainsFunc(h.snapshots, func(s *snapshot) bool { return s.id == id && s.message == message })
}

func idsOf(refs map[string]*snapshot) map[string]string {
	ids := map[string]string{}
	for name, s := range refs {
		ids[name] = s.id
	}
	return ids
}
