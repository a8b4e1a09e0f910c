package icechunk_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/rechunk"
)

func countingFrom(first, n int) []int32 {
	values := make([]int32, n)
	for i := range values {
		values[i] = int32(first + i*i)
	}
	return values
}

// Each step is done in a plain store and as one commit, and the two must hold the same bytes.
func TestTheEngineWritesToASessionAsToAnyStore(t *testing.T) {
	ctx, plain, repo := t.Context(), blobstore.NewMemory(), createIn(t, blobstore.NewMemory())
	withArray := func(path string, f func(*array.Array) error) func(*blobstore.Store) error {
		return func(st *blobstore.Store) error {
			a, err := array.Open(ctx, st, path)
			if err != nil {
				return err
			}
			return f(a)
		}
	}
	withRoot := func(f func(*group.Group) error) func(*blobstore.Store) error {
		return func(st *blobstore.Store) error {
			g, err := group.Open(ctx, st, "")
			if err != nil {
				return err
			}
			return f(g)
		}
	}
	create := func(st *blobstore.Store) error {
		_, err := array.Create(ctx, st, "g/a", array.Spec{Shape: []int{200, 300}, Chunks: []int{1, 150}, Shards: []int{2, 300}, Type: dtype.Int32}, array.WithOverwrite())
		return err
	}
	appendDay := func(day int) func(*blobstore.Store) error {
		return func(st *blobstore.Store) error {
			_, err := cf.AppendData(ctx, st, "cf", "time", map[string]cf.Data{"time": cf.DataOf([]int32{int32(day)}), "t2m": cf.DataOf(countingFrom(day, 2))})
			return err
		}
	}
	// An append to a labelled dataset puts a nonce into its chunks, so their values stand in for them.
	contents := func(st *blobstore.Store) map[string]string {
		texts := textsIn(t, st)
		for key := range texts {
			if path, _, isChunk := strings.Cut(key, "/c/"); isChunk && strings.HasPrefix(path, "cf/") {
				expect.NoError(t, withArray(path, func(a *array.Array) error {
					values, err := array.ReadAs[float64](ctx, a)
					texts[key] = fmt.Sprint(values.Data)
					return err
				})(st))
			}
		}
		return texts
	}
	for _, step := range []func(*blobstore.Store) error{
		create,
		withArray("g/a", func(a *array.Array) error { return array.Write(ctx, a, countingFrom(1, 200*300)) }),
		withArray("g/a", func(a *array.Array) error { return array.Fill(ctx, a, int32(0), array.Range(3, 9)) }),
		func(st *blobstore.Store) error {
			return rechunk.Copy(ctx, st.Sub("g/a"), st.Sub("copy"), rechunk.Spec{Chunks: rechunk.Lengths{ByPosition: []int{200, 3}}, NoShards: true})
		},
		withArray("g/a", func(a *array.Array) error { return a.Resize(ctx, []int{33, 290}) }),
		withArray("g/a", func(a *array.Array) error { _, err := array.Append(ctx, a, 0, countingFrom(7, 4*290)); return err }),
		func(st *blobstore.Store) error {
			_, err := cf.Create(ctx, st, "cf", cf.Spec{
				Dimensions: []cf.Dimension{{Name: "time"}, {Name: "lat", Len: 2}},
				Variables:  []cf.VariableSpec{{Name: "time", Dimensions: []string{"time"}}, {Name: "t2m", Dimensions: []string{"time", "lat"}}},
			})
			if err != nil {
				return err
			}
			g, err := group.Open(ctx, st, "cf")
			if err != nil {
				return err
			}
			return g.Consolidate(ctx) // Create does this itself only outside a repository.
		},
		appendDay(1),
		withRoot(func(g *group.Group) error { return g.Consolidate(ctx) }),
		appendDay(2),
		create,
		withRoot(func(g *group.Group) error { return g.Delete(ctx, "cf") }),
	} {
		s := begin(t, repo)
		expect.NoError(t, step(plain))
		expect.NoError(t, step(s.Store()))
		committed, err := repo.Store(ctx, icechunk.Snapshot(finish(t, s)))
		expect.NoError(t, err)
		sameTexts(t, contents(committed), contents(plain))
	}
}

func TestWritesToPartsOfOneChunkClash(t *testing.T) {
	repo := createIn(t, blobstore.NewMemory())
	s := begin(t, repo)
	_, err := array.Create(t.Context(), s.Store(), "a", array.Spec{Shape: []int{4}, Chunks: []int{4}, Type: dtype.Int32})
	expect.NoError(t, err)
	finish(t, s)
	sessions := []*icechunk.Session{begin(t, repo), begin(t, repo)}
	for i, s := range sessions {
		a, err := array.Open(t.Context(), s.Store(), "a")
		expect.NoError(t, err)
		expect.NoError(t, array.Fill(t.Context(), a, int32(1), array.At(i)))
	}
	finish(t, sessions[0])
	_, err = sessions[1].Commit(t.Context(), "")
	expect.Error(t, err, gozarr.ErrConflict, "a/c/0")
}

func TestADatasetHasAVersionForEachCommit(t *testing.T) {
	type row struct {
		Text   string  `zarr:"text"`
		Tokens []int32 `zarr:"tokens"`
	}
	ctx, repo := t.Context(), createIn(t, blobstore.NewMemory())
	var rows []row
	versions := map[icechunk.SnapshotID]string{}
	for round := range 3 {
		s := begin(t, repo)
		w, err := dataset.OpenWriter(ctx, s.Store(), "")
		if round == 0 {
			w, err = dataset.Create(ctx, s.Store(), "", dataset.Spec{Columns: []dataset.Column{
				{Name: "text", Type: dtype.String}, {Name: "tokens", Type: dtype.Int32, Shape: []int{dataset.Ragged}},
			}})
		}
		expect.NoError(t, err)
		added := row{strings.Repeat("x", round), countingFrom(round, 400*round)}
		_, err = dataset.Append(ctx, w, "train", []row{added})
		expect.NoError(t, err)
		rows = append(rows, added)
		rows[0] = row{fmt.Sprint("updated ", round), countingFrom(9, 1+round)}
		expect.NoError(t, dataset.Update(ctx, w, "train", []int{0}, rows[:1]))
		expect.NoError(t, w.Close(ctx))
		versions[finish(t, s)] = fmt.Sprint(rows)
	}
	for id, want := range versions {
		st, err := repo.Store(ctx, icechunk.Snapshot(id))
		expect.NoError(t, err)
		ds, err := dataset.Open(ctx, st, "")
		expect.NoError(t, err)
		view, err := ds.Select("train")
		expect.NoError(t, err)
		reader, err := dataset.NewReader[row](view)
		expect.NoError(t, err)
		got, err := reader.Rows(ctx, []int{0, 1, 2}[:view.Len()])
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("snapshot %v has %.100s, %v; want %.100s", id, fmt.Sprint(got), err, want)
		}
	}
}
