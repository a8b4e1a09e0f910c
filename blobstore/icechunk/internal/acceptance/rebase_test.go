package acceptance

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/internal/testing/icetest"
)

// rivals returns changes to the forecast. Those of two writers differ in every value.
func rivals(who int) map[string]change {
	newArray := func(d *draft, p string) {
		d.put(p, node{id: who, note: who, isArray: true, shape: []int{8}, chunk: []int{4}})
		d.fillChunk(p, who, who-1)
	}
	return map[string]change{
		"write":           func(d *draft) { d.fillChunk("wind", who, 1) },
		"write beside":    func(d *draft) { d.fillChunk("wind", who, 2) },
		"write the last":  func(d *draft) { d.fillChunk("wind", who, 15) },
		"write in g":      func(d *draft) { d.fillChunk("g/rain", who, 1) },
		"delete a chunk":  func(d *draft) { d.setChunk("wind", nil, 1) },
		"annotate":        func(d *draft) { d.setNote("wind", who) },
		"annotate g":      func(d *draft) { d.setNote("g", who) },
		"grow":            func(d *draft) { d.setShape("wind", who, 80); d.fillChunk("wind", who, 17) },
		"shrink":          func(d *draft) { d.setShape("wind", who, 20) },
		"delete":          func(d *draft) { d.deleteNode("wind") },
		"delete g":        func(d *draft) { d.deleteNode("g") },
		"replace":         func(d *draft) { d.deleteNode("wind"); newArray(d, "wind") },
		"create":          func(d *draft) { newArray(d, "new") },
		"create in g":     func(d *draft) { newArray(d, "g/new") },
		"create a parent": func(d *draft) { d.put("new", node{id: who, note: who}); newArray(d, "new/child") },
	}
}

// stricter has the changes that only gozarr refuses to rebase over some others. The binding would cut off
// values that the writer never saw, or leave a node without its group.
var stricter = map[string][]string{
	"shrink":      {"write", "write beside", "write the last", "delete a chunk"},
	"delete g":    {"create in g"},
	"create in g": {"delete g"},
}

// Every change is rebased over every other. What the binding does over its own commit is the reference
// for what gozarr does over that commit, and for what the binding does over gozarr's.
func TestRebasingAgreesWithTheBinding(t *testing.T) {
	t.Parallel()
	binding, base, later := icetest.Start(t), change(forecast).of(tree{}), rivals(2)
	for first, c := range rivals(1) {
		s := onDisk(t)
		them := theirs{binding.Create(s.place, icetest.Config{Split: 8})}
		us := ours{t, s.open(t)}
		start := them.commit("main", "forecast", base.edits)
		us.CreateBranch("ours", start)
		type sessions struct {
			reference, theirs *icetest.Session
			ours              *icechunk.Session
		}
		waiting := map[string]sessions{}
		for second, c := range later {
			edits := c.of(base.tree).edits
			waiting[second] = sessions{them.begin("main", edits), them.begin("ours", edits), us.begin("main", edits)}
		}
		committed := c.of(base.tree)
		theirTip, ourTip := them.commit("main", first, committed.edits), us.commit("ours", first, committed.edits)

		for second, w := range waiting {
			what := fmt.Sprintf("%q over %q", second, first)
			clash := w.reference.Rebase()
			if err := w.theirs.Rebase(); (err == nil) != (clash == nil) {
				t.Errorf("%s: the binding gives %v over our commit, and %v over its own", what, err, clash)
			}
			id, err := w.ours.Commit(t.Context(), second)
			if clash != nil || slices.Contains(stricter[second], first) {
				if !errors.Is(err, gozarr.ErrConflict) {
					t.Fatalf("%s: got %v, and the binding %v", what, err, clash)
				}
				continue
			}
			check(t, err)
			want := later[second].of(committed.tree).tree.objects()
			sameObjects(t, "our "+what, them.Dump(icetest.Version{Snapshot: id.String()}), want)
			sameObjects(t, "the binding's "+what, dumpVersion(t, us.repo, at(w.theirs.Commit(second))), want)
			us.ResetBranch("main", theirTip)
			us.ResetBranch("ours", ourTip)
		}
	}
}
