package rechunk_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/testing/faultstore"
	"github.com/gozarr/gozarr/metadata"
	"github.com/gozarr/gozarr/rechunk"
)

func chainOf(text string) (chain []metadata.Codec) {
	for part := range strings.FieldsSeq(text) {
		name, config, _ := strings.Cut(part, "=")
		c := metadata.Codec{Name: name}
		if config != "" {
			c.Config = json.RawMessage(config)
		}
		chain = append(chain, c)
	}
	return chain
}

// randomSource describes an array whose dimensions are named a, b and c, and have no coordinates.
func randomSource(random *rand.Rand) array.Spec {
	rank := 1 + random.IntN(3)
	s := array.Spec{Type: dtype.Int32, Format: 2 + min(1, random.IntN(3)), DimensionNames: []string{"a", "b", "c"}[:rank]}
	for range rank {
		s.Shape, s.Chunks = append(s.Shape, 1+random.IntN([]int{200, 50, 16}[rank-1])), append(s.Chunks, []int{1, 2, 3, 5, 8, 20}[random.IntN(6)])
	}
	transpose := func() string { return `transpose={"order":` + string(must(json.Marshal(random.Perm(rank)))) + "} " }
	const serializer = `bytes={"endian":"little"}`
	switch kind := random.IntN(8); {
	case kind == 0:
		s.Type = dtype.String
	case kind == 1:
		s.Codecs = chainOf(serializer + ` numcodecs.delta={"dtype":"<i4"}`)
		if s.Format == 3 {
			s.Codecs = chainOf(`numcodecs.delta={"dtype":"<i4"} ` + serializer)
		}
	case kind == 2 && s.Format == 2:
		order := shapes.Identity(rank)
		slices.Reverse(order)
		s.Codecs = chainOf(`transpose={"order":` + string(must(json.Marshal(order))) + "} " + serializer)
	case kind <= 3 && s.Format == 3:
		s.Codecs = chainOf(transpose() + transpose() + serializer)
	case kind == 4:
		s.Fill = must(dtype.ValueOf(dtype.Int32, int32(-7)))
	}
	switch kind := random.IntN(5); {
	case s.Format == 2:
	case kind < 2:
		for _, length := range s.Chunks {
			s.Shards = append(s.Shards, length*(1+random.IntN(3)))
		}
	case kind == 2:
		for _, length := range s.Shape {
			s.Edges = append(s.Edges, []metadata.Run{{Length: 1 + random.IntN(4), Count: 2}, {Length: 5, Count: 1 + length/5}})
		}
		s.Chunks = nil
	}
	return s
}

// randomWhere returns a selection along an axis, as text and as indices. The text is "" for all of it.
func randomWhere(random *rand.Rand, length, object int) (where string, indices []int, dropped bool) {
	from := random.IntN(length)
	to, step := from+random.IntN(length-from), 1
	switch random.IntN(8) {
	case 0, 1:
		return "", shapes.Identity(length), false
	case 2:
		return strconv.Itoa(from), []int{from}, true
	case 3:
		for range 1 + random.IntN(2*length) {
			indices = append(indices, random.IntN(length))
		}
	case 4:
		step = 2 + random.IntN(7)
	case 5, 6: // whole objects
		from, to = from-from%object, min(to-to%object+object, length)-1
	}
	if indices == nil {
		for i := from; i <= to; i += step {
			indices = append(indices, i)
		}
		if step == 1 {
			return fmt.Sprintf("%d..%d", from, to), indices, false
		}
	}
	for _, i := range indices {
		where += strconv.Itoa(i) + ","
	}
	return where, indices, false
}

// asText returns the values of an array of int32 or of strings.
func asText(t *testing.T, a *array.Array) []string {
	if a.Type() == dtype.String {
		return must(array.Read[string](t.Context(), a)).Data
	}
	return strings.Fields(strings.Trim(fmt.Sprint(must(array.Read[int32](t.Context(), a)).Data), "[]"))
}

// runFromJSON carries a plan out as a worker does, which has only its encoding.
func runFromJSON(t *testing.T, plan *rechunk.Plan, src, dst *blobstore.Store) {
	t.Helper()
	started, err := plan.Start(t.Context(), src, dst)
	check(t, err)
	var decoded rechunk.Plan
	check(t, json.Unmarshal(must(json.Marshal(plan)), &decoded))
	job := must(decoded.Join(src, dst, started.ID()))
	for stage := range decoded.Stages() {
		check(t, job.RunShare(t.Context(), stage, 0, 1))
	}
	check(t, job.Finish(t.Context()))
}

