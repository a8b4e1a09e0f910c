package acceptance

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

func TestTheRestOfARepositorySurvivesOurChanges(t *testing.T) {
	t.Parallel()
	atEachSite(t, func(t *testing.T, s site) {
		them := theirs{icetest.Start(t).Create(s.place, icetest.Config{
			InlineBytes: 16, Split: 3, Containers: []icetest.Container{s.container},
			More: map[string]any{"maxConcurrentRequests": 7, "caching": map[string]int{"numChunkRefs": 12345}},
		})}
		// These leave each kind of entry in the log that the binding can make.
		them.commit("main", "first", change(forecast).of(tree{}).edits)
		elsewhere := s.putTarget(t, "wind.nc", []byte("blow"))
		virtual := []edit{{key: "wind/c/4", virtual: &icetest.Virtual{URL: elsewhere.url, Length: 4, ETag: elsewhere.etag}}}
		var detached string
		them.begin("main", virtual).Call(&detached, "flush", "detached")
		them.begin("main", virtual).Call(nil, "amend", "amended")
		them.CreateBranch("old", detached)
		them.ResetBranch("old", them.Branches()["main"])
		them.DeleteBranch("old")
		them.CreateTag("old", detached)
		them.DeleteTag("old")
		them.Call(nil, "setFeatureFlag", "move_node", false)
		them.Call(nil, "setFeatureFlag", "create_tag", true)
		them.Call(nil, "saveConfig")

		type view struct {
			Config, Flags, Detached json.RawMessage
			Ancestry                []icetest.Commit
		}
		tip := icetest.Version{Snapshot: them.Branches()["main"]}
		look := func() (v view, file *format.Repo) {
			fresh := them.Reopen(s.container)
			fresh.Call(&v.Flags, "featureFlags")
			fresh.Call(&v.Detached, "lookupSnapshot", detached)
			v.Config, v.Ancestry = fresh.StoredConfig(), fresh.Ancestry(tip)
			return v, must(format.DecodeRepo(must(s.store(t).Get(t.Context(), "repo", anySize))))
		}
		before, oldFile := look()

		us := ours{t, s.open(t)}
		id := us.commit("main", "ours", []edit{{key: "wind/c/5", data: []byte("gust")}})
		us.CreateTag("new", id)

		after, newFile := look()
		if !reflect.DeepEqual(before, after) {
			t.Errorf("the binding found %s, and now finds %s", before, after)
		}
		if !bytes.Equal(newFile.Config, oldFile.Config) || !slices.Equal(newFile.DeletedTags, []string{"old"}) {
			t.Errorf("the configuration has changed, or the deleted tags, which are %q", newFile.DeletedTags)
		}
		checkLogGrew(t, s, oldFile.Updates, newFile.Updates, format.TagCreated, format.NewCommit)
		// This chunk shares a manifest with ours, and is read through the container that is stored.
		if got, err := them.Reopen(s.container).Read(icetest.Main, "wind/c/4"); string(got) != "blow" {
			t.Errorf("the virtual chunk reads as %q, %v", got, err)
		}
	})
}

// checkLogGrew checks that a log has new entries of some kinds, each with a backup of the file that it replaced.
func checkLogGrew(t *testing.T, s site, before, after []format.Update, kinds ...format.UpdateKind) {
	t.Helper()
	if len(after) != len(kinds)+len(before) {
		t.Fatalf("the log had %d entries, and has %d", len(before), len(after))
	}
	for i, kind := range kinds {
		backup := must(format.DecodeRepo(must(s.store(t).Get(t.Context(), "overwritten/"+after[i+1].BackupPath, anySize))))
		if after[i].Kind != kind || after[i].UpdatedAt <= after[i+1].UpdatedAt || len(backup.Updates) != len(after)-i-1 {
			t.Errorf("entry %d has kind %d, and replaced a file with %d entries", i, after[i].Kind, len(backup.Updates))
		}
	}
	for i, old := range before {
		kept := after[len(kinds)+i]
		if i == 0 {
			old.BackupPath = kept.BackupPath // The newest entry gets its backup when it is succeeded.
		}
		kept.Raw, kept.RawKind = old.Raw, old.RawKind
		if !reflect.DeepEqual(kept, old) {
			t.Errorf("entry %d, of kind %d, has changed", i, old.Kind)
		}
	}
}
