package icechunk_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
)

// A job is what a user does to a store.
type job struct {
	name string
	run  func(context.Context, *blobstore.Store) error
}

func onArray(name, path string, f func(context.Context, *array.Array) error) job {
	return job{name + " " + path, func(ctx context.Context, st *blobstore.Store) error {
		a, err := array.Open(ctx, st, path)
		if err != nil {
			return err
		}
		return f(ctx, a)
	}}
}

func onGroup(name, path string, f func(context.Context, *group.Group) error) job {
	return job{name + " /" + path, func(ctx context.Context, st *blobstore.Store) error {
		g, err := group.Open(ctx, st, path)
		if err != nil {
			return err
		}
		return f(ctx, g)
	}}
}

func creating(path string, shards ...int) job {
	return job{"create " + path, func(ctx context.Context, st *blobstore.Store) error {
		_, err := array.Create(ctx, st, path, array.Spec{Shape: []int{10}, Chunks: []int{2}, Shards: shards, Type: dtype.Int32}, array.WithOverwrite())
		return err
	}}
}

func deleting(path string) job {
	return onGroup("delete "+path+" from", "", func(ctx context.Context, g *group.Group) error { return g.Delete(ctx, path) })
}

func noting(value int) func(metadata.Attributes) (metadata.Attributes, error) {
	return func(a metadata.Attributes) (metadata.Attributes, error) { return a.With(fmt.Sprint("k", value), value) }
}

func annotating(path string, value int) job {
	return onGroup("annotate", path, func(ctx context.Context, g *group.Group) error { return g.UpdateAttributes(ctx, noting(value)) })
}

var consolidating = onGroup("consolidate", "", func(ctx context.Context, g *group.Group) error { return g.Consolidate(ctx) })

// randomJob writes the given value, or the fill value.
func randomJob(rng *rand.Rand, value int) job {
	path := []string{"a", "g/sharded"}[rng.IntN(2)]
	switch rng.IntN(14) {
	case 0:
		return onArray("append to", path, func(ctx context.Context, a *array.Array) error {
			_, err := array.Append(ctx, a, 0, []int32{int32(value)})
			return err
		})
	case 1:
		length := []int{3, 7, 9, 11, 15}[rng.IntN(5)]
		return onArray(fmt.Sprint("resize to ", length, " and 12"), path, func(ctx context.Context, a *array.Array) error {
			return errors.Join(a.Resize(ctx, []int{length}), a.Resize(ctx, []int{12}))
		})
	case 2:
		return onArray("annotate", path, func(ctx context.Context, a *array.Array) error { return a.UpdateAttributes(ctx, noting(value)) })
	case 3:
		return annotating("g", value)
	case 4:
		return creating([]string{path, "g/new", "new", "new/x", "new/y"}[rng.IntN(5)])
	case 5:
		return deleting([]string{path, "g"}[rng.IntN(2)])
	}
	from, written := rng.IntN(8), int32(value*rng.IntN(2))
	to := from + 1 + rng.IntN(3)
	return onArray(fmt.Sprintf("write %d to %d:%d of", written, from, to), path, func(ctx context.Context, a *array.Array) error {
		return array.Fill(ctx, a, written, array.Range(from, to))
	})
}

// valuesIn describes each node as a reader of the root group finds it.
func valuesIn(t *testing.T, st *blobstore.Store) map[string]string {
	t.Helper()
	root, err := group.Open(t.Context(), st, "")
	expect.NoError(t, err)
	nodes := map[string]string{"": fmt.Sprint(root.Attributes().Keys())}
	for member, err := range root.Walk(t.Context()) {
		expect.NoError(t, err)
		if nodes[member.Path] = fmt.Sprint(member.Node.Attributes().Keys()); member.Node.Array != nil {
			a, err := root.Array(t.Context(), member.Path)
			expect.NoError(t, err)
			values, err := array.ReadAs[float64](t.Context(), a)
			expect.NoError(t, err)
			nodes[member.Path] += fmt.Sprint(values.Data)
		}
	}
	return nodes
}

