package acceptance

import (
	"context"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
)

// ours is a repository that gozarr has open.
type ours struct {
	t    *testing.T
	repo *icechunk.Repository
}

func createOurs(t *testing.T, store *blobstore.Store) (ours, *history) {
	t.Helper()
	repo, err := icechunk.Create(t.Context(), store)
	check(t, err)
	return ours{t, repo}, newHistory(ancestry(t, repo, icechunk.Branch("main"))[0])
}

func apply(ctx context.Context, store *blobstore.Store, edits []edit) (err error) {
	for _, e := range edits {
		switch {
		case e.data != nil:
			err = store.Put(ctx, e.key, e.data)
		case e.dir:
			err = store.DeleteAll(ctx, e.key)
		default:
			err = store.Delete(ctx, e.key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w ours) begin(branch string, edits []edit) *icechunk.Session {
	w.t.Helper()
	session, err := w.repo.Session(w.t.Context(), branch)
	check(w.t, err)
	check(w.t, apply(w.t.Context(), session.Store(), edits))
	return session
}

func (w ours) commit(branch, message string, edits []edit) string {
	w.t.Helper()
	id, err := w.begin(branch, edits).Commit(w.t.Context(), message)
	check(w.t, err)
	return id.String()
}

func (w ours) CreateBranch(name, snapshot string) {
	check(w.t, w.repo.CreateBranch(w.t.Context(), name, at(snapshot)))
}

func (w ours) ResetBranch(name, snapshot string) {
	check(w.t, w.repo.ResetBranch(w.t.Context(), name, at(snapshot)))
}

func (w ours) CreateTag(name, snapshot string) {
	check(w.t, w.repo.CreateTag(w.t.Context(), name, at(snapshot)))
}

func (w ours) DeleteBranch(name string) { check(w.t, w.repo.DeleteBranch(w.t.Context(), name)) }
func (w ours) DeleteTag(name string)    { check(w.t, w.repo.DeleteTag(w.t.Context(), name)) }

// checkTip compares the main branch's log and content with the model.
func (w ours) checkTip(what string, h *history) {
	w.t.Helper()
	if got, want := ancestry(w.t, w.repo, icechunk.Branch("main")), h.tip().ancestry(); !slices.Equal(got, want) {
		w.t.Fatalf("%s: the log is %q, want %q", what, got, want)
	}
	sameObjects(w.t, what, dumpVersion(w.t, w.repo, icechunk.Branch("main")), h.tip().tree.objects())
}

// catchUp adds the main branch's new commits to the model, and returns their messages. Each must be one of
// the changes, which are given by message, and none may be there twice.
func (w ours) catchUp(h *history, changes map[string]change) (messages []string) {
	w.t.Helper()
	commits := ancestry(w.t, w.repo, icechunk.Branch("main"))
	for _, c := range slices.Backward(commits[:max(0, len(commits)-len(h.tip().ancestry()))]) {
		if changes[c.Message] == nil || slices.Contains(messages, c.Message) {
			w.t.Fatalf("the commit %q should not be in the log %q", c.Message, commits)
		}
		h.record(c.ID, c.Message, changes[c.Message])
		messages = append(messages, c.Message)
	}
	return messages
}
