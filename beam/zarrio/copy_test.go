package zarrio_test

import (
	"encoding/binary"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/beam/zarrio"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/rechunk"
)

// toSeries takes two stages for maps in chunks of one.
var toSeries = rechunk.Spec{Chunks: rechunk.Lengths{ByPosition: []int{32, 2, 4}}, MaxMemory: 8 << 10}

// prepareCopy makes a source, "maps", and a local copy of it, "local".
func prepareCopy(t *testing.T, url func(string) string) {
	createMaps(t, url("maps"), []int{1, 16, 16}, nil)
	if stages := must(rechunk.NewPlan(t.Context(), open(t, url("maps")), toSeries)).Stages(); len(stages) != 2 {
		t.Fatalf("the plan has %d stages", len(stages))
	}
	check(t, rechunk.Copy(t.Context(), open(t, url("maps")), open(t, url("local")), toSeries))
}

func copyPipeline(t *testing.T, url func(string) string, dst string, times int) *beam.Pipeline {
	p, s := beam.NewPipelineWithRoot()
	for range times {
		passert.Count(s, must(zarrio.Copy(t.Context(), s, url("maps"), url(dst), toSeries)), "done", 1)
	}
	return p
}

func TestCopy(t *testing.T) {
	onEachStore(t, func(t *testing.T, url func(string) string) {
		prepareCopy(t, url)
		t.Run("plain", func(t *testing.T) {
			check(t, execute(copyPipeline(t, url, "plain", 1)))
			wantSameObjects(t, url("plain"), url("local"))
		})
		t.Run("failing and duplicated", func(t *testing.T) {
			// Every task is in the first pipeline twice, and once more in one that runs too late.
			first, late := copyPipeline(t, url, "twice", 2), copyPipeline(t, url, "twice", 1)
			stop := failSomeOnce(t)
			check(t, execute(first))
			stop()
			wantSameObjects(t, url("twice"), url("local"))
			check(t, execute(late))
			wantSameObjects(t, url("twice"), url("local"))
		})
		t.Run("failing for good, then resumed", func(t *testing.T) {
			stop := inject(t, func(op string, chunk []byte) bool {
				return op == "encode" && binary.LittleEndian.Uint32(chunk) == 14*16+12+1
			})
			wantError(t, execute(copyPipeline(t, url, "resumed", 1)), "c/0/7/3")
			stop()
			wantUnfinished(t, url("resumed"))

			var reread atomic.Bool
			inject(t, func(op string, chunk []byte) bool {
				// Series are decoded too, to check what was written. Only a map counts on past four.
				isMap := binary.LittleEndian.Uint32(chunk[16:]) == binary.LittleEndian.Uint32(chunk)+4
				reread.CompareAndSwap(false, op == "decode" && isMap)
				return false
			})
			check(t, execute(copyPipeline(t, url, "resumed", 1)))
			if reread.Load() {
				t.Error("the first stage ran again")
			}
			wantSameObjects(t, url("resumed"), url("local"))
		})
	})
}

func TestCopyOfAHierarchyWithNoTasks(t *testing.T) {
	url := onDisk(t)
	root := must(group.Create(t.Context(), open(t, url("maps")), "", group.Spec{}))
	must(root.CreateArray(t.Context(), "a/empty", array.Spec{Shape: []int{0}, Type: dtype.Bool}))
	p, s := beam.NewPipelineWithRoot()
	must(zarrio.Copy(t.Context(), s, url("maps"), url("copy"), rechunk.Spec{}))
	check(t, execute(p))
	wantSameObjects(t, url("copy"), url("maps"))
}

