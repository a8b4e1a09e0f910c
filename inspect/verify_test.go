package inspect

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
)

// verify returns the report, and a line for each of its findings.
func verify(t *testing.T, st *blobstore.Store, opts ...Option) (Report, []string) {
	t.Helper()
	report, err := Verify(t.Context(), st, opts...)
	noError(t, err)
	var lines []string
	for _, f := range report.Findings {
		lines = append(lines, fmt.Sprint(f.Key, " ", f.Kind, " ", f.Fatal))
	}
	return report, lines
}

func TestVerifyTellsDamageFromWhatIsNormal(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	put(t, st, "a", array.Spec{Chunks: []int{1}}, []int32{1, 0, 0, 0, 5})
	noError(t, st.Put(ctx, "notes.txt", nil))
	var done, total int64
	report, got := verify(t, st, WithMaxMissing(1), WithProgress(func(d, n int64) { done, total = d, n }))
	want := []string{"a missing false", "a/c/1 missing false", "notes.txt stray false"}
	if !slices.Equal(got, want) || !report.OK || report.Objects != 2 || report.Counts[Missing].Int64() != 3 || done != 3 || total != 3 {
		t.Errorf("got %+v, after %d of %d objects", report, done, total)
	}
	if report, _ := verify(t, st, WithStrict()); report.OK || len(report.Findings) != 4 {
		t.Errorf("strict: got %+v", report)
	}
	if report, got := verify(t, st, WithArrayOptions(array.WithMaxChunkBytes(1))); report.OK || !slices.Contains(got, "a unsupported true") {
		t.Errorf("with a limit on chunks: got %q", got)
	}

	noError(t, st.Put(ctx, "a/c/4", []byte("junk")))
	var fatal []string
	report, got = verify(t, st, WithFindings(func(f Finding) {
		if f.Fatal {
			fatal = append(fatal, f.Key+" "+string(f.Kind))
		}
	}))
	if report.OK || got != nil || !slices.Equal(fatal, []string{"a/c/4 corrupt"}) {
		t.Errorf("got %+v, and %q were fatal", report, fatal)
	}
}

func TestVerifyReconcilesConsolidatedMetadata(t *testing.T) {
	ctx, st := t.Context(), blobstore.NewMemory()
	for _, name := range []string{"deleted", "kept", "lost"} {
		put(t, st, name, array.Spec{}, []int32{1})
	}
	g, err := group.Open(ctx, st, "")
	noError(t, err)
	noError(t, g.Consolidate(ctx))
	for _, key := range []string{"deleted/zarr.json", "deleted/c/0", "lost/zarr.json"} {
		noError(t, st.Delete(ctx, key))
	}
	if _, got := verify(t, st); !slices.Equal(got, []string{"deleted stale true", "lost corrupt true", "lost stale true"}) {
		t.Errorf("got %q", got)
	}
}

func TestVerifyStopsWithItsContext(t *testing.T) {
	a := arrayOf(t, array.Spec{Chunks: []int{1}}, []int32{1, 2, 3})
	ctx, cancel := context.WithCancel(t.Context())
	if report, err := Verify(ctx, a.Store(), WithProgress(func(_, _ int64) { cancel() })); !errors.Is(err, context.Canceled) || report.OK {
		t.Errorf("got %+v, %v", report, err)
	}
}
