package main

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/bench/internal/workload"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/codec"
)

// A unit is one chunk that a selection touches, and how many of its bytes it wants.
type unit struct {
	flat   *codec.Flat
	stored []byte
	wanted int
}

// limit times the bare decompressor plus one copy: each chunk that a selection touches
// is decoded whole from memory, and the bytes wanted are copied to memory that is
// already mapped. A write is the reverse. There is no file, no plan and no page fault.
func (j job) limit(a *array.Array) workload.Result {
	m := a.Metadata()
	outer := must(codec.NewPipeline(m.Codecs(), codec.Spec{
		Shape: m.Grid().Chunks, Type: m.Type(), Fill: m.Fill(), Order: m.ByteOrder(), Format: m.Format(),
	}))
	flat := outer.Flat()
	if outer.Shard() != nil {
		flat = outer.Shard().Inner().Flat()
	}

	objects := map[string][]byte{}
	var calls [][]unit
	for _, sel := range j.selections {
		var units []unit
		eachPart(a.Grid(), spans(a, sel), func(part chunkgrid.Part) {
			key := m.ChunkKey(part.Coords)
			if objects[key] == nil {
				objects[key] = must(a.Store().Get(ctx, key, 1<<40))
			}
			add := func(stored []byte, part chunkgrid.Part) {
				u := unit{flat, stored, m.Type().Size()}
				for _, span := range part.Selection {
					u.wanted *= span.Len()
				}
				units = append(units, u)
			}
			if shard := outer.Shard(); shard == nil {
				add(objects[key], part)
			} else {
				index := must(shard.IndexOf(objects[key]))
				eachPart(shard.Grid(), part.Selection, func(inner chunkgrid.Part) {
					add(index.Chunk(objects[key], shard.Slot(inner.Coords)), inner)
				})
			}
		})
		calls = append(calls, units)
	}
	return j.timeUnits(calls)
}

func (j job) timeUnits(calls [][]unit) workload.Result {
	most, size, workers := 0, 0, runtime.GOMAXPROCS(0)
	for _, units := range calls {
		most = max(most, len(units))
		for _, u := range units {
			size = max(size, u.flat.Size())
		}
	}
	result, scratch := make([]byte, most*size), make([]byte, workers*3*size)
	for i, u := range calls[0] {
		check(u.flat.Decode(result[i*size:][:u.flat.Size()], u.stored))
	}
	handle := func(worker, i int, u unit) {
		chunk, encoded, place := scratch[worker*3*size:][:u.flat.Size()], scratch[(worker*3+1)*size:][:0:2*size], result[i*size:][:u.wanted]
		switch {
		case j.Writes():
			copy(chunk, place)
			must(u.flat.Encode(encoded, chunk))
		case u.flat.Uncompressed():
			copy(place, u.stored)
		default:
			check(u.flat.Decode(chunk, u.stored))
			copy(place, chunk)
		}
	}
	return best(turns, func() {}, func() {
		for _, units := range calls {
			var next atomic.Int64
			drain := func(worker int) {
				for i := int(next.Add(1)) - 1; i < len(units); i = int(next.Add(1)) - 1 {
					handle(worker, i, units[i])
				}
			}
			var wg sync.WaitGroup
			for worker := 1; worker < min(workers, len(units)); worker++ {
				wg.Go(func() { drain(worker) })
				go func() {}() // frees the one before for another core, as in internal/sched
			}
			drain(0)
			wg.Wait()
		}
	})
}

func spans(a *array.Array, sel []array.Selector) (spans chunkgrid.Selection) {
	for _, pick := range must(a.Resolve(sel...)) {
		if pick.List != nil {
			spans = append(spans, chunkgrid.Listed(pick.Rank, pick.List))
		} else {
			spans = append(spans, chunkgrid.Strided(pick.Start, pick.Step, pick.Len))
		}
	}
	return spans
}

func eachPart(grid *chunkgrid.Grid, sel chunkgrid.Selection, visit func(chunkgrid.Part)) {
	parts := grid.Split(sel)
	for i := range parts.Len() {
		var part chunkgrid.Part
		parts.Load(i, &part)
		visit(part)
	}
}
