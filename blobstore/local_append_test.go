package blobstore_test

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/inspect"
)

// This test of package cf is here because a folder has no driver through which to inject faults.
func TestAKillAtEachOperationOfAnAppendOnDiskLeavesOneDataset(t *testing.T) {
	ctx, errKilled := t.Context(), errors.New("killed")
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	open := func(dir string) *blobstore.Store {
		st, err := blobstore.Open(ctx, dir, blobstore.WithoutSync())
		check(nil, err)
		return st
	}
	content := func(st *blobstore.Store, path string) (text string) {
		ds, err := cf.Open(ctx, st, path)
		check(nil, err)
		for _, v := range ds.Variables() {
			values, err := cf.Read[float64](ctx, v)
			check(nil, err)
			text += fmt.Sprint(values.Data)
		}
		return text
	}
	const before, after = "[1][10]", "[1 2 3][10 20 30]"
	added := map[string]cf.Data{"day": cf.DataOf([]int{2, 3}), "rain": cf.DataOf([]float64{20, 30})}
	for format, path := range map[int]string{2: "sub", 3: ""} {
		original := t.TempDir()
		st := open(original)
		if path != "" {
			root, err := group.Create(ctx, st, "", group.Spec{Format: format})
			check(nil, err)
			check(nil, root.Consolidate(ctx))
		}
		check(cf.Create(ctx, st, path, cf.Spec{Format: format, Variables: []cf.VariableSpec{
			{Name: "day", Dimensions: []string{"day"}, Data: cf.DataOf([]int{1}), Chunks: []int{4}},
			{Name: "rain", Dimensions: []string{"day"}, Data: cf.DataOf([]float64{10}), Chunks: []int{2}},
		}}))
		check(nil, st.Close())
		seen := map[string]bool{}
		for survives, killed := int64(0), true; killed; survives++ {
			dir := t.TempDir()
			check(nil, os.CopyFS(dir, os.DirFS(original)))
			st := open(dir)
			var hooks atomic.Int64
			_, err := cf.AppendData(ctx, st.Interrupted(func() error {
				if hooks.Add(1) > survives {
					return errKilled
				}
				return nil
			}), path, "day", added)
			if killed = errors.Is(err, errKilled); killed {
				seen[content(st, path)] = true
				_, err = cf.AppendData(ctx, st, path, "day", added)
			}
			check(nil, err)
			report, err := inspect.Verify(ctx, st, inspect.WithStrict())
			if got := content(st, path); got != after || err != nil || !report.OK {
				t.Fatalf("v%d %q, killed at %d and run again: %s, %v, %v", format, path, survives, got, report.Findings, err)
			}
			check(nil, st.Close())
		}
		if len(seen) != 2 || !seen[before] || !seen[after] {
			t.Errorf("v%d %q: kills left %v", format, path, seen)
		}
	}
}
