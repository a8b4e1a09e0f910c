package gathertest

import (
	"math/rand/v2"
	"testing"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/rechunk"
)

func lengths(t *testing.T, text string) rechunk.Lengths {
	l, err := rechunk.ParseLengths(text)
	must(t, err)
	return l
}

// checkJobs expects each job to read every run once.
func checkJobs(t *testing.T, archive *archive, st *blobstore.Store) {
	ctx, all := t.Context(), upTo(chunkCount)
	stored := 0
	for _, s := range archive.chunks {
		if s.file != "" {
			stored++
		}
	}
	report, err := inspect.Verify(ctx, st)
	if err != nil || !report.OK || int(report.Objects) != stored {
		t.Errorf("Verify: %+v, %v", report, err)
	}
	archive.expect("Verify", all)

	_, err = inspect.Summarize(ctx, openArray(t, st), nil)
	must(t, err)
	archive.expect("Summarize", all)

	for name, spec := range map[string]rechunk.Spec{
		"an undecoded copy": {},
		"other codecs":      {Compression: "zstd"},
		"smaller chunks":    {Chunks: lengths(t, "1,2")},
		"larger chunks":     {Chunks: lengths(t, "4,8")},
		"crossing chunks":   {Chunks: lengths(t, "24,1")},
		"one chunk":         {Chunks: lengths(t, "24,20")},
	} {
		dst := blobstore.NewMemory()
		plan, err := rechunk.NewPlan(ctx, st, spec)
		must(t, err)
		job, err := plan.Start(ctx, st, dst)
		must(t, err)
		archive.requests() // Starting samples three objects, by which a resumed copy knows its source.
		must(t, job.RunShare(ctx, 0, 0, 1))
		archive.expect(name, all)
		must(t, job.Finish(ctx))
		archive.requests()
		archive.check(name, dst)

		comparison, err := inspect.Diff(ctx, st, dst)
		if err != nil || len(comparison.Differences) > 0 {
			t.Errorf("Diff of %s: %+v, %v", name, comparison, err)
		}
		archive.expect("Diff of "+name, all)
	}
}

func TestJobsReadEachRunOnce(t *testing.T) {
	for seed := range uint64(3) {
		archive := scattered(t, rand.New(rand.NewPCG(seed, 3)))
		checkJobs(t, archive, archive.kerchunk())
	}
}

// Each block needs many runs, and there is no room for them all.
func TestCopyInLittleMemory(t *testing.T) {
	archive := newArchive(t, 4<<10, func(chunk int) (string, int) { return string(rune('a' + chunk/across)), chunk % across * 200 })
	st := archive.kerchunk()
	for _, memory := range []int{16 << 10, 64 << 10, 128 << 10, 1 << 20} {
		dst := blobstore.NewMemory()
		must(t, rechunk.Copy(t.Context(), st, dst, rechunk.Spec{Chunks: lengths(t, "24,4"), MaxMemory: memory}))
		archive.check("the copy", dst)
		for _, s := range archive.requests() {
			if s.to-s.from > memory/64 {
				t.Errorf("in %d bytes of memory, a request for %v", memory, s)
			}
		}
	}
}
