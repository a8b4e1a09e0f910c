package zarrio_test

import (
	"encoding/binary"
	"errors"
	"slices"
	"testing"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/testing/passert"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/beam/zarrio"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

func read(t *testing.T, s beam.Scope, url string, opts ...zarrio.ReadOption) beam.PCollection {
	blocks, _, err := zarrio.Read(t.Context(), s, url, opts...)
	check(t, err)
	return blocks
}

func TestReadAndWrite(t *testing.T) {
	onEachStore(t, func(t *testing.T, url func(string) string) {
		createMaps(t, url("maps"), []int{5, 8, 16}, []int{10, 16, 16})
		// What a local write gives, in a layout that cuts across the source's.
		m := createMaps(t, url("local"), []int{3, 4, 6}, []int{3, 8, 12})

		t.Run("failing and duplicated", func(t *testing.T) {
			p, s := beam.NewPipelineWithRoot()
			chunks := read(t, s, url("maps"))
			passert.Count(s, chunks, "chunks", 7*2)
			done := must(zarrio.Write(t.Context(), s, url("twice"), m, beam.Flatten(s, chunks, read(t, s, url("maps")))))
			passert.Count(s, done, "done", 1)
			must(zarrio.Write(t.Context(), s, url("odd"), m, read(t, s, url("maps"), zarrio.WithBlockShape(7, 11, 5))))
			stop := failSomeOnce(t)
			check(t, execute(p))
			stop()
			wantSameObjects(t, url("twice"), url("local"))
			wantSameObjects(t, url("odd"), url("local"))

			// Bundles that run after the array is published leave it alone.
			check(t, array.Fill(t.Context(), must(array.Open(t.Context(), open(t, url("twice")), "")), int32(0), array.At(0)))
			edited := contents(t, url("twice"))
			check(t, execute(p))
			if got := contents(t, url("twice")); len(got) != len(edited) || got["c/0/0/0"] != edited["c/0/0/0"] {
				t.Error("a late bundle changed the array")
			}
		})
		t.Run("failing for good, then written anew", func(t *testing.T) {
			build := func() *beam.Pipeline {
				p, s := beam.NewPipelineWithRoot()
				must(zarrio.Write(t.Context(), s, url("again"), m, read(t, s, url("maps"))))
				return p
			}
			stop := inject(t, func(op string, chunk []byte) bool {
				return op == "encode" && binary.LittleEndian.Uint32(chunk) == 30*256+1
			})
			wantError(t, execute(build()), "c/10/0/0")
			stop()
			wantUnfinished(t, url("again"))
			check(t, execute(build()))
			wantSameObjects(t, url("again"), url("local"))
		})
	})
}

func block[T any](start, shape []int, values ...T) zarrio.Block {
	return must(zarrio.NewBlock(array.Region{Start: start, Shape: shape}, values))
}

func TestWriteLeavesGapsAndTakesAnyType(t *testing.T) {
	url := onDisk(t)
	p, s := beam.NewPipelineWithRoot()
	words := must(array.Spec{Shape: []int{7}, Chunks: []int{2}, Type: dtype.String, Fill: must(dtype.ValueOf(dtype.String, "?"))}.Metadata())
	must(zarrio.Write(t.Context(), s, url("words"), words, beam.Create(s, block([]int{1}, []int{3}, "a", "", "é\n"), block[string]([]int{7}, []int{0})), zarrio.WithGapsAllowed()))
	type point struct{ X, Y float32 }
	scalar := must(array.Spec{Shape: []int{}, Type: must(dtype.Of[point]())}.Metadata())
	must(zarrio.Write(t.Context(), s, url("scalar"), scalar, beam.Create(s, block(nil, nil, point{1, 2}))))
	must(array.Create(t.Context(), open(t, url("empty")), "", array.Spec{Shape: []int{0, 3}, Type: dtype.Bool}))
	nothing, m, err := zarrio.Read(t.Context(), s, url("empty"))
	check(t, err)
	must(zarrio.Write(t.Context(), s, url("empty2"), m, nothing))
	check(t, execute(p))

	opened := func(name string) *array.Array { return must(array.Open(t.Context(), open(t, url(name)), "")) }
	if got := must(array.Read[string](t.Context(), opened("words"))).Data; !slices.Equal(got, []string{"?", "a", "", "é\n", "?", "?", "?"}) {
		t.Errorf("got %q", got)
	}
	if got := must(array.Read[point](t.Context(), opened("scalar"))).Data; got[0] != (point{1, 2}) {
		t.Errorf("got %v", got)
	}
	if got := opened("empty2").Shape(); !slices.Equal(got, []int{0, 3}) {
		t.Errorf("got the shape %v", got)
	}
}

func TestReadAndWriteV2(t *testing.T) {
	url := onDisk(t)
	spec := array.Spec{Format: 2, Shape: []int{3}, Chunks: []int{2}, Type: dtype.Int8, DimensionNames: []string{"x"}}
	check(t, array.Write(t.Context(), must(array.Create(t.Context(), open(t, url("old")), "", spec)), []int8{1, 2, 3}))
	p, s := beam.NewPipelineWithRoot()
	blocks, m, err := zarrio.Read(t.Context(), s, url("old"))
	check(t, err)
	must(zarrio.Write(t.Context(), s, url("new"), m, blocks))
	check(t, execute(p))
	wantSameObjects(t, url("new"), url("old"))
}

func TestBadBlocksFailTheJob(t *testing.T) {
	url := onDisk(t)
	m := must(array.Spec{Shape: []int{8}, Chunks: []int{4}, Type: dtype.Int8}.Metadata())
	for _, c := range []struct {
		text   string
		blocks []any
	}{
		{"overlap", []any{block[int8]([]int{0}, []int{2}, 1, 2), block[int8]([]int{1}, []int{2}, 3, 4)}},
		{"overlap", []any{block[int8]([]int{4}, []int{4}, 1, 2, 3, 4), block[int8]([]int{5}, []int{1}, 5)}},
		{"cover 5 of the array's 8", []any{block[int8]([]int{0}, []int{5}, 1, 2, 3, 4, 5)}},
		{"out of bounds", []any{block[int8]([]int{7}, []int{2}, 1, 2)}},
		{"float32", []any{block[float32]([]int{0}, []int{1}, 1)}},
	} {
		p, s := beam.NewPipelineWithRoot()
		must(zarrio.Write(t.Context(), s, url("bad"), m, beam.Create(s, c.blocks...)))
		wantError(t, execute(p), c.text)
		wantUnfinished(t, url("bad"))
	}
}

func TestSourceThatWorkersCannotSeeFailsTheJob(t *testing.T) {
	url := onDisk(t)
	m := createMaps(t, url("maps"), []int{1, 16, 16}, nil)
	reading, s := beam.NewPipelineWithRoot()
	must(zarrio.Write(t.Context(), s, url("written"), m, read(t, s, url("maps"))))
	copying := copyPipeline(t, url, "copied", 1)
	check(t, open(t, url("maps")).DeleteAll(t.Context(), ""))
	wantError(t, execute(reading), "no Zarr array")
	wantError(t, execute(copying), "does not hold the source")
	wantUnfinished(t, url("written"))
	wantUnfinished(t, url("copied"))
}

func TestReadAndWriteCheckOnTheLauncher(t *testing.T) {
	url := onDisk(t)
	m := createMaps(t, url("maps"), []int{8, 16, 16}, nil)
	_, s := beam.NewPipelineWithRoot()
	blocks := read(t, s, url("maps"))
	reading := func(url string, opts ...zarrio.ReadOption) error {
		_, _, err := zarrio.Read(t.Context(), s, url, opts...)
		return err
	}
	writing := func(url string, m *metadata.Array, blocks beam.PCollection) error {
		_, err := zarrio.Write(t.Context(), s, url, m, blocks)
		return err
	}
	spec := m.Spec()
	spec.Codecs[1].Name = "mystery"
	_, short := zarrio.NewBlock(array.Region{Start: []int{0}, Shape: []int{2}}, []int8{1})
	_, mistyped := zarrio.Values[float32](block[int8]([]int{0}, []int{1}, 1))
	for i, c := range [][2]error{
		{reading(url("missing")), gozarr.ErrNotFound},
		{reading(url("maps"), zarrio.WithBlockShape(4)), gozarr.ErrInvalid},
		{reading(url("maps"), zarrio.WithBlockShape(4, 0, 4)), gozarr.ErrInvalid},
		{writing(url("maps"), m, blocks), gozarr.ErrExists},
		{writing(url("new"), nil, blocks), gozarr.ErrInvalid},
		{writing(url("new"), m, beam.Create(s, 1)), gozarr.ErrInvalid},
		{writing(url("new"), must(metadata.NewArray(spec)), blocks), gozarr.ErrUnsupported},
		{short, gozarr.ErrBounds},
		{mistyped, gozarr.ErrType},
	} {
		if !errors.Is(c[0], c[1]) {
			t.Errorf("case %d: got %v, want %v", i, c[0], c[1])
		}
	}
}