func TestMistakesFailOnTheLauncher(t *testing.T) {
	url := onDisk(t)
	prepareCopy(t, url)
	_, s := beam.NewPipelineWithRoot()
	// None of these is opened: each is refused for what its URL says.
	const secret = "hunter2"
	for _, c := range []struct {
		src, dst string
		spec     rechunk.Spec
		kind     error
	}{
		{url("missing"), url("new"), toSeries, gozarr.ErrNotFound},
		{url("maps"), url("local"), toSeries, gozarr.ErrExists},
		{url("maps"), url("maps/inner"), toSeries, gozarr.ErrInvalid},
		{url("maps"), url("new.zip"), toSeries, gozarr.ErrUnsupported},
		{url("maps"), url("new.OZX") + "|zarr3:", toSeries, gozarr.ErrUnsupported},
		{url("maps"), url("new") + "|zip:", toSeries, gozarr.ErrUnsupported},
		{url("maps"), url("new") + "|zarr2:", rechunk.Spec{Format: 3}, gozarr.ErrInvalid},
		{"http://user:" + secret + "@127.0.0.1:1|zarr3:maps", url("new"), toSeries, gozarr.ErrInvalid},
		{url("maps"), url("new"), rechunk.Spec{Chunks: rechunk.Lengths{ByPosition: []int{4}}}, gozarr.ErrInvalid},
		{url("maps"), url("new"), rechunk.Spec{MaxMemory: 10}, gozarr.ErrTooLarge},
		{url("maps"), "mem://", toSeries, gozarr.ErrInvalid},
		{"http://user:" + secret + "@127.0.0.1:1/maps", url("new"), toSeries, gozarr.ErrInvalid},
		{"http://127.0.0.1:1/maps?token=" + secret, url("new"), toSeries, gozarr.ErrInvalid},
		{url("maps"), "other://bucket/new?endpoint=http://user:" + secret + "@127.0.0.1:1", toSeries, gozarr.ErrInvalid},
	} {
		if _, err := zarrio.Copy(t.Context(), s, c.src, c.dst, c.spec); !errors.Is(err, c.kind) || strings.Contains(err.Error(), secret) {
			t.Errorf("%s to %s: got %v, want %v", c.src, c.dst, err, c.kind)
		}
	}
	if objects := contents(t, url("new")); len(objects) > 0 {
		t.Errorf("a refused copy wrote %d objects", len(objects))
	}
}

func TestPetabytePipelineIsSmall(t *testing.T) {
	url := onDisk(t)
	must(array.Create(t.Context(), open(t, url("maps")), "", array.Spec{Shape: []int{1 << 20, 1 << 14, 1 << 14}, Chunks: []int{1, 2048, 2048}, Type: dtype.Float32}))
	p, s := beam.NewPipelineWithRoot()
	must(zarrio.Copy(t.Context(), s, url("maps"), url("series"), rechunk.Spec{Chunks: rechunk.Lengths{ByPosition: []int{rechunk.Whole, 4, 4}}}))
	_, _, err := zarrio.Read(t.Context(), s, url("maps"))
	check(t, err)
	edges, _, err := p.Build()
	check(t, err)
	if size := len(must(graphx.Marshal(edges, &graphx.Options{Environment: &pipeline_v1.Environment{}})).String()); size > 100<<10 {
		t.Errorf("the pipeline takes %d bytes", size)
	}
}

func TestCommand(t *testing.T) {
	program := filepath.Join(t.TempDir(), "gozarr-beam.exe")
	if out, err := exec.Command("go", "build", "-o", program, "../cmd/gozarr-beam").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	onEachStore(t, func(t *testing.T, url func(string) string) {
		createMaps(t, url("flaky"), []int{1, 16, 16}, nil)
		check(t, rechunk.Copy(t.Context(), open(t, url("flaky")), open(t, url("maps")), rechunk.Spec{Compression: "gzip"}))
		check(t, rechunk.Copy(t.Context(), open(t, url("maps")), open(t, url("local")), toSeries))
		for _, c := range []struct {
			flags, text string
			code        int
		}{
			{"--chunks -1,2,4 --max-memory 8KiB --runner prism", "", 0},
			{"", "already exists", 1},
			{"", "overwrite it (--overwrite)", 1},
			{"--chunks -1,2,4 --max-memory 10B", "the least --max-memory that works", 1},
			{"--chunks 0", "chunks", 2},
			{"--runner nonesuch --overwrite", "nonesuch", 2},
		} {
			cmd := exec.CommandContext(t.Context(), program, append([]string{url("maps"), url("series")}, strings.Fields(c.flags)...)...)
			if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != c.code || !strings.Contains(string(out), c.text) {
				t.Fatalf("%s: exit %d\n%s", c.flags, cmd.ProcessState.ExitCode(), out)
			}
			wantSameObjects(t, url("series"), url("local"))
		}
	})
	t.Run("subset", func(t *testing.T) {
		const weather = "../../examples/series/weather.zarr"
		url := onDisk(t)
		spec := rechunk.Spec{Variables: []string{"t2m"}, Select: []string{"lon=-70..50", "time=2024-02"}}
		check(t, rechunk.Copy(t.Context(), open(t, weather), open(t, url("local")), spec))
		cmd := exec.CommandContext(t.Context(), program, weather, url("part"), "--vars", "t2m", "--sel", spec.Select[0], "--sel", spec.Select[1])
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		wantSameObjects(t, url("part"), url("local"))
	})
}
