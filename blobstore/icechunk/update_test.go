package icechunk_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/blobstore/internal/expect"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

func TestCreateNeedsAnEmptyPlace(t *testing.T) {
	st := blobstore.NewMemory()
	var wins atomic.Int32
	var creators errgroup.Group
	for range 8 {
		creators.Go(func() error {
			_, err := icechunk.Create(t.Context(), st)
			if err == nil {
				wins.Add(1)
			} else if !errors.Is(err, gozarr.ErrExists) {
				return err
			}
			return nil
		})
	}
	if expect.NoError(t, creators.Wait()); wins.Load() != 1 {
		t.Errorf("%d creators won", wins.Load())
	}

	// A creation that was cut short can be repeated.
	expect.NoError(t, st.Delete(t.Context(), format.RepoKey))
	createIn(t, st)
	if listed := repoFileOf(t, st, format.RepoKey).Snapshots[0]; listed.FlushedAt != snapshotOf(t, st, icechunk.SnapshotID(listed.ID)).FlushedAt {
		t.Error("the repo file and the first snapshot differ on its time")
	}

	used := blobstore.NewMemory()
	script{"t2m/zarr.json={}"}.run(t, used)
	_, err := icechunk.Create(t.Context(), used)
	expect.Error(t, err, gozarr.ErrExists, "t2m/zarr.json")
	sameTexts(t, textsIn(t, used), map[string]string{"t2m/zarr.json": "{}"})
}

// wholeLog follows the log through the backups, and checks that each entry's backup ends with it.
func wholeLog(t *testing.T, st *blobstore.Store) (entries []string) {
	t.Helper()
	for key, later := format.RepoKey, ^uint64(0); key != format.BackupKey(""); {
		repo := repoFileOf(t, st, key)
		for i, u := range repo.Updates {
			if u.UpdatedAt >= later || (i == 0) != (u.BackupPath == "") {
				t.Fatalf("entry %d of %s is out of order, or has the backup %q", i, key, u.BackupPath)
			}
			if i > 0 && repoFileOf(t, st, format.BackupKey(u.BackupPath)).Updates[0].UpdatedAt != u.UpdatedAt {
				t.Fatalf("entry %d of %s is not the newest in its backup", i, key)
			}
			entries, later = append(entries, fmt.Sprint(u.Kind, u.Name, u.Previous, u.New)), u.UpdatedAt
		}
		key = format.BackupKey(repo.BeforeUpdates)
	}
	slices.Reverse(entries)
	return entries
}

