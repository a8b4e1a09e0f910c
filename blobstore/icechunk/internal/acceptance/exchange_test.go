package acceptance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

func TestCommitsAlternateWithTheBinding(t *testing.T) {
	for _, seed := range seeds(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s site) {
				// They take turns at creating the repository too. The binding's has split manifests.
				var them theirs
				if seed%2 == 1 {
					them = createTheirs(t, s, 2)
				} else {
					createOurs(t, s.store(t))
					them = theirs{icetest.Start(t).Open(s.place, s.container)}
				}
				writers := []writer{ours{t, s.open(t)}, them}
				g := newGenerator(t, s, seed, them.Ancestry(icetest.Main)[0])
				for step := range g.steps {
					g.commit(writers[step%2])
					g.changeRefs(pick(g, writers))
					if step%8 == 7 {
						g.move(them.Repository)
					}
				}
				checkOurReading(t, s, g.history)
				checkTheirReading(t, s, g.history)
			})
		})
	}
}

// The engine does the same to a session as to a plain store, so the binding must find the same objects.
func TestTheBindingReadsWhatTheEngineWrites(t *testing.T) {
	ctx, s, binding := t.Context(), onDisk(t), icetest.Start(t)
	us, _ := createOurs(t, s.store(t))
	them, plain := binding.Open(s.place), blobstore.NewMemory()
	values := make([]int32, 60*50)
	for i := range values {
		values[i] = int32(i * i)
	}
	specs := map[string]array.Spec{
		"g/chunked": {Shape: []int{60, 50}, Type: dtype.Int32, Chunks: []int{16, 16}, DimensionNames: []string{"time", ""}},
		"g/sharded": {Shape: []int{60, 50}, Type: dtype.Int32, Chunks: []int{8, 8}, Shards: []int{16, 32}},
		"g/tiny":    {Shape: []int{60, 50}, Type: dtype.Int32, Chunks: []int{30, 2}},
	}
	for i, step := range []func(a *array.Array) error{
		func(a *array.Array) error { return array.Write(ctx, a, values) },
		func(a *array.Array) error { return array.Fill(ctx, a, int32(0), array.Range(10, 40)) },
		func(a *array.Array) error { _, err := array.Append(ctx, a, 0, values[:20*50]); return err },
		func(a *array.Array) error { return a.Resize(ctx, []int{45, 21}) },
		func(a *array.Array) error { return a.Resize(ctx, []int{90, 60}) },
		func(a *array.Array) error { return a.Delete(ctx) },
	} {
		session := us.begin("main", nil)
		for _, store := range []*blobstore.Store{plain, session.Store()} {
			if i == 0 {
				must(group.Create(ctx, store, "g", group.Spec{}))
			}
			for p, spec := range specs {
				if i == 0 {
					must(array.Create(ctx, store, p, spec))
				}
				check(t, step(must(array.Open(ctx, store, p))))
			}
		}
		must(session.Commit(ctx, "step"))
		sameObjects(t, fmt.Sprint("step ", i), them.Dump(icetest.Main), dump(t, plain))
	}
}

func TestTheBindingReadsACommitsMetadata(t *testing.T) {
	s, binding := onDisk(t), icetest.Start(t)
	us, _ := createOurs(t, s.store(t))
	var want map[string]any
	check(t, json.Unmarshal([]byte(`{"run": 70000, "loss": -0.25, "by": "é", "": null, "tags": [true, {"b": [], "a": {}}]}`), &want))
	id := must(us.begin("main", change(forecast).of(tree{}).edits).Commit(t.Context(), "", icechunk.WithMetadata(want)))
	var info struct{ Metadata map[string]any }
	binding.Open(s.place).Call(&info, "lookupSnapshot", id.String())
	if !reflect.DeepEqual(info.Metadata, want) {
		t.Errorf("got %v, want %v", info.Metadata, want)
	}
}

func TestTheRestOfARepositorySurvivesOurChanges(t *testing.T) {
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