func TestRandomSelectionsMatchANaiveModel(t *testing.T) {
	random := rand.New(rand.NewPCG(18, 1))
	var indirect, undecoded int
	for i := range 300 {
		from := randomSource(random)
		toSeries := i%12 == 1 && from.Type == dtype.Int32
		if toSeries {
			from = array.Spec{Type: dtype.Int32, Format: 3, Shape: []int{90, 70}, Chunks: []int{1, 70}, DimensionNames: []string{"a", "b"}}
		}
		objects := faultstore.New(false)
		a := must(array.Create(t.Context(), objects.Open(nil), "v", from))
		// In half of the cases only the first rows are written.
		rows := max(1, from.Shape[0]/(1+i%2))
		if numbers := counting(append([]int{rows}, from.Shape[1:]...)); from.Type == dtype.String {
			check(t, array.Write(t.Context(), a, strings.Fields(fmt.Sprint(numbers)), array.To(rows)))
		} else {
			check(t, array.Write(t.Context(), a, numbers, array.To(rows)))
		}

		spec := rechunk.Spec{Variables: []string{"v"}, MaxMemory: []int{1, 0}[random.IntN(2)], Compression: map[int]string{0: "gzip", 1: "auto"}[random.IntN(10)]}
		var indices [][]int
		var counts, shape, chunks []int
		for axis, name := range from.DimensionNames {
			where, some, dropped := randomWhere(random, from.Shape[axis], a.Grid().Longest(axis))
			if indices, counts = append(indices, some), append(counts, len(some)); where != "" {
				spec.Select = append(spec.Select, name+"="+where)
			}
			if !dropped {
				shape, chunks = append(shape, len(some)), append(chunks, []int{1, 3, len(some)}[random.IntN(3)])
			}
		}
		if toSeries && len(shape) == 2 {
			chunks, spec.MaxMemory = []int{shape[0], 1}, 1
		}
		if toSeries || random.IntN(3) == 0 {
			spec.Chunks = at(chunks...)
		}
		if random.IntN(4) == 0 && (from.Edges == nil || spec.Chunks.ByPosition != nil) {
			spec.Format = 5 - from.Format
		}
		all, needed := asText(t, a), map[string]bool{}
		var want []string
		for position, more := make([]int, len(counts)), true; more; more = shapes.Next(position, counts) {
			flat, object := 0, make([]int, len(counts))
			for axis, p := range position {
				flat, object[axis] = flat*from.Shape[axis]+indices[axis][p], a.Grid().Locate(axis, indices[axis][p])
			}
			want, needed["v/"+a.Metadata().ChunkKey(object)] = append(want, all[flat]), true
		}

		t.Run(fmt.Sprint(i), func(t *testing.T) {
			defer func() {
				if t.Failed() {
					t.Logf("%s to %+v", strings.Fields(fmt.Sprintf("%s", must(a.Metadata().Documents()))), spec)
				}
			}()
			var touched sync.Map
			src := objects.Open(func(op faultstore.Op) error {
				if op.Kind != "list" && strings.ContainsAny(op.Key[len(op.Key)-1:], "0123456789") {
					touched.Store(op.Key, true)
				}
				return nil
			})
			plan, err := rechunk.NewPlan(t.Context(), src, spec)
			for ; errors.Is(err, gozarr.ErrTooLarge); plan, err = rechunk.NewPlan(t.Context(), src, spec) {
				spec.MaxMemory *= 2
			}
			check(t, err)
			if pass := plan.Stages()[0].Passes[0]; pass.Intermediate {
				indirect++
			} else if pass.Undecoded && !slices.Equal(shape, from.Shape) {
				undecoded++
			}
			dst := blobstore.NewMemory()
			runFromJSON(t, plan, src, dst)
			b := must(array.Open(t.Context(), dst, "v"))
			if got := asText(t, b); !slices.Equal(b.Shape(), shape) || !slices.Equal(got, want) {
				t.Errorf("got %v %q, want %v %q", b.Shape(), got, shape, want)
			}
			if spec.Chunks.ByPosition != nil && !slices.Equal(b.Chunks(), chunks) {
				t.Errorf("got the chunks %v", b.Chunks())
			}
			for key := range touched.Range {
				if !needed[key.(string)] {
					t.Errorf("%s was read, and holds nothing that is selected", key)
				}
			}
		})
	}
	if indirect < 3 || undecoded < 10 {
		t.Errorf("only %d cases went through an intermediate array, and %d were copied in part without decoding", indirect, undecoded)
	}
}
