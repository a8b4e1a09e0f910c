package icechunk_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/flat"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
)

// A script is a list of writes: "key=text" stores, "key" deletes, and "dir/" deletes a folder.
type script []string

func (s script) run(t testing.TB, st *blobstore.Store) {
	t.Helper()
	for _, step := range s {
		key, text, stores := strings.Cut(step, "=")
		switch {
		case stores:
			expect.NoError(t, st.Put(t.Context(), key, []byte(text)))
		case strings.HasSuffix(key, "/"):
			expect.NoError(t, st.DeleteAll(t.Context(), strings.TrimSuffix(key, "/")))
		default:
			expect.NoError(t, st.Delete(t.Context(), key))
		}
	}
}

func groupJSON(attributes string) string {
	return `{"zarr_format":3,"node_type":"group","attributes":{` + attributes + `}}`
}

// arrayJSON describes an array of bytes in which each element is a chunk.
func arrayJSON(attributes string, shape ...int) string {
	list := func(n []int) string { return strings.ReplaceAll(fmt.Sprint(n), " ", ",") }
	return `{"zarr_format":3,"node_type":"array","data_type":"uint8","fill_value":0,"codecs":[{"name":"bytes"}],` +
		`"chunk_key_encoding":{"name":"default"},"shape":` + list(shape) + `,"attributes":{` + attributes + `},` +
		`"chunk_grid":{"name":"regular","configuration":{"chunk_shape":` + list(slices.Repeat([]int{1}, len(shape))) + `}}}`
}

func createIn(t testing.TB, st *blobstore.Store) *icechunk.Repository {
	t.Helper()
	repo, err := icechunk.Create(t.Context(), st)
	expect.NoError(t, err)
	return repo
}

// begin starts a session on main, and writes to it.
func begin(t testing.TB, repo *icechunk.Repository, steps ...string) *icechunk.Session {
	t.Helper()
	s, err := repo.Session(t.Context(), "main")
	expect.NoError(t, err)
	script(steps).run(t, s.Store())
	return s
}

func finish(t testing.TB, s *icechunk.Session) icechunk.SnapshotID {
	t.Helper()
	id, err := s.Commit(t.Context(), "a change")
	expect.NoError(t, err)
	return id
}

// textsIn returns every object of a store.
func textsIn(t testing.TB, st *blobstore.Store) map[string]string {
	t.Helper()
	all := map[string]string{}
	for e, err := range st.List(t.Context(), "") {
		expect.NoError(t, err)
		data, err := st.Get(t.Context(), e.Key, 1<<30)
		expect.NoError(t, err)
		if _, twice := all[e.Key]; twice || e.Size != int64(len(data)) {
			t.Fatalf("%s is listed twice, or with %d bytes of %d", e.Key, e.Size, len(data))
		}
		all[e.Key] = string(data)
	}
	return all
}

func textsAt(t testing.TB, repo *icechunk.Repository, v icechunk.Version) map[string]string {
	t.Helper()
	st, err := repo.Store(t.Context(), v)
	expect.NoError(t, err)
	return textsIn(t, st)
}

func sameTexts(t testing.TB, got, want map[string]string) {
	t.Helper()
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
		a, has := got[key]
		if b, wanted := want[key]; a != b || has != wanted {
			t.Fatalf("%s: got %.80q (%v), want %.80q (%v)", key, a, has, b, wanted)
		}
	}
}

func repoFileOf(t testing.TB, st *blobstore.Store, key string) *format.Repo {
	t.Helper()
	file, err := st.Get(t.Context(), key, 1<<30)
	expect.NoError(t, err)
	repo, err := format.DecodeRepo(file)
	expect.NoError(t, err)
	return repo
}

// editRepoFile changes what only Icechunk's own tools do.
func editRepoFile(t testing.TB, st *blobstore.Store, edit func(*format.Repo)) {
	t.Helper()
	repo := repoFileOf(t, st, format.RepoKey)
	edit(repo)
	file, err := format.EncodeRepo(repo)
	expect.NoError(t, err)
	expect.NoError(t, st.Put(t.Context(), format.RepoKey, file))
}

func configure(t testing.TB, st *blobstore.Store, config string) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(config))
	decoder.UseNumber()
	var value any
	expect.NoError(t, decoder.Decode(&value))
	encoded, err := flat.EncodeFlex(value)
	expect.NoError(t, err)
	editRepoFile(t, st, func(repo *format.Repo) { repo.Config = encoded })
}

func snapshotOf(t testing.TB, st *blobstore.Store, id icechunk.SnapshotID) *format.Snapshot {
	t.Helper()
	file, err := st.Get(t.Context(), format.SnapshotKey(format.ID(id)), 1<<30)
	expect.NoError(t, err)
	snapshot, err := format.DecodeSnapshot(file, format.ID(id))
	expect.NoError(t, err)
	return snapshot
}

func keysUnder(t testing.TB, st *blobstore.Store, dir string) []string {
	t.Helper()
	return slices.Sorted(maps.Keys(textsIn(t, st.Sub(dir))))
}
