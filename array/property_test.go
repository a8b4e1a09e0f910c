package array_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/metadata"
)

func randomShape(rng *rand.Rand, rank, least, most int) []int {
	shape := make([]int, rank)
	for axis := range shape {
		shape[axis] = least + rng.IntN(most-least+1)
	}
	return shape
}

func randomValues(rng *rand.Rand, n int, fill int32) []int32 {
	values := slices.Repeat([]int32{fill}, n)
	if rng.IntN(4) > 0 {
		for i := range values {
			values[i] = rng.Int32()
		}
	}
	return values
}

// checkReads compares every way of reading a random selection with the model.
func checkReads(t *testing.T, rng *rand.Rand, a *array.Array, m *model) {
	t.Helper()
	c := randomChoice(rng, m.shape, false)
	want := m.read(c.indices)
	block, err := array.Read[int32](t.Context(), a, c.sel...)
	must(t, err)
	equal(t, "shape of "+c.String(), block.Shape, c.shape)
	equal(t, "Read "+c.String(), block.Data, want)

	var streamed []int32
	limit := 4 * (1 + len(want)/(1+rng.IntN(6)))
	for piece, err := range a.Stream(t.Context(), limit, c.sel...) {
		must(t, err)
		if len(piece.Bytes) > limit {
			t.Fatalf("a piece of %d bytes, over %d", len(piece.Bytes), limit)
		}
		streamed = append(streamed, unsafecast.Slice[int32](piece.Bytes)...)
	}
	equal(t, "Stream "+c.String(), streamed, want)

	picks, err := a.Resolve(c.sel...)
	must(t, err)
	var again []array.Selector
	for _, pick := range picks {
		again = append(again, pick.Selector())
	}
	if into := slices.Repeat([]int32{-1}, len(want)); len(want) > 0 {
		must(t, array.ReadInto(t.Context(), a, into, again...))
		equal(t, "ReadInto "+c.String(), into, want)
	}
}

func checkIterators(t *testing.T, rng *rand.Rand, a *array.Array, m *model) {
	t.Helper()
	c := randomChoice(rng, m.shape, true)
	assembled := &model{values: map[[4]int]int32{}}
	elements := 0
	for chunk, err := range array.Chunks[int32](t.Context(), a, c.sel...) {
		must(t, err)
		for _, index := range everyIndex(chunk.Shape) {
			value := chunk.At(index...)
			for axis := range index {
				index[axis] += chunk.Start[axis]
			}
			assembled.values[cell(index)] = value
			elements++
		}
	}
	equal(t, "Chunks "+c.String(), assembled.read(everyIndex(c.shape)), m.read(c.indices))
	if elements != len(c.indices) {
		t.Fatalf("Chunks gave %d elements, want %d", elements, len(c.indices))
	}
	if len(m.shape) == 0 {
		return
	}

	all := array.Block[int32]{Data: m.read(everyIndex(m.shape)), Shape: m.shape}
	size, rows := 1+rng.IntN(5), 0
	for batch, err := range array.Batches[int32](t.Context(), a, size) {
		must(t, err)
		equal(t, "batch shape", batch.Shape, append([]int{min(size, m.shape[0]-rows)}, m.shape[1:]...))
		for i := range batch.Shape[0] {
			equal(t, "batch row", batch.Row(i), all.Row(rows))
			rows++
		}
	}
	reader, err := array.NewRowReader[int32](a, 1+rng.IntN(3000))
	must(t, err)
	if rows != m.shape[0] || reader.Len() != rows {
		t.Fatalf("%d rows in batches and %d in the reader, want %d", rows, reader.Len(), m.shape[0])
	}
	for range 2 * rows {
		i := rng.IntN(rows)
		row, err := reader.Row(t.Context(), i-rng.IntN(2)*rows)
		must(t, err)
		equal(t, "RowReader", row, all.Row(i))
	}
}

func TestReadsAgreeWithModel(t *testing.T) {
	for seed := range uint64(250) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			rank := rng.IntN(5)
			m := &model{shape: randomShape(rng, rank, min(int(seed%10), 1), 14-2*rank), fill: rng.Int32N(3), values: map[[4]int]int32{}}
			for range 4 {
				c := randomChoice(rng, m.shape, true)
				m.write(c.indices, randomValues(rng, len(c.indices), m.fill))
			}
			st := randomStore(t, rng)
			randomChain(rng, randomShape(rng, rank, 1, 8-rank), 0).store(t, rng, st, m)
			a := open(t, st, randomOptions(rng)...)
			equal(t, "all", readAll(t, a), m.read(everyIndex(m.shape)))
			for range 6 {
				checkReads(t, rng, a, m)
			}
			checkIterators(t, rng, a, m)
		})
	}
}