// race does two jobs in sessions that start at one snapshot, and returns the error of the later commit.
// The model is a plain store, in which the jobs that were committed are done one after the other.
func race(t *testing.T, start []job, theirs, ours job) (clash error) {
	t.Helper()
	plain, repo := blobstore.NewMemory(), createIn(t, blobstore.NewMemory())
	first := begin(t, repo)
	for _, j := range start {
		expect.NoError(t, errors.Join(j.run(t.Context(), plain), j.run(t.Context(), first.Store())))
	}
	finish(t, first)
	sessions := []*icechunk.Session{begin(t, repo), begin(t, repo)}
	for i, j := range []job{theirs, ours} {
		expect.NoError(t, j.run(t.Context(), sessions[i].Store()))
		if _, clash = sessions[i].Commit(t.Context(), j.name, icechunk.WithAllowEmpty()); i == 0 || !errors.Is(clash, gozarr.ErrConflict) {
			expect.NoError(t, errors.Join(clash, j.run(t.Context(), plain)))
		}
	}
	tip := blobstore.NewMemory() // In a plain store readers go by consolidated metadata.
	for key, text := range textsAt(t, repo, icechunk.Branch("main")) {
		expect.NoError(t, tip.Put(t.Context(), key, []byte(text)))
	}
	if got, want := fmt.Sprint(valuesIn(t, tip)), fmt.Sprint(valuesIn(t, plain)); got != want {
		t.Errorf("%q over %q gives\n%s, want\n%s", ours.name, theirs.name, got, want)
	}
	return clash
}

func TestARebaseGivesWhatTakingTurnsWould(t *testing.T) {
	const rounds = 200
	rng, clashes := rand.New(rand.NewPCG(1, 2)), 0
	for range rounds {
		start := []job{creating("a"), creating("g/sharded", 4)}
		for _, path := range []string{"a", "g/sharded"} {
			written := array.Range(rng.IntN(5), 5+rng.IntN(6))
			start = append(start, onArray("write", path, func(ctx context.Context, a *array.Array) error { return array.Fill(ctx, a, int32(9), written) }))
		}
		if race(t, start, randomJob(rng, 1), randomJob(rng, 2)) != nil {
			clashes++
		}
	}
	if clashes < rounds/10 || clashes > rounds/2 {
		t.Errorf("%d of %d commits clashed", clashes, rounds)
	}
}

func TestFillOverPartOfAnAbsentChunkClashes(t *testing.T) {
	writing := func(value int32) job {
		return onArray("write", "a", func(ctx context.Context, a *array.Array) error { return array.Fill(ctx, a, value, array.At(0)) })
	}
	for _, start := range []job{creating("a"), creating("a", 4)} {
		expect.Error(t, race(t, []job{start}, writing(1), writing(0)), gozarr.ErrConflict, "a/c/0")
	}
}

func TestRebaseOfConsolidatedMetadata(t *testing.T) {
	labelled := func(path string) job {
		return job{"create " + path, func(ctx context.Context, st *blobstore.Store) error {
			_, err := cf.Create(ctx, st, path, cf.Spec{
				Dimensions: []cf.Dimension{{Name: "time"}},
				Variables:  []cf.VariableSpec{{Name: "time", Dimensions: []string{"time"}}},
			})
			return err
		}}
	}
	appending := func(path string) job {
		return job{"append to " + path, func(ctx context.Context, st *blobstore.Store) error {
			_, err := cf.AppendData(ctx, st, path, "time", map[string]cf.Data{"time": cf.DataOf([]int32{7})})
			return err
		}}
	}
	plain := []job{creating("a"), creating("b"), labelled("x"), labelled("y")}
	fresh := append(plain[:4:4], consolidating)
	stale := append(fresh[:5:5], creating("late"))
	for _, c := range []struct {
		start    []job
		one, two job
		clash    string
	}{
		{fresh, appending("x"), appending("y"), ""},
		{fresh, labelled("p/q"), labelled("p/r"), ""},
		{fresh, deleting("a"), deleting("b"), ""},
		{fresh, deleting("a"), deleting("a"), ""},
		{fresh, annotating("", 1), appending("x"), ""},
		{stale, consolidating, appending("x"), ""},
		{fresh, appending("x"), appending("x"), `both changed the metadata of "/x/time"`},
		{fresh, annotating("", 1), annotating("", 2), `both changed the metadata of "/"`},
		{plain, consolidating, appending("x"), `consolidated metadata of "/"`},
		{plain, consolidating, deleting("a"), `consolidated metadata of "/"`},
		{plain, consolidating, labelled("z"), `consolidated metadata of "/"`},
		{stale, consolidating, deleting("late"), `consolidated metadata of "/"`},
	} {
		for _, clash := range []error{race(t, c.start, c.one, c.two), race(t, c.start, c.two, c.one)} {
			if c.clash != "" {
				expect.Error(t, clash, gozarr.ErrConflict, c.clash)
			} else if clash != nil {
				t.Errorf("%q and %q: %v", c.one.name, c.two.name, clash)
			}
		}
	}
}
