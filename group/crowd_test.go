package group_test

import (
	"fmt"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
)

func names(prefix string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint(prefix, i)
	}
	return all
}

// crowded makes a consolidated group of the arrays old0, old1 and so on.
func crowded(t testing.TB, st *blobstore.Store, format, members int) *group.Group {
	g := must(group.Create(t.Context(), st, "", group.Spec{Format: format}))
	for _, name := range names("old", members) {
		must(g.CreateArray(t.Context(), name, spec))
	}
	if err := g.Consolidate(t.Context()); err != nil {
		t.Fatal(err)
	}
	return g
}

// inCrowds runs a benchmark for groups of two sizes, in a folder that is not synced.
func inCrowds(b *testing.B, run func(b *testing.B, open func() *group.Group, members int)) {
	for format := 2; format <= 3; format++ {
		for _, members := range []int{1000, 10000} {
			b.Run(fmt.Sprintf("v%d/%d", format, members), func(b *testing.B) {
				run(b, func() *group.Group {
					st := must(blobstore.Open(b.Context(), b.TempDir(), blobstore.WithoutSync()))
					b.Cleanup(func() { st.Close() })
					return crowded(b, st, format, members)
				}, members)
			})
		}
	}
}

func BenchmarkCreate(b *testing.B) {
	inCrowds(b, func(b *testing.B, open func() *group.Group, _ int) {
		g := open()
		for i := 0; b.Loop(); i++ {
			must(g.CreateArray(b.Context(), fmt.Sprint("new", i), spec))
		}
	})
}

func BenchmarkDelete(b *testing.B) {
	inCrowds(b, func(b *testing.B, open func() *group.Group, members int) {
		g := open()
		for i := 0; b.Loop(); i++ {
			if i == members {
				b.Fatal("the group is empty; give a shorter -benchtime")
			}
			if err := g.Delete(b.Context(), fmt.Sprint("old", i)); err != nil {
				b.Fatal(err)
			}
		}
	})
}
