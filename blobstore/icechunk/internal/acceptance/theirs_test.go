package acceptance

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// A writer is gozarr or the binding. It fails the test if it is refused.
type writer interface {
	commit(branch, message string, edits []edit) (snapshot string)
	CreateBranch(name, snapshot string)
	ResetBranch(name, snapshot string)
	DeleteBranch(name string)
	CreateTag(name, snapshot string)
	DeleteTag(name string)
}

// theirs is a repository that the binding has open.
type theirs struct{ *icetest.Repository }

func createTheirs(t *testing.T, s site, spec int) theirs {
	return theirs{icetest.Start(t).Create(s.place, icetest.Config{
		Spec: spec, InlineBytes: 16, Split: 3, CompressAfter: 2, Containers: []icetest.Container{s.container},
	})}
}

func (w theirs) begin(branch string, edits []edit) *icetest.Session {
	session := w.Session(branch)
	for _, e := range edits {
		switch {
		case e.virtual != nil:
			session.SetVirtual(e.key, *e.virtual)
		case e.data != nil:
			session.Set(e.key, e.data)
		case e.dir:
			session.DeleteDir(e.key)
		default:
			session.Delete(e.key)
		}
	}
	return session
}

func (w theirs) commit(branch, message string, edits []edit) string {
	return w.begin(branch, edits).Commit(message)
}

// sameObjects reports the keys that differ.
func sameObjects(t *testing.T, what string, got, want map[string][]byte) {
	t.Helper()
	for _, key := range names(got) {
		if wanted, ok := want[key]; !ok {
			t.Errorf("%s: %q should be absent", what, key)
		} else if !bytes.Equal(got[key], wanted) {
			t.Errorf("%s: %q is %q, want %q", what, key, got[key], wanted)
		}
	}
	for _, key := range names(want) {
		if _, ok := got[key]; !ok {
			t.Errorf("%s: %q is missing", what, key)
		}
	}
}

// checkTheirReading compares all that the binding finds in a repository of spec 2 with the model.
func checkTheirReading(t *testing.T, s site, h *history) {
	t.Helper()
	repo := icetest.Start(t).Open(s.place, s.container)
	if got, want := repo.Branches(), idsOf(h.branches); !maps.Equal(got, want) {
		t.Errorf("the binding finds the branches %q, want %q", got, want)
	}
	if got, want := repo.Tags(), idsOf(h.tags); !maps.Equal(got, want) {
		t.Errorf("the binding finds the tags %q, want %q", got, want)
	}
	for _, name := range h.deletedTags {
		if repo.Try(nil, "createTag", name, h.snapshots[0].id) == nil {
			t.Errorf("the binding used the deleted tag %q again", name)
		}
	}
	for _, s := range h.snapshots {
		version := icetest.Version{Snapshot: s.id}
		sameObjects(t, "the binding's reading of "+s.message, repo.Dump(version), s.tree.objects())
		commits := repo.Ancestry(version)
		for i := range commits {
			commits[i].WrittenAt = ""
		}
		if want := s.ancestry(); !slices.Equal(commits, want) {
			t.Errorf("the binding finds the ancestry %q, want %q", commits, want)
		}
		if s.parent != nil && !s.moved {
			checkDiff(t, repo.Diff(s.parent.id, s.id), s)
		}
	}
}

// checkDiff compares what the binding makes of a commit's transaction log with the change to the model.
func checkDiff(t *testing.T, diff icetest.Diff, s *snapshot) {
	t.Helper()
	before, after := s.parent.tree, s.tree
	added := func(p string, n node) bool { return before[p].id != n.id }
	removed := func(p string, n node) bool { return after[p].id != n.id }
	updated := func(p string, n node) bool { return before[p].id == n.id && before[p].note != n.note }
	for _, c := range []struct {
		what           string
		groups, arrays []string
		in             tree
		changed        func(string, node) bool
	}{
		{"new", diff.NewGroups, diff.NewArrays, after, added},
		{"deleted", diff.DeletedGroups, diff.DeletedArrays, before, removed},
		{"updated", diff.UpdatedGroups, diff.UpdatedArrays, after, updated},
	} {
		want := map[bool][]string{}
		for _, p := range c.in.paths(c.changed) {
			want[c.in[p].isArray] = append(want[c.in[p].isArray], "/"+p)
		}
		slices.Sort(c.groups)
		slices.Sort(c.arrays)
		if !slices.Equal(c.groups, want[false]) || !slices.Equal(c.arrays, want[true]) {
			t.Errorf("%s: the %s groups are %q and arrays %q, want %q and %q", s.message, c.what, c.groups, c.arrays, want[false], want[true])
		}
	}

	// The log must have each chunk that changed. It may have others that were touched or cut off.
	logged := map[string]bool{}
	for p, chunks := range diff.UpdatedChunks {
		for _, at := range chunks {
			logged[path.Join(p[1:], chunkName(at))] = true
		}
	}
	for _, p := range after.paths(isArray) {
		var old map[string][]byte
		if !added(p, after[p]) {
			old = before[p].chunks
		}
		for _, at := range positions(after[p].grid()) {
			name := chunkName(at)
			if !bytes.Equal(old[name], after[p].chunks[name]) && !logged[path.Join(p, name)] {
				t.Errorf("%s: the log lacks %s of %q", s.message, name, p)
			}
		}
	}
	was, is := before.objects(), after.objects()
	for key := range logged {
		if bytes.Equal(was[key], is[key]) && !slices.ContainsFunc(s.edits, func(e edit) bool { return e.key == key }) {
			t.Errorf("%s: the log has %q, which was not touched", s.message, key)
		}
	}
}
