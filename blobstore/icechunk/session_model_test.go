package icechunk_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
)

// A keyModel is what a session should hold, as a plain map.
type keyModel struct {
	*rand.Rand
	objects map[string]string
	shapes  map[string][]int
}

var modelRanks = map[string]int{"a": 2, "a-b": 1, "g/c": 3, "g/s": 0}

func chunkKeyAt(array string, index []int) string {
	key := array + "/c"
	for _, i := range index {
		key += fmt.Sprint("/", i)
	}
	return key
}

func (m *keyModel) dropBeneath(prefix string) {
	maps.DeleteFunc(m.objects, func(key, _ string) bool { return strings.HasPrefix(key, prefix) })
	maps.DeleteFunc(m.shapes, func(array string, _ []int) bool { return strings.HasPrefix(array+"/", prefix) })
}

func (m *keyModel) reshape(array string) script {
	shape := make([]int, modelRanks[array])
	for d := range shape {
		shape[d] = m.IntN(7)
	}
	maps.DeleteFunc(m.objects, func(key, _ string) bool {
		rest, isChunk := strings.CutPrefix(key, array+"/c/")
		for d := range shape {
			if isChunk && int(rest[2*d]-'0') >= shape[d] {
				return true
			}
		}
		return false
	})
	m.shapes[array], m.objects[array+"/zarr.json"] = shape, arrayJSON("", shape...)
	return script{array + "/zarr.json=" + arrayJSON("", shape...)}
}

// step makes a random change, and returns the writes that make it in a store.
func (m *keyModel) step() (writes script) {
	array := slices.Sorted(maps.Keys(modelRanks))[m.IntN(len(modelRanks))]
	shape, exists := m.shapes[array]
	index := make([]int, len(shape))
	pick := func() string {
		for d := range index {
			index[d] = m.IntN(shape[d])
		}
		return chunkKeyAt(array, index)
	}
	switch n := m.IntN(40); {
	case !exists || slices.Contains(shape, 0) || n < 6:
		return m.reshape(array)
	case n == 6:
		m.dropBeneath(array + "/")
		return script{array + "/zarr.json"}
	case n == 7:
		dir := []string{array + "/", "g/"}[m.IntN(2)]
		m.dropBeneath(dir)
		return script{dir}
	case n < 11 && len(shape) > 0:
		pick()
		dir := chunkKeyAt(array, index[:m.IntN(len(index))]) + "/"
		m.dropBeneath(dir)
		return script{dir}
	case n < 18:
		key := pick()
		delete(m.objects, key)
		return script{key}
	}
	for range 1 + m.IntN(8) {
		key := pick()
		m.objects[key] = strings.Repeat(fmt.Sprint(m.Uint32()), 1+m.IntN(2)*200)
		writes = append(writes, key+"="+m.objects[key])
	}
	return writes
}

func (m *keyModel) check(t *testing.T, st *blobstore.Store, seen map[string]bool) {
	t.Helper()
	sameTexts(t, textsIn(t, st), m.objects)
	for key := range seen {
		_, err := st.Stat(t.Context(), key)
		if _, present := m.objects[key]; !present && !errors.Is(err, gozarr.ErrNotFound) {
			t.Fatalf("%s is gone, and gives %v", key, err)
		}
	}
	for _, dir := range []string{"", "g/", "a/", "a/c/", "a/c/1/", "g/c/", "g/c/c/", "g/c/c/0/", "g/s/"} {
		want, got := map[string]bool{}, map[string]bool{}
		for key := range m.objects {
			if rest, inside := strings.CutPrefix(key, dir); inside {
				name, _, folder := strings.Cut(rest, "/")
				want[dir+name] = folder
			}
			seen[key] = true
		}
		for e, err := range st.ListDir(t.Context(), dir) {
			expect.NoError(t, err)
			got[e.Key] = e.Dir
		}
		if !maps.Equal(got, want) {
			t.Fatalf("%q lists %v, want %v", dir, got, want)
		}
	}
}

func checkExtents(t testing.TB, s *format.Snapshot) {
	t.Helper()
	for _, node := range s.Nodes {
		if node.Array == nil {
			continue
		}
		for i, m := range node.Array.Manifests {
			for d, e := range m.Extents {
				if e.From >= e.To || e.To > node.Array.Shape[d].Chunks {
					t.Fatalf("%s has the extents %v in a grid of %v", node.Path, m.Extents, node.Array.Shape[d].Chunks)
				}
			}
			for _, other := range node.Array.Manifests[:i] {
				if slices.EqualFunc(m.Extents, other.Extents, func(a, b format.Extent) bool { return a.From < b.To && b.From < a.To }) {
					t.Fatalf("%s has the overlapping extents %v and %v", node.Path, m.Extents, other.Extents)
				}
			}
		}
	}
}

func TestSessionsFollowAModel(t *testing.T) {
	for seed := range uint64(4) {
		st := blobstore.NewMemory()
		repo := createIn(t, st)
		m := &keyModel{rand.New(rand.NewPCG(seed, 1)), map[string]string{}, map[string][]int{}}
		history, seen := map[icechunk.SnapshotID]map[string]string{}, map[string]bool{}
		for range 30 {
			// A configuration that keeps changing leaves manifests of all shapes.
			configure(t, st, fmt.Sprintf(`{"manifest":{"splitting":{"split_sizes":[["any_array",[
				{"condition":{"Axis":0},"num_chunks":%d},{"condition":"Any","num_chunks":%d}]]]}}}`, m.IntN(4), m.IntN(4)))
			s := begin(t, repo)
			for range 3 {
				for range 1 + m.IntN(4) {
					m.step().run(t, s.Store())
				}
				m.check(t, s.Store(), seen)
			}
			id, err := s.Commit(t.Context(), "", icechunk.WithAllowEmpty())
			expect.NoError(t, err)
			m.check(t, s.Store(), seen)
			checkExtents(t, snapshotOf(t, st, id))
			history[id] = maps.Clone(m.objects)
		}
		native := map[string]bool{}
		for id, want := range history {
			sameTexts(t, textsAt(t, repo, icechunk.Snapshot(id)), want)
			for _, text := range want {
				if len(text) > 512 {
					native[text] = true
				}
			}
		}
		if files := len(keysUnder(t, st, "chunks")); files != len(native) {
			t.Errorf("seed %d: there are %d chunk files for %d chunks", seed, files, len(native))
		}
	}
}
