package icechunk_test

import (
	"fmt"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

var rebaseStart = script{"g/zarr.json=" + groupJSON(""), "g/a/zarr.json=" + arrayJSON("", 4), "g/a/c/0=0", "g/a/c/1=1", "b/zarr.json=" + arrayJSON("", 1)}

func TestRebase(t *testing.T) {
	a := func(attributes string, length int) string { return "g/a/zarr.json=" + arrayJSON(attributes, length) }
	group := func(path, attributes string) string { return path + "/zarr.json=" + groupJSON(attributes) }
	array := func(path string) string { return path + "/zarr.json=" + arrayJSON("", 1) }
	for name, c := range map[string]struct {
		theirs, ours script
		clash        string
	}{
		"other chunks":            {script{"g/a/c/0=t", "g/a/c/3=t"}, script{"g/a/c/1", "g/a/c/2=o"}, ""},
		"other nodes":             {script{array("g/t"), "b/"}, script{array("g/o"), group("g", `"k":1`)}, ""},
		"one chunk":               {script{"g/a/c/0=t"}, script{"g/a/c/0=o"}, `both wrote the chunk "g/a/c/0"`},
		"fill over nothing":       {script{"g/a/c/3=t"}, script{"g/a/c/3"}, `both wrote the chunk "g/a/c/3"`},
		"two appends":             {script{a("", 5)}, script{a("", 5), "g/a/c/4=o"}, `both changed the metadata of "/g/a"`},
		"attributes twice":        {script{group("g", `"k":1`)}, script{group("g", `"k":1`)}, `both changed the metadata of "/g"`},
		"chunks under metadata":   {script{a(`"k":1`, 4)}, script{"g/a/c/2=o"}, "writes its chunks"},
		"append over chunks":      {script{"g/a/c/2=t"}, script{a(`"k":1`, 5), "g/a/c/4=o"}, ""},
		"shrink over chunks":      {script{"g/a/c/3=t"}, script{a("", 2)}, "shrinks it"},
		"regrow over chunks":      {script{"g/a/c/3=t"}, script{a("", 2), a("", 4)}, "shrinks it"},
		"new codec over chunks":   {script{"g/a/c/3=t"}, script{a(`},"codecs":[],"x":{`, 4)}, "how it is stored"},
		"chunks in deleted":       {script{"g/a/"}, script{"g/a/c/2=o"}, `"/g/a" was deleted`},
		"chunks in replaced":      {script{"g/a/", a("", 4)}, script{"g/a/c/2=o"}, `"/g/a" was replaced`},
		"delete of written":       {script{"g/a/c/2=t"}, script{"g/"}, `"/g/a" was changed`},
		"delete of replaced":      {script{"b/", array("b")}, script{"b/"}, `"/b" was replaced`},
		"delete of filled":        {script{array("g/t")}, script{"g/"}, `"/g/t" was created beneath "/g"`},
		"two deletes":             {script{"g/"}, script{"g/"}, ""},
		"replacement of deleted":  {script{"b/"}, script{"b/", group("b", "")}, ""},
		"one new array":           {script{array("n")}, script{array("n")}, `both created "/n"`},
		"one new group":           {script{group("n", "")}, script{group("n", "")}, `both created "/n"`},
		"one new parent":          {script{group("n", ""), array("n/t")}, script{group("n", ""), array("n/o")}, ""},
		"two new parents":         {script{group("n", `"k":1`)}, script{group("n", ""), array("n/o")}, `both created "/n"`},
		"beneath a new array":     {script{array("n")}, script{array("n/x/o")}, `"/n" was made an array`},
		"array above a new node":  {script{array("n/x/t")}, script{array("n")}, `"/n/x/t" was created beneath "/n"`},
		"beneath a deleted group": {script{"g/"}, script{array("g/o")}, `"/g" was deleted`},
	} {
		t.Run(name, func(t *testing.T) {
			st := blobstore.NewMemory()
			repo := createIn(t, st)
			finish(t, begin(t, repo, rebaseStart...))
			ours := begin(t, repo, c.ours...)
			// The commit that matters is neither the first nor the last of those in between.
			for _, steps := range []script{{array("first")}, c.theirs, {array("last")}} {
				finish(t, begin(t, repo, steps...))
			}
			before, want := textsIn(t, st), textsIn(t, begin(t, repo, c.ours...).Store())
			_, err := ours.Commit(t.Context(), "")
			if c.clash != "" {
				expect.Error(t, err, gozarr.ErrConflict, c.clash)
				sameTexts(t, textsIn(t, st), before)
				return
			}
			expect.NoError(t, err)
			sameTexts(t, textsAt(t, repo, icechunk.Branch("main")), want)
			sameTexts(t, textsIn(t, ours.Store()), want)
		})
	}
}

func TestRebaseOverAChangedHistory(t *testing.T) {
	// expire takes the middle one of three commits out of the history.
	expire := func(keepLog bool) func(*format.Repo, []format.ID) {
		return func(r *format.Repo, ids []format.ID) {
			r.Snapshot(ids[2]).Parent = ids[0]
			if keepLog {
				r.Snapshot(ids[2]).PrunedLogs = ids[1:2]
			}
			r.Snapshots = slices.DeleteFunc(r.Snapshots, func(s format.SnapshotInfo) bool { return s.ID == ids[1] })
		}
	}
	for name, c := range map[string]struct {
		edit        func(*format.Repo, []format.ID)
		ours, clash string
	}{
		"reset":               {func(r *format.Repo, _ []format.ID) { r.Branches[0].Snapshot = format.FirstSnapshot }, "b/c/0=o", "was reset"},
		"deleted":             {func(r *format.Repo, _ []format.ID) { r.Branches[0].Name = "other" }, "b/c/0=o", "has been deleted"},
		"expired":             {expire(true), "g/a/c/1=o", ""},
		"expired, clashing":   {expire(true), "g/a/c/0=o", `both wrote the chunk "g/a/c/0"`},
		"no record":           {expire(false), "b/c/0=o", ""},
		"no record, beside":   {expire(false), "g/a/c/1=o", ""},
		"no record, clashing": {expire(false), "g/a/c/0=o", `both wrote the chunk "g/a/c/0"`},
		"no record, erasing":  {expire(false), "g/a/c/0", `both wrote the chunk "g/a/c/0"`},
		"no record, deleting": {expire(false), "g/a/", `"/g/a" was changed`},
		"log gone":            {func(r *format.Repo, ids []format.ID) { r.Snapshot(ids[2]).PrunedLogs = []format.ID{{1}} }, "b/c/0=o", "is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			st := blobstore.NewMemory()
			repo := createIn(t, st)
			ids := []format.ID{format.ID(finish(t, begin(t, repo, rebaseStart...)))}
			ours := begin(t, repo, c.ours)
			for _, step := range []string{"g/a/c/0=t", "last/zarr.json=" + groupJSON("")} {
				ids = append(ids, format.ID(finish(t, begin(t, repo, step))))
			}
			editRepoFile(t, st, func(r *format.Repo) { c.edit(r, ids) })
			if _, err := ours.Commit(t.Context(), ""); c.clash == "" {
				expect.NoError(t, err)
			} else {
				expect.Error(t, err, gozarr.ErrConflict, c.clash)
			}
		})
	}
}

