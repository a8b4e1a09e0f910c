package rechunk_test

import (
	"bytes"
	"encoding/json"
	"reflect"
	"runtime"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/rechunk"
)

func petabyte(t testing.TB) (*blobstore.Store, rechunk.Spec) {
	src := blobstore.NewMemory()
	must(array.Create(t.Context(), src, "", array.Spec{Shape: []int{1 << 20, 1 << 14, 1 << 14}, Chunks: []int{1, 2048, 2048}, Type: dtype.Float32}))
	return src, rechunk.Spec{Chunks: at(rechunk.Whole, 4, 4)}
}

// Time is for the benchmark below. Work in proportion to the array would show here too, as memory.
func TestPlanningAPetabyteIsCheap(t *testing.T) {
	src, spec := petabyte(t)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	plan := must(rechunk.NewPlan(t.Context(), src, spec))
	encoded, stages := must(json.Marshal(plan)), plan.Stages()
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 10<<20 || len(encoded) > 8<<10 {
		t.Errorf("planning allocated %d bytes, for a plan of %d", allocated, len(encoded))
	}
	for i, stage := range stages {
		pass := stage.Passes[0]
		if stage.Tasks < 10_000 || pass.Bytes != 1<<50 || pass.BytesRead > 2<<50 || pass.Intermediate != (i < len(stages)-1) {
			t.Errorf("stage %d is %+v", i, stage)
		}
		if chunks := pass.To.Grid().Chunks; chunks[0]*chunks[1]*chunks[2]*4 < 1<<20 {
			t.Errorf("stage %d writes tiny chunks of %v", i, chunks)
		}
	}
}

func BenchmarkPlanningAPetabyte(b *testing.B) {
	src, spec := petabyte(b)
	b.ReportAllocs()
	for b.Loop() {
		must(json.Marshal(must(rechunk.NewPlan(b.Context(), src, spec))))
	}
}

func TestTooManyChunksAreRefused(t *testing.T) {
	src := blobstore.NewMemory()
	must(array.Create(t.Context(), src, "", array.Spec{Shape: []int{1 << 40, 1 << 40}, Chunks: []int{1, 1}, Type: dtype.Uint8}))
	_, err := rechunk.NewPlan(t.Context(), src, rechunk.Spec{})
	wantError(t, err, gozarr.ErrTooLarge, "limit")
}

func TestPlansSurviveJSONAndDoNotDependOnTheMachine(t *testing.T) {
	src, spec := mapsToSeries(t)
	plan := must(rechunk.NewPlan(t.Context(), src, spec))
	encoded := must(json.Marshal(plan))

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(17))
	elsewhere := must(blobstore.Open(t.Context(), t.TempDir(), blobstore.WithoutSync()))
	check(t, rechunk.Copy(t.Context(), src, elsewhere, rechunk.Spec{}))
	if other := must(json.Marshal(must(rechunk.NewPlan(t.Context(), elsewhere, spec)))); !bytes.Equal(other, encoded) {
		t.Errorf("the plans differ:\n%s\n%s", encoded, other)
	}

	// Every task is run by a worker that has only the JSON and the ID, last task first.
	dst := blobstore.NewMemory()
	job := must(plan.Start(t.Context(), src, dst))
	for stage, s := range plan.Stages() {
		for task := s.Tasks - 1; task >= 0; task-- {
			var received rechunk.Plan
			check(t, json.Unmarshal(encoded, &received))
			check(t, must(received.Join(src, dst, job.ID())).RunShare(t.Context(), stage, task, s.Tasks))
		}
	}
	check(t, job.Finish(t.Context()))
	wantContents(t, dst, contents(t, copied(t, src, spec)))

	wantError(t, json.Unmarshal(bytes.Replace(encoded, []byte(`"version":1`), []byte(`"version":2`), 1), new(rechunk.Plan)), gozarr.ErrUnsupported)
	_, err := new(rechunk.Plan).Start(t.Context(), src, blobstore.NewMemory())
	wantError(t, err, gozarr.ErrInvalid)
	_, err = plan.Join(src, dst, "../c")
	wantError(t, err, gozarr.ErrInvalid)
}

func FuzzPlanJSON(f *testing.F) {
	src, spec := mapsToSeries(f)
	f.Add(must(json.Marshal(must(rechunk.NewPlan(f.Context(), src, spec)))))
	f.Add(must(json.Marshal(must(rechunk.NewPlan(f.Context(), src, rechunk.Spec{Format: 2})))))
	f.Fuzz(func(t *testing.T, data []byte) {
		var plan, again rechunk.Plan
		if plan.UnmarshalJSON(data) != nil {
			return
		}
		check(t, again.UnmarshalJSON(must(plan.MarshalJSON())))
		if a, b := plan.Stages(), again.Stages(); len(a) != len(b) || a[0].Tasks != b[0].Tasks {
			t.Errorf("the stages were %+v and became %+v", a, b)
		}
	})
}

func TestParseLengths(t *testing.T) {
	for text, want := range map[string]rechunk.Lengths{
		"64": at(64), "-1, 16,16": at(-1, 16, 16), "(3,)": at(3),
		"time=-1, a=b=2": {ByName: map[string]int{"time": -1, "a=b": 2}},
	} {
		if got, err := rechunk.ParseLengths(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"", "0", "-2", "1,,2", "1.5", "x", "=3", "x=1,x=2", "x=1,2", "99999999999999999999"} {
		_, err := rechunk.ParseLengths(text)
		wantError(t, err, gozarr.ErrInvalid)
	}
}

func FuzzParseLengths(f *testing.F) {
	f.Add("1,-1")
	f.Add("time=4,x=-1")
	f.Fuzz(func(t *testing.T, text string) {
		if l, err := rechunk.ParseLengths(text); err == nil && (l.ByName == nil) == (l.ByPosition == nil) {
			t.Errorf("%q gave %v", text, l)
		}
	})
}
