package strided

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/gozarr/gozarr/internal/testing/bytestest"
)

// A bench holds the memory for tests of one copy after another.
type bench struct {
	*testing.T
	rng                     *rand.Rand
	noise                   []byte
	chunkFence, resultFence *bytestest.Fence
}

func newBench(t *testing.T) *bench {
	const most = 1 << 20
	noise := make([]byte, most+256)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	return &bench{t, rand.New(rand.NewPCG(2, 2)), noise, bytestest.NewFence(t, most), bytestest.NewFence(t, most)}
}

func (b *bench) pick(choices ...int) int { return choices[b.rng.IntN(len(choices))] }

// buffers returns noise that lies against pages that cannot be touched.
func (b *bench) buffers(chunkLength, resultLength int) (chunk, result []byte) {
	return b.chunkFence.Copy(b.noise[b.rng.IntN(128):][:chunkLength]), b.resultFence.Copy(b.noise[128+b.rng.IntN(128):][:resultLength])
}

// check compares all of both buffers with those that copying one run at a time gives,
// and then does the same for filling.
func (b *bench) check(plan Plan, resultLength int) {
	b.Helper()
	m := mover{distant: b.rng.IntN(2) == 0, gather: b.rng.IntN(2) == 0}
	m.chunk, m.result = b.buffers(plan.End(), resultLength)
	wantChunk, wantResult := bytes.Clone(m.chunk), bytes.Clone(m.result)
	plan.each(func(at pair) {
		if c, r := wantChunk[at.chunk:][:plan.run], wantResult[at.result:][:plan.run]; m.gather {
			copy(c, r)
		} else {
			copy(r, c)
		}
	})
	if plan.move(m); !bytes.Equal(m.chunk, wantChunk) || !bytes.Equal(m.result, wantResult) {
		b.Fatalf("%+v, gathering %t, distant %t", plan, m.gather, m.distant)
	}

	sevens := bytes.Repeat([]byte{7}, plan.run)
	plan.each(func(at pair) { copy(wantResult[at.result:], sevens) })
	if plan.fillBytes(m.result, []byte{7}, m.distant); !bytes.Equal(m.result, wantResult) {
		b.Fatalf("filling %+v, distant %t", plan, m.distant)
	}
}

func TestRunsAgreeWithCopy(t *testing.T) {
	b := newBench(t)
	for i := range 4000 {
		unit := b.pick(1, 1, 4, 64)
		run := unit * (1 + b.rng.IntN(max(b.pick(8, 70, 400, 5000)/unit, 1)))
		l := loop{count: 1 + b.rng.IntN(min(40, 10000/run)), chunk: run + b.rng.IntN(9), result: run + unit*b.pick(0, 1, 2, 20)}
		plan := Plan{chunk: b.rng.IntN(70), result: unit * b.rng.IntN(70), run: run}
		resultLength := plan.result + (l.count-1)*l.result + run + b.pick(0, 70)
		switch i % 8 {
		case 0, 1: // backwards
			plan.result, l.result = plan.result+(l.count-1)*l.result, -l.result
		case 2: // listed, with each place in the chunk twice
			for turn, place := range b.rng.Perm(l.count) {
				l.listed = append(l.listed, pair{turn / 2 * l.chunk, place * l.result})
			}
			l.result = 0
		}
		plan.loops = []loop{l}
		b.check(plan, resultLength)
	}
}

// The axes of a box lie in any order in the chunk. Some are padded on either side,
// reversed in the result, or thinned in the chunk.
func TestTransposesAgreeWithCopy(t *testing.T) {
	b := newBench(t)
	tiled := 0
	for range 600 {
		size := b.pick(1, 1, 2, 2, 4, 4, 8, 8, 3, 16, 256, 300)
		plan, room := Plan{chunk: b.rng.IntN(9), result: b.rng.IntN(9), run: size}, min(b.pick(2000, 2000, 30000), 80000/size)
		for rank := 2 + b.rng.IntN(3); rank > 0 && room >= 2; rank-- {
			count := 2 + b.rng.IntN(min(room-1, b.pick(4, 20, 80, 300)))
			plan.loops, room = append(plan.loops, loop{count: count}), room/count
		}
		stride := size
		for _, i := range b.rng.Perm(len(plan.loops)) {
			l := &plan.loops[i]
			l.result = stride
			if b.rng.IntN(8) == 0 {
				plan.result, l.result = plan.result+(l.count-1)*stride, -stride
			}
			stride *= l.count + b.pick(0, 0, 1)
		}
		resultLength := 8 + stride
		stride = size * b.pick(1, 1, 1, 1, 2)
		for i := range slices.Backward(plan.loops) {
			plan.loops[i].chunk = stride
			stride *= plan.loops[i].count + b.pick(0, 0, 1)
		}
		if _, _, ok := findMatrix(plan.loops, size); ok {
			tiled++
		}
		b.check(plan, resultLength)
	}
	if tiled < 150 {
		t.Errorf("only %d plans went through a tile", tiled)
	}
}

// Each side of the matrix is two loops, and a little longer than a whole number of tiles.
func TestLastTilesStepBack(t *testing.T) {
	b := newBench(t)
	for _, size := range []int{1, 2, 4, 8} {
		const depth, height, width, colours = 13, 5, 86, 3
		b.check(Plan{run: size, loops: []loop{
			{count: colours, chunk: width * depth * height * size, result: size},
			{count: width, chunk: depth * height * size, result: colours * size},
			{count: depth, chunk: height * size, result: (width*colours + 1) * size},
			{count: height, chunk: size, result: depth * (width*colours + 1) * size},
		}}, height*depth*(width*colours+1)*size)
	}
}

func TestFillRepeatsWholeElements(t *testing.T) {
	for _, size := range []int{1, 3, 8, patternBytes + 1} {
		for _, count := range []int{1, 5, patternBytes/size + 1, 2*patternBytes/size + 3} {
			element := make([]byte, size)
			for i := range element {
				element[i] = byte(i + 1)
			}
			row := append(bytes.Repeat(element, count), 0)
			plan := Plan{run: count * size, loops: []loop{{count: 3, chunk: count * size, result: len(row)}}}
			got := make([]byte, 3*len(row))
			if plan.fillBytes(got, element, false); !bytes.Equal(got, bytes.Repeat(row, 3)) {
				t.Errorf("runs of %d elements of %d bytes", count, size)
			}
		}
	}
}