func TestRacingCommittersAllGetThrough(t *testing.T) {
	const racers = 24
	dir, remote := t.TempDir(), faultstore.New(true)
	for name, open := range map[string]func() *blobstore.Store{
		"remote": func() *blobstore.Store { return remote.Open(nil) },
		"disk":   func() *blobstore.Store { return expect.Open(t, dir, blobstore.WithoutSync()) },
	} {
		repo := createIn(t, open())
		want := map[string]string{"zarr.json": arrayJSON("", racers)}
		finish(t, begin(t, repo, "zarr.json="+want["zarr.json"]))
		var commits errgroup.Group
		start := make(chan struct{})
		for i := range racers {
			own, err := icechunk.Open(t.Context(), open())
			expect.NoError(t, err)
			key := fmt.Sprint("c/", i)
			want[key] = key + nativeChunk
			s := begin(t, own, key+"="+want[key])
			commits.Go(func() error {
				<-start
				_, err := s.Commit(t.Context(), key)
				return err
			})
		}
		close(start)
		expect.NoError(t, commits.Wait())
		sameTexts(t, textsAt(t, repo, icechunk.Branch("main")), want)
		// Attempts that lost have left nothing behind.
		for dir, want := range map[string]int{"snapshots": racers + 2, "transactions": racers + 2, "overwritten": racers + 1, "manifests": racers} {
			if got := len(keysUnder(t, open(), dir)); got != want {
				t.Errorf("%s: %s has %d files, want %d", name, dir, got, want)
			}
		}
	}
}
