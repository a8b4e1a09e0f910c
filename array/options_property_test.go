package array_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
)

// Every chain below cuts objects of 8 by 12 into innermost chunks of 2 by 3.
var objectShape, innermostShape = []int{8, 12}, []int{2, 3}

type crossedChain struct {
	name string
	*chain
	// before is array codecs in front of the chain that leave its bytes as they are. A write
	// through one encodes all of the object again.
	before string
}

func crossedChains() []crossedChain {
	leaf := func(after ...string) *chain { return &chain{shape: innermostShape, after: after} }
	shard := func(shape []int, inner *chain, after ...string) *chain {
		return &chain{shape: shape, inner: inner, indexLast: len(after) == 0, after: after}
	}
	const identity = `{"name":"scale_offset","configuration":{"scale":1}},`
	const swap = `{"name":"transpose","configuration":{"order":[1,0]}},`
	const flattened = `{"name":"reshape","configuration":{"shape":[96]}},{"name":"reshape","configuration":{"shape":[8,12]}},`
	return []crossedChain{
		{"plain", leaf("gzip"), ""},
		{"sharded", shard(objectShape, leaf("crc32c")), ""},
		{"transposed", &chain{shape: objectShape, order: []int{1, 0}, inner: &chain{shape: []int{3, 2}, bigEndian: true}}, ""},
		{"nested", shard(objectShape, shard([]int{4, 6}, leaf())), ""},
		{"checksummed", shard(objectShape, leaf(), "crc32c"), ""},
		{"compressed", shard(objectShape, shard([]int{4, 6}, leaf()), "gzip"), ""},
		{"checksummed inside", shard(objectShape, shard([]int{4, 6}, leaf(), "crc32c")), ""},
		{"filtered", shard(objectShape, leaf(), "crc32c"), identity},
		{"filtered between transposes", shard(objectShape, leaf()), swap + identity + swap + identity},
		{"reshaped", shard(objectShape, shard([]int{4, 6}, leaf())), flattened},
	}
}

// presence is a model of which innermost chunks are stored.
type presence map[[2]int]bool

func chunkOf(index, shape []int) [2]int { return [2]int{index[0] / shape[0], index[1] / shape[1]} }

// update models a write, which encodes every unit that it touches again.
func (p presence) update(m *model, written [][]int, unit []int, keepFill bool) {
	touched := map[[2]int]bool{}
	for _, index := range written {
		touched[chunkOf(index, unit)] = true
	}
	for corner := range touched {
		for _, offset := range everyIndex(unit) {
			index := []int{corner[0]*unit[0] + offset[0], corner[1]*unit[1] + offset[1]}
			chunk := chunkOf(index, innermostShape)
			if offset[0]%innermostShape[0] == 0 && offset[1]%innermostShape[1] == 0 {
				p[chunk] = keepFill
			}
			p[chunk] = p[chunk] || m.at(index) != m.fill
		}
	}
}

func TestOptionsHoldInEveryChain(t *testing.T) {
	for number, c := range crossedChains() {
		for options := range 16 {
			strict, keepFill, cached, tiny := options&1 != 0, options&2 != 0, options&4 != 0, options&8 != 0
			t.Run(fmt.Sprintf("%s strict=%t keep=%t cache=%t tiny=%t", c.name, strict, keepFill, cached, tiny), func(t *testing.T) {
				rng := rand.New(rand.NewPCG(uint64(number), uint64(options)))
				m, stored := &model{shape: []int{13, 17}, fill: 7, values: map[[4]int]int32{}}, presence{}
				for range 3 {
					box := randomChoice(rng, m.shape, true)
					m.write(box.indices, randomValues(rng, len(box.indices), m.fill))
				}
				stored.update(m, everyIndex(m.shape), innermostShape, false)
				st := randomStore(t, rng)
				c.store(t, rng, st, m)
				prependCodecs(t, st, c.before)

				var opts []array.Option
				if keepFill {
					opts = append(opts, array.WithFillChunksKept())
				}
				if cached {
					opts = append(opts, array.WithCache(array.NewCache([]int{1500, 1 << 20}[rng.IntN(2)])))
				}
				if tiny {
					opts = append(opts, array.WithBudget(array.NewBudget(array.Limits{Workers: 3, Requests: 3, Bytes: 1})))
				}
				// The two handles share a cache, so each meets what the other left in it.
				lenient := open(t, st, opts...)
				a := lenient
				if strict {
					a = lenient.With(array.WithMissingChunksAsErrors())
				}
				unit := innermostShape
				if c.before != "" {
					unit = objectShape
				}
				for range 4 {
					for range 10 {
						pick := randomChoice(rng, m.shape, false)
						if rng.IntN(2) == 0 {
							index := []int{rng.IntN(m.shape[0]), rng.IntN(m.shape[1])}
							pick = choice{sel: []array.Selector{array.At(index[0]), array.At(index[1])}, indices: [][]int{index}}
						}
						got, err := array.Read[int32](t.Context(), a, pick.sel...)
						missing := slices.ContainsFunc(pick.indices, func(index []int) bool { return !stored[chunkOf(index, innermostShape)] })
						if errors.Is(err, gozarr.ErrNotFound) != (strict && missing) {
							t.Fatalf("%v: got error %v, and a chunk is missing: %t", pick, err, missing)
						}
						if strict && missing {
							got, err = array.Read[int32](t.Context(), lenient, pick.sel...)
						}
						must(t, err)
						equal(t, pick.String(), got.Data, m.read(pick.indices))
					}
					pick := randomChoice(rng, m.shape, false)
					values := slices.Repeat([]int32{m.fill}, len(pick.indices))
					if rng.IntN(2) == 0 {
						values = randomValues(rng, len(values), m.fill)
					}
					must(t, array.Write(t.Context(), a, values, pick.sel...))
					m.write(pick.indices, values)
					stored.update(m, pick.indices, unit, keepFill)
				}
				equal(t, "afresh", readAll(t, open(t, st)), m.read(everyIndex(m.shape)))
			})
		}
	}
}

func prependCodecs(t *testing.T, st *blobstore.Store, codecs string) {
	doc, err := st.Get(t.Context(), "zarr.json", 1<<20)
	must(t, err)
	must(t, st.Put(t.Context(), "zarr.json", []byte(strings.Replace(string(doc), `"codecs":[`, `"codecs":[`+codecs, 1))))
}