func TestBranchesAndTagsAreLogged(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	repo := createIn(t, st)
	configure(t, st, `{"num_updates_per_repo_info_file":3}`)
	// Another writer's clock is ahead.
	editRepoFile(t, st, func(r *format.Repo) { r.Updates[0].UpdatedAt += 1e9 })
	first, main := icechunk.Snapshot(icechunk.SnapshotID(format.FirstSnapshot)), icechunk.Branch("main")
	id := finish(t, begin(t, repo, "zarr.json="+groupJSON("")))
	expect.NoError(t, errors.Join(
		repo.CreateBranch(ctx, "é/x", main), repo.CreateBranch(ctx, "dev", first), repo.CreateTag(ctx, "v1", icechunk.Branch("dev")),
		repo.CreateTag(ctx, "gone", main), repo.ResetBranch(ctx, "main", icechunk.Tag("v1")), repo.DeleteTag(ctx, "gone"), repo.DeleteBranch(ctx, "dev")))

	before := textsIn(t, st)
	expect.Error(t, repo.CreateBranch(ctx, "é/x", main), gozarr.ErrExists, id.String())
	expect.Error(t, repo.CreateTag(ctx, "v1", main), gozarr.ErrExists, `"v1"`)
	expect.Error(t, repo.CreateTag(ctx, "gone", main), gozarr.ErrExists, "deleted tag")
	expect.Error(t, repo.CreateTag(ctx, "", main), gozarr.ErrInvalid, "empty")
	expect.Error(t, repo.CreateBranch(ctx, "\xff", main), gozarr.ErrInvalid, "UTF-8")
	expect.Error(t, repo.CreateBranch(ctx, "b", icechunk.Snapshot(icechunk.SnapshotID{1})), gozarr.ErrNotFound, "no snapshot")
	expect.Error(t, repo.ResetBranch(ctx, "dev", main), gozarr.ErrNotFound, `no branch "dev"`)
	expect.Error(t, repo.ResetBranch(ctx, "main", icechunk.Tag("gone")), gozarr.ErrNotFound, "deleted")
	expect.Error(t, repo.DeleteBranch(ctx, "main"), gozarr.ErrInvalid, "cannot be deleted")
	expect.Error(t, repo.DeleteBranch(ctx, "v1"), gozarr.ErrNotFound, "no branch")
	expect.Error(t, repo.DeleteTag(ctx, "gone"), gozarr.ErrNotFound, "no tag")
	sameTexts(t, textsIn(t, st), before)

	branches, err := repo.Branches(ctx)
	if want := []icechunk.Ref{{Name: "main", Snapshot: icechunk.SnapshotID(format.FirstSnapshot)}, {Name: "é/x", Snapshot: id}}; err != nil || !slices.Equal(branches, want) {
		t.Errorf("the branches are %v, %v; want %v", branches, err, want)
	}
	var none format.ID
	want := []string{
		fmt.Sprint(format.RepoInitialized, "", none, none), fmt.Sprint(format.NewCommit, "main", none, id),
		fmt.Sprint(format.BranchCreated, "é/x", none, none), fmt.Sprint(format.BranchCreated, "dev", none, none),
		fmt.Sprint(format.TagCreated, "v1", none, none), fmt.Sprint(format.TagCreated, "gone", none, none),
		fmt.Sprint(format.BranchReset, "main", id, none), fmt.Sprint(format.TagDeleted, "gone", id, none),
		fmt.Sprint(format.BranchDeleted, "dev", format.FirstSnapshot, none),
	}
	if got := wholeLog(t, st); !reflect.DeepEqual(got, want) || len(repoFileOf(t, st, format.RepoKey).Updates) != 3 {
		t.Errorf("the log is %q, want %q with 3 entries in the repo file", got, want)
	}

	editRepoFile(t, st, func(r *format.Repo) { r.DisabledFlags = []uint16{4} })
	expect.Error(t, repo.CreateTag(ctx, "v2", main), gozarr.ErrReadOnly, "create_tag")
	editRepoFile(t, st, func(r *format.Repo) { r.DisabledFlags = []uint16{5} })
	expect.Error(t, repo.DeleteTag(ctx, "v1"), gozarr.ErrReadOnly, "delete_tag")
}

var (
	errBroken  = errors.New("broken")
	errNoReply = &blobstore.TransientError{Err: errBroken}
	fewRetries = blobstore.WithRetries(blobstore.Retries{Attempts: 2, Delay: time.Microsecond})
)

func TestALostReplyMakesOneChange(t *testing.T) {
	for name, failure := range map[string]error{"transient": errNoReply, "final": errBroken} {
		objects := faultstore.New(true)
		st := objects.Open(nil)
		other := createIn(t, st)
		configure(t, st, `{"num_updates_per_repo_info_file":1}`)
		rivals := 0
		repo, err := icechunk.Open(t.Context(), objects.Open(func(op faultstore.Op) error {
			if op.Kind != "write" || op.Key != format.RepoKey || !op.After {
				return nil
			}
			// Others build on the write, and one that is not gozarr drops the store's own record of it.
			for range 3 {
				rivals++
				expect.NoError(t, other.CreateTag(t.Context(), fmt.Sprint(rivals), icechunk.Branch("main")))
			}
			editRepoFile(t, st, func(*format.Repo) {})
			return failure
		}, fewRetries))
		expect.NoError(t, err)
		id := finish(t, begin(t, repo, "zarr.json="+groupJSON("")))
		expect.NoError(t, repo.CreateBranch(t.Context(), "dev", icechunk.Snapshot(id)))
		if log := wholeLog(t, st); len(log) != 1+2+6 {
			t.Errorf("%s: the log is %q", name, log)
		}
	}
}

