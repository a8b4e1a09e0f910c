package rechunk

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestChunkReadsMatchesCounting(t *testing.T) {
	for length := 1; length <= 30; length++ {
		for chunk := 1; chunk <= 32; chunk++ {
			for block := 1; block <= 32; block++ {
				want := 0
				for start := 0; start < length; start += block {
					want += (min(start+block, length)-1)/chunk - start/chunk + 1
				}
				if got := chunkReads(length, chunk, block); got != want {
					t.Fatalf("length %d, chunk %d, block %d: %d reads, want %d", length, chunk, block, got, want)
				}
			}
		}
	}
}

func TestRouteChoices(t *testing.T) {
	for _, c := range []struct {
		name           string
		shape, in, out []int
		blockBytes     int
		hops           int
	}{
		{"same chunks", []int{4096, 4096}, []int{64, 64}, []int{64, 64}, 128 << 20, 1},
		{"merging", []int{4096, 4096}, []int{64, 64}, []int{512, 1024}, 128 << 20, 1},
		{"nearly the same chunks", []int{9000, 9000, 9000}, []int{100, 100, 100}, []int{101, 99, 101}, 512 << 20, 1},
		{"twice the budget is read twice", []int{256, 512, 512}, []int{1, 512, 512}, []int{256, 16, 16}, 128 << 20, 1},
		{"maps to series", []int{1024, 1024, 1024}, []int{1, 1024, 1024}, []int{1024, 16, 16}, 128 << 20, 2},
		{"series to maps", []int{8760, 721, 1440}, []int{8760, 10, 10}, []int{1, 721, 1440}, 512 << 20, 2},
		{"a petabyte", []int{1 << 20, 1 << 14, 1 << 14}, []int{1, 2048, 2048}, []int{1 << 20, 4, 4}, 512 << 20, 3},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := router{shape: c.shape, itemBytes: 4, blockBytes: c.blockBytes, chunkBytes: c.blockBytes / 8}
			hops := r.route(c.in, c.out)
			for _, h := range hops {
				t.Logf("objects %v in blocks %v: %d reads", h.out, r.block(h), h.reads)
			}
			if len(hops) != c.hops {
				t.Errorf("%d hops, want %d", len(hops), c.hops)
			}
		})
	}
}

func TestRoutesFitAndBeatTheDirectOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	indirect := 0
	for range 400 {
		rank := random.IntN(5)
		r := router{shape: make([]int, rank), itemBytes: 1 << random.IntN(5)}
		in, out := make([]int, rank), make([]int, rank)
		for axis := range rank {
			r.shape[axis] = 1 + random.IntN(1<<random.IntN(22))
			in[axis], out[axis] = 1+random.IntN(1<<random.IntN(12)), 1+random.IntN(1<<random.IntN(12))
		}
		in, out = smaller(in, r.shape), smaller(out, r.shape)
		r.blockBytes = r.bytes(out) * (1 + random.IntN(50))
		r.chunkBytes = max(r.itemBytes, r.blockBytes>>random.IntN(4))

		hops := r.route(in, out)
		if !slices.Equal(hops[len(hops)-1].out, out) || totalCost(hops) > r.hop(in, out).cost {
			t.Fatalf("%+v, %v to %v: bad route %+v", r, in, out, hops)
		}
		for i, h := range hops {
			if r.bytes(r.block(h)) > r.blockBytes || i < len(hops)-1 && r.bytes(h.out) > r.chunkBytes {
				t.Fatalf("%+v, %v to %v: hop %+v does not fit", r, in, out, h)
			}
		}
		indirect += min(1, len(hops)-1)
	}
	if indirect == 0 {
		t.Error("no case went through an intermediate array")
	}
}
