package strided

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDistantCopiesAgreeWithCopy(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	noise := make([]byte, 1<<17)
	for i := range noise {
		noise[i] = byte(rng.Uint32())
	}
	for range 5000 {
		unit := []int{1, 4, 64}[rng.IntN(3)]
		run, count := unit*(1+rng.IntN([]int{400, 5000}[rng.IntN(2)]/unit)), 1+rng.IntN(5)
		l := loop{count: count, chunk: run + rng.IntN(9), result: run + unit*rng.IntN(3)}
		base := pair{rng.IntN(70), unit * rng.IntN(70)}
		chunk := slices.Clone(noise[:base.chunk+count*l.chunk+70])
		result := slices.Clone(noise[1<<16:][:base.result+count*l.result+70])
		if rng.IntN(4) == 0 {
			base.result, l.result = base.result+(count-1)*l.result, -l.result
		}
		m := mover{result: result, chunk: chunk, distant: true, gather: rng.IntN(2) == 0}
		wantChunk, wantResult := slices.Clone(chunk), slices.Clone(result)
		for i := range count {
			c, r := wantChunk[base.chunk+i*l.chunk:][:run], wantResult[base.result+i*l.result:][:run]
			if m.gather {
				copy(c, r)
			} else {
				copy(r, c)
			}
		}
		(&Plan{chunk: base.chunk, result: base.result, run: run, loops: []loop{l}}).move(m)
		if !slices.Equal(chunk, wantChunk) || !slices.Equal(result, wantResult) {
			t.Fatalf("%d runs of %d from %v by %+v, gathering %t", count, run, base, l, m.gather)
		}
	}
}

func TestTransposesAgreeWithCopy(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	noise := func(n int) []byte {
		b := make([]byte, n)
		_, _ = rand.NewChaCha8([32]byte{byte(rng.Uint32())}).Read(b)
		return b
	}
	for range 600 {
		size := []int{1, 2, 4, 8, 12, 300}[rng.IntN(6)]
		width, depth, height := 4+rng.IntN(1200/size), 1+rng.IntN(2), 1+rng.IntN(40)
		down := loop{count: height, chunk: size * (1 + rng.IntN(4)/3), result: depth * (width + 3) * size}
		middle := loop{count: depth, chunk: (height + rng.IntN(2)) * down.chunk, result: (width + 1) * size}
		across := loop{count: width, chunk: depth * middle.chunk, result: size}
		plan := Plan{chunk: size, run: size, loops: []loop{across, middle, down}}
		m := mover{result: noise(height * down.result), chunk: noise(plan.End()), distant: rng.IntN(2) == 0, gather: rng.IntN(2) == 0}
		if rng.IntN(4) == 0 {
			plan.result, plan.loops[2].result = (height-1)*down.result, -down.result
		}
		wantChunk, wantResult := slices.Clone(m.chunk), slices.Clone(m.result)
		plan.each(func(at pair) {
			if c, r := wantChunk[at.chunk:][:size], wantResult[at.result:][:size]; m.gather {
				copy(c, r)
			} else {
				copy(r, c)
			}
		})
		if plan.move(m); !slices.Equal(m.chunk, wantChunk) || !slices.Equal(m.result, wantResult) {
			t.Fatalf("%+v, gathering %t", plan, m.gather)
		}
	}
}