func TestAnUnknownOutcomeIsSettledByTheNextCommit(t *testing.T) {
	for _, applied := range []bool{false, true} {
		objects := faultstore.New(true)
		st := objects.Open(nil)
		createIn(t, st)
		var mended, down atomic.Bool
		repo, err := icechunk.Open(t.Context(), objects.Open(func(op faultstore.Op) error {
			if op.Kind == "write" && op.Key == format.RepoKey && op.After == applied {
				down.Store(true)
			}
			if down.Load() && !mended.Load() {
				return errNoReply
			}
			return nil
		}, fewRetries))
		expect.NoError(t, err)
		s := begin(t, repo, "zarr.json="+arrayJSON("", 1), "c/0="+nativeChunk)
		_, err = s.Commit(t.Context(), "")
		expect.Error(t, err, gozarr.ErrOutcomeUnknown, "broken")
		mended.Store(true)
		expect.Error(t, s.Store().Delete(t.Context(), "c/0"), gozarr.ErrReadOnly, "whether it was committed")
		expect.Error(t, s.Discard(), gozarr.ErrOutcomeUnknown, "may have been committed")
		_, err = s.Commit(t.Context(), "\xff")
		expect.Error(t, err, gozarr.ErrOutcomeUnknown, "UTF-8")

		id := finish(t, s)
		if tip, err := repo.Resolve(t.Context(), icechunk.Branch("main")); tip != id || len(wholeLog(t, st)) != 2 || len(keysUnder(t, st, "snapshots")) != 2 {
			t.Errorf("the branch is at %v (%v), want %v after one commit: %q", tip, err, id, wholeLog(t, st))
		}
		sameTexts(t, textsAt(t, repo, icechunk.Snapshot(id)), map[string]string{"zarr.json": arrayJSON("", 1), "c/0": nativeChunk})
	}
}

func TestAChunkThatGotNoReplyIsNeitherCommittedNorLeftBehind(t *testing.T) {
	var down atomic.Bool
	st := faultstore.New(true).Open(func(op faultstore.Op) error {
		if down.Load() && op.Kind == "write" && op.After {
			return errNoReply
		}
		return nil
	}, fewRetries)
	repo := createIn(t, st)
	s := begin(t, repo, "zarr.json="+arrayJSON("", 1), "c/0=kept")
	down.Store(true)
	if err := s.Store().Put(t.Context(), "c/0", []byte(nativeChunk)); err == nil || len(keysUnder(t, st, "chunks")) != 1 {
		t.Fatalf("the write gave %v, and the files %v", err, keysUnder(t, st, "chunks"))
	}
	down.Store(false)
	sameTexts(t, textsAt(t, repo, icechunk.Snapshot(finish(t, s))), map[string]string{"zarr.json": arrayJSON("", 1), "c/0": "kept"})
	if left := keysUnder(t, st, "chunks"); len(left) > 0 {
		t.Errorf("the chunk files %v are left", left)
	}
}

func TestACommitCanBeRepeatedAfterAnyFailure(t *testing.T) {
	for fault, reached := 0, true; reached; fault++ {
		objects := faultstore.New(true)
		st := objects.Open(nil)
		other := createIn(t, st)
		finish(t, begin(t, other, rebaseStart...))
		ctx, cancel := context.WithCancel(t.Context())
		var countdown atomic.Int32
		repo, err := icechunk.Open(t.Context(), objects.Open(func(faultstore.Op) error {
			if countdown.Add(-1) != 0 {
				return nil
			}
			if fault%2 == 1 {
				cancel()
			}
			return errBroken
		}))
		expect.NoError(t, err)
		s := begin(t, repo, "g/a/c/2="+nativeChunk)
		finish(t, begin(t, other, "g/a/c/3=t"))
		want := textsAt(t, other, icechunk.Branch("main"))

		countdown.Store(int32(1 + fault/2))
		_, err = s.Commit(ctx, "")
		cancel()
		reached = countdown.Swap(0) <= 0
		if err != nil {
			sameTexts(t, textsAt(t, other, icechunk.Branch("main")), want)
			finish(t, s)
		}
		want["g/a/c/2"] = nativeChunk
		sameTexts(t, textsAt(t, other, icechunk.Branch("main")), want)
		if log := wholeLog(t, st); len(log) != 4 {
			t.Fatalf("after fault %d the log is %q", fault, log)
		}
	}
}

func TestAStoreThatShowsABranchStillLeadsToItsRepository(t *testing.T) {
	dir := t.TempDir()
	open := func(address string) *blobstore.Store { return expect.Open(t, address, blobstore.WithoutSync()) }
	createIn(t, open(dir))
	for _, address := range []string{dir, dir + "|icechunk:"} {
		_, err := icechunk.Create(t.Context(), open(address))
		expect.Error(t, err, gozarr.ErrExists, "is an Icechunk repository")

		st := open(address)
		repo, err := icechunk.Open(t.Context(), st)
		expect.NoError(t, err)
		_, err = st.Detect(t.Context())
		expect.NoError(t, err)
		finish(t, begin(t, repo, "zarr.json="+groupJSON(fmt.Sprint(`"n":`, len(address)))))
	}
}