func randomSpec(t *testing.T, rng *rand.Rand, m *model) array.Spec {
	rank := len(m.shape)
	fill, err := dtype.ValueOf(dtype.Int32, m.fill)
	must(t, err)
	spec := array.Spec{Shape: m.shape, Fill: fill, Chunks: randomShape(rng, rank, 1, 4)}
	spec.Compression = []string{"", "none", "gzip:1", "blosc", "blosc:zstd,1,bitshuffle", "crc32c"}[rng.IntN(6)]
	switch rng.IntN(6) {
	case 0:
		spec.Format = 2
	case 1:
		spec.Shards = randomShape(rng, rank, 1, 3)
		for axis := range rank {
			spec.Shards[axis] *= spec.Chunks[axis]
		}
	case 2:
		for axis := range rank {
			unit := spec.Chunks[axis]
			spec.Edges = append(spec.Edges, []metadata.Run{{Length: unit, Count: 2}, {Length: 3 * unit, Count: 1}, {Length: 2 * unit, Count: 4}})
		}
		if rank > 0 && rng.IntN(2) == 0 {
			spec.Chunks = nil
		}
	case 3, 4:
		spec.Chunks, spec.Compression = randomShape(rng, rank, 1, 6), ""
		spec.Codecs, err = metadata.ParseCodecs([]byte(randomChain(rng, spec.Chunks, 0).json()))
		must(t, err)
	}
	return spec
}

func TestRandomOperationsAgreeWithModel(t *testing.T) {
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng, ctx := rand.New(rand.NewPCG(seed, 2)), t.Context()
			rank := rng.IntN(4)
			st := randomStore(t, rng)
			var a *array.Array
			var m *model
			for step := range 25 {
				op := rng.IntN(20)
				switch {
				case step == 0 || op == 0:
					m = &model{shape: randomShape(rng, rank, 0, 9), fill: rng.Int32N(3), values: map[[4]int]int32{}}
					a = create(t, st, randomSpec(t, rng, m), append(randomOptions(rng), array.WithOverwrite())...)
				case op < 3:
					if a = open(t, st, randomOptions(rng)...); op == 1 {
						a = a.With(array.WithSoleWriter())
					}
				case op < 6:
					m.resize(randomShape(rng, rank, 0, 11))
					must(t, a.Resize(ctx, m.shape))
				case op < 9 && rank > 0 && !slices.Contains(m.shape, 0):
					axis, added := rng.IntN(rank), slices.Clone(m.shape)
					added[axis] = rng.IntN(4)
					indices := everyIndex(added)
					for _, index := range indices {
						index[axis] += m.shape[axis]
					}
					values := randomValues(rng, len(indices), m.fill)
					start, err := array.Append(ctx, a, axis, values)
					must(t, err)
					equal(t, "start", []int{start}, []int{m.shape[axis]})
					m.shape[axis] += added[axis]
					m.write(indices, values)
				case op < 12:
					c, value := randomChoice(rng, m.shape, false), rng.Int32N(3)
					must(t, array.Fill(ctx, a, value, c.sel...))
					m.write(c.indices, slices.Repeat([]int32{value}, len(c.indices)))
				default:
					c := randomChoice(rng, m.shape, false)
					values := randomValues(rng, len(c.indices), m.fill)
					must(t, array.Write(ctx, a, values, c.sel...))
					m.write(c.indices, values)
				}
				equal(t, "shape", a.Shape(), m.shape)
				equal(t, fmt.Sprint("all, after operation ", op, " at step ", step), readAll(t, a), m.read(everyIndex(m.shape)))
			}
			checkReads(t, rng, a, m)
			checkIterators(t, rng, a, m)
		})
	}
}

// Ranged and block-wise reads start only at sizes that the small arrays above never reach.
func TestLargeChunksAgreeWithFormula(t *testing.T) {
	shape := []int{70, 50, 90}
	values := sequence(1, 70*50*90)
	const little, big = `{"name":"bytes","configuration":{"endian":"little"}}`, `{"name":"bytes","configuration":{"endian":"big"}}`
	const transposed = `{"name":"transpose","configuration":{"order":[2,0,1]}},`
	blosc := func(shuffle string) string {
		return `,{"name":"blosc","configuration":{"cname":"lz4","clevel":5,"typesize":4,"blocksize":16384,"shuffle":"` + shuffle + `"}}`
	}
	for i, codecs := range []string{
		little, transposed + big, little + blosc("shuffle"), transposed + big + blosc("bitshuffle") + `,"crc32c"`,
		little + `,{"name":"zstd","configuration":{"level":1,"checksum":true}}`,
		transposed + big + `,{"name":"zstd","configuration":{"level":3,"checksum":false}},"crc32c"`,
	} {
		for seed := range uint64(4) {
			rng := rand.New(rand.NewPCG(seed, uint64(i)))
			chain, err := metadata.ParseCodecs([]byte("[" + codecs + "]"))
			must(t, err)
			chunks := [][]int{{64, 32, 64}, {40, 50, 90}}[seed%2]
			a := create(t, randomStore(t, rng), array.Spec{Shape: shape, Chunks: chunks, Codecs: chain})
			must(t, array.Write(t.Context(), a, values))
			equal(t, codecs, readAll(t, a), values)
			for range 5 {
				c := randomChoice(rng, shape, false)
				want := make([]int32, len(c.indices))
				for k, index := range c.indices {
					want[k] = int32(1 + (index[0]*50+index[1])*90 + index[2])
				}
				equal(t, codecs, readAll(t, a, c.sel...), want)
			}
		}
	}
}
