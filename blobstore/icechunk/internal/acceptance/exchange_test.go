package acceptance

import (
	"encoding/json"
	"fmt"
	"reflect"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/testing/icetest"
	"github.com/gozarr/gozarr/metadata"
)

func TestCommitsAlternateWithTheBinding(t *testing.T) {
	t.Parallel()
	for _, seed := range seeds(2) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			atEachSite(t, func(t *testing.T, s site) {
				// They take turns at creating the repository too. gozarr splits manifests as that says, and the
				// binding in another way, so each rewrites manifests that do not line up with its own.
				if seed%2 == 1 {
					createTheirs(t, s, 2)
				} else {
					createOurs(t, s.store(t))
				}
				them := theirs{icetest.Start(t).OpenWith(s.place, icetest.Config{
					Split: 2 + int(seed/2%2)*3, CompressAfter: 2, Containers: []icetest.Container{s.container},
				})}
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

// Left to itself gozarr cuts a large array's manifests where it likes, and the binding does not cut them at all.
func TestManifestsThatWeSplitUnasked(t *testing.T) {
	t.Parallel()
	s, binding := onDisk(t), icetest.Start(t)
	us, h := createOurs(t, s.store(t))
	them := theirs{binding.Open(s.place)}
	h.commit(us, "large", func(d *draft) {
		d.put("a", node{id: 1, isArray: true, shape: []int{100, 90}, chunk: []int{1, 1}})
		for i, at := range positions(d.tree["a"].grid()) {
			d.fillChunk("a", i%251, at...)
		}
	})
	var manifests []struct{ ID string }
	if them.Call(&manifests, "lookupManifestFiles", h.tip().id); len(manifests) < 2 {
		t.Fatalf("the array has %d manifests", len(manifests))
	}
	h.commit(them, "one chunk", func(d *draft) { d.fillChunk("a", 255, 70, 3) })
	h.commit(us, "grow", func(d *draft) { d.setShape("a", 1, 100, 91); d.fillChunk("a", 254, 20, 90) })
	h.commit(them, "shrink", func(d *draft) { d.setShape("a", 2, 60, 91); d.setChunk("a", nil, 0, 0) })
	h.commit(us, "grow again", func(d *draft) { d.setShape("a", 3, 100, 91); d.fillChunk("a", 253, 99, 0) })
	us.checkTip("gozarr's reading", h)
	sameObjects(t, "the binding's reading", them.Dump(icetest.Main), h.tip().tree.objects())
}

// The engine does the same to a session as to a plain store, so the binding must find the same objects.
func TestTheBindingReadsWhatTheEngineWrites(t *testing.T) {
	t.Parallel()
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
		"g/uneven":  {Shape: []int{60, 50}, Type: dtype.Int32, Edges: [][]metadata.Run{{{Length: 10, Count: 2}, {Length: 40, Count: 1}}, {{Length: 25, Count: 2}}}},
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
	t.Parallel()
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
