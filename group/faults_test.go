package group_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
)

// TestEveryOperationFailsInTurn fails one operation, loses its reply, or kills the
// caller there. The outcome must be an error or the right result, no array may
// open with its data gone, and a second run must finish the job.
func TestEveryOperationFailsInTurn(t *testing.T) {
	ctx := t.Context()
	root := func(f func(*group.Group) error) func(*blobstore.Store) error {
		return func(st *blobstore.Store) error {
			g, err := group.Open(ctx, st, "")
			if err != nil {
				return err
			}
			return f(g)
		}
	}
	newGroup := group.Spec{Attributes: attributes("new", 1)}
	jobs := map[string]func(*blobstore.Store) error{
		"create":       root(func(g *group.Group) error { return errorOf(g.CreateGroup(ctx, "p/q", newGroup)) }),
		"overwrite":    root(func(g *group.Group) error { return errorOf(g.CreateGroup(ctx, "a", newGroup, group.WithOverwrite())) }),
		"delete array": root(func(g *group.Group) error { return g.Delete(ctx, "a/y") }),
		"delete many":  root(func(g *group.Group) error { return g.DeleteMany(ctx, []string{"a/y", "a-x"}) }),
		"delete all":   func(st *blobstore.Store) error { return node.Delete(ctx, st, "") },
		"attributes":   root(func(g *group.Group) error { return g.UpdateAttributes(ctx, setting("new", 1)) }),
		"consolidate":  root(func(g *group.Group) error { return g.Consolidate(ctx) }),
		"migrate":      func(st *blobstore.Store) error { return errorOf(group.Migrate(ctx, st, "", group.WithV2Removed())) },
	}
	bothFormats(t, func(t *testing.T, format int) {
		st := blobstore.NewMemory()
		g := populate(t, st, format)
		check(t, g.Consolidate(ctx))
		must(g.CreateGroup(ctx, "late", group.Spec{}))
		start := contents(t, st)
		for name, job := range jobs {
			t.Run(name, func(t *testing.T) { failInTurn(t, start, job) })
		}
	})
}

func failInTurn(t *testing.T, start map[string]string, job func(*blobstore.Store) error) {
	reference := blobstore.NewMemory()
	put(t, reference, start)
	check(t, job(reference))
	want := contents(t, reference)

	for _, mode := range []string{"failure", "lost reply", "crash"} {
		for n := 0; ; n++ {
			faults := faultstore.New(mode != "crash")
			st := faults.Open(nil)
			put(t, st, start)
			var hit atomic.Bool
			err := job(faults.Open(func(op faultstore.Op) error {
				if op.N == n && op.After == (mode == "lost reply") || mode == "crash" && op.N > n {
					hit.Store(true)
					return errors.New("injected")
				}
				return nil
			}))
			if err != nil {
				wantIntactArrays(t, st)
				if err := job(st); err != nil && !errors.Is(err, gozarr.ErrExists) {
					t.Errorf("the second run: %v", err)
				}
			}
			if wantContents(t, st, want); t.Failed() {
				t.Fatalf("after a %s at operation %d, which gave %v", mode, n, err)
			}
			if !hit.Load() {
				break
			}
		}
	}
}

func wantIntactArrays(t *testing.T, st *blobstore.Store) {
	t.Helper()
	g, _ := group.Open(t.Context(), st, "")
	for _, path := range []string{"a-x", "a/y", "a/b/z"} {
		if a, err := array.Open(t.Context(), st, path); err == nil {
			wantValues(t, a)
		}
		if g == nil {
			continue
		}
		if a, err := g.Array(t.Context(), path); err == nil {
			wantValues(t, a)
		}
	}
}
