package rechunk

import (
	"slices"

	"github.com/gozarr/gozarr/internal/shapes"
)

// Costs are in bytes read.
const (
	// objectCost is what a request costs before its first byte. It lies between a
	// local disk's and a bucket's, since a plan does not depend on the stores.
	objectCost = 256 << 10
	// writeWeight is how much dearer it is to encode and write than to read and decode.
	writeWeight = 2

	maxIntermediates = 5
)

// A router chooses how one array, which is not empty, gets from one chunk shape to
// another. It does no I/O.
type router struct {
	shape     []int
	itemBytes int
	// blockBytes bounds the values that are held between a read and a write.
	blockBytes int
	// chunkBytes bounds the chunks of an intermediate array, and is at most blockBytes.
	chunkBytes int

	// If the source is a selection, it has a skew for each axis, and each of its chunks costs readBytes
	// however little of it is selected. They concern only the first hop.
	skews     []skew
	readBytes int
}

// A hop reads an array block by block and writes it with other chunks.
type hop struct {
	out []int // the shape of the objects written
	// span is the number of those objects in a block, along each axis. No two blocks
	// share an object, which is what makes them independent.
	span  []int
	reads int // how many chunks are read, repeats included
	cost  int
}

// route returns the cheapest hops it can find from chunks of shape in to objects of
// shape out. One object must fit in a block.
func (r router) route(in, out []int) []hop {
	in, out = smaller(in, r.shape), smaller(out, r.shape)
	best := []hop{r.hop(in, out)}
	if best[0].reads == shapes.Count(countTiles(r.shape, in)) {
		return best
	}
	// Blocks that are not aligned with what they read need room to spare.
	for _, limit := range []int{r.blockBytes, r.blockBytes / 2, r.blockBytes / 4} {
		for halvings := 2; halvings <= 16; halvings += 2 {
			for _, via := range r.chains(in, out, limit, halvings) {
				if hops := r.hops(in, via, out); totalCost(hops) < totalCost(best) {
					best = hops
				}
			}
		}
	}
	return best
}

func totalCost(hops []hop) int {
	cost := 0
	for _, h := range hops {
		cost = shapes.Add(cost, h.cost)
	}
	return cost
}

func (r router) hops(in []int, via [][]int, out []int) []hop {
	var hops []hop
	for _, chunk := range via {
		hops = append(hops, r.hop(in, chunk))
		in, r.skews, r.readBytes = chunk, nil, 0
	}
	return append(hops, r.hop(in, out))
}

// chains proposes lists of intermediate chunk shapes, of one shape, of two, and so on.
//
// A single intermediate has the chunks that a block of the source and a block of the
// destination have in common. For a very large array those are tiny, and it is cheaper
// to turn the blocks by degrees: each step cuts them in half a number of times along
// the axes that must shrink, and spends the room on the axes that must grow.
func (r router) chains(in, out []int, limit, halvings int) [][][]int {
	var chains [][][]int
	var via [][]int
	last := r.grow(out, in, limit)
	for range maxIntermediates {
		block := r.grow(in, out, limit)
		chains = append(chains, append(slices.Clone(via), r.capChunk(smaller(block, last))))
		if !halve(block, last, halvings) {
			break
		}
		in = r.capChunk(block)
		via = append(via, in)
	}
	return chains
}

// grow doubles the axes of from that are shorter than in toward, the furthest behind
// first, for as long as the result fits in limit bytes.
func (r router) grow(from, toward []int, limit int) []int {
	block := slices.Clone(from)
	for {
		pick := -1
		for axis := range block {
			if block[axis] < toward[axis] && (pick < 0 || ratioLess(block[axis], toward[axis], block[pick], toward[pick])) {
				pick = axis
			}
		}
		if pick < 0 {
			return block
		}
		before := block[pick]
		block[pick] = min(shapes.Mul(before, 2), r.shape[pick])
		if r.bytes(block) > limit {
			block[pick] = before
			return block
		}
	}
}

// halve shortens block toward floor in the given number of steps, keeping to floor's
// length times a power of two. It reports whether that left any way to go.
func halve(block, floor []int, steps int) bool {
	for step := 0; ; step++ {
		pick := -1
		for axis := range block {
			if block[axis] > floor[axis] && (pick < 0 || ratioLess(floor[axis], block[axis], floor[pick], block[pick])) {
				pick = axis
			}
		}
		if pick < 0 || step == steps {
			return pick >= 0
		}
		length := floor[pick]
		for shapes.Mul(length, 2) < block[pick] {
			length *= 2
		}
		block[pick] = length
	}
}

// capChunk halves the longest axis of a chunk until the chunk is small enough.
func (r router) capChunk(chunk []int) []int {
	for r.bytes(chunk) > r.chunkBytes && shapes.Count(chunk) > 1 {
		axis := slices.Index(chunk, slices.Max(chunk))
		chunk[axis] = shapes.CeilDiv(chunk[axis], 2)
	}
	return chunk
}

// hop finds the block that fits and reads least. It starts from the smallest block that
// reads no chunk twice, and halves it along whichever axis that hurts least.
func (r router) hop(in, out []int) hop {
	h := hop{out: out, span: make([]int, len(out))}
	skewed := func(axis int) bool { return r.skews != nil && r.skews[axis] != skew{} }
	for axis := range out {
		length := min(lcm(in[axis], out[axis]), r.shape[axis])
		if skewed(axis) {
			length = r.skews[axis].span(r.shape[axis], in[axis])
		}
		h.span[axis] = shapes.CeilDiv(length, out[axis])
	}
	reads := func(axis, span int) int {
		if skewed(axis) {
			return r.skews[axis].reads(r.shape[axis], shapes.Mul(span, out[axis]))
		}
		return chunkReads(r.shape[axis], in[axis], shapes.Mul(span, out[axis]))
	}
	for r.bytes(r.block(h)) > r.blockBytes {
		pick, pickBefore, pickAfter := -1, 0, 0
		for axis, span := range h.span {
			before, after := reads(axis, span), reads(axis, shapes.CeilDiv(span, 2))
			if span > 1 && (pick < 0 || ratioLess(after, before, pickAfter, pickBefore)) {
				pick, pickBefore, pickAfter = axis, before, after
			}
		}
		if pick < 0 {
			break
		}
		h.span[pick] = shapes.CeilDiv(h.span[pick], 2)
	}
	// Halving overshoots: take back what still fits, where that saves reads.
	h.reads = 1
	for axis := len(out) - 1; axis >= 0; axis-- {
		block := r.block(h)
		block[axis] = 1
		most := r.blockBytes / r.bytes(block) / out[axis]
		if most > h.span[axis] && reads(axis, most) < reads(axis, h.span[axis]) {
			// Blocks of even size are as few, and smaller.
			objects := shapes.CeilDiv(r.shape[axis], out[axis])
			even := shapes.CeilDiv(objects, shapes.CeilDiv(objects, most))
			if reads(axis, even) <= reads(axis, most) {
				most = even
			}
			h.span[axis] = most
		}
		h.reads = shapes.Mul(h.reads, reads(axis, h.span[axis]))
	}
	writes := shapes.Count(countTiles(r.shape, out))
	h.cost = shapes.Add(shapes.Mul(h.reads, shapes.Add(max(r.bytes(in), r.readBytes), objectCost)), shapes.Mul(writes, shapes.Mul(writeWeight, shapes.Add(r.bytes(out), objectCost))))
	return h
}

// chunkReads counts the chunks that all blocks along one axis read between them: each
// chunk once, and once more for every edge of a block that falls inside it.
func chunkReads(length, chunk, block int) int {
	edges, aligned := (length-1)/block, (length-1)/lcm(chunk, block)
	return shapes.Add(shapes.CeilDiv(length, chunk), edges-aligned)
}

func (r router) block(h hop) []int {
	block := make([]int, len(h.out))
	for axis := range block {
		block[axis] = min(shapes.Mul(h.span[axis], h.out[axis]), r.shape[axis])
	}
	return block
}

func (r router) bytes(shape []int) int { return shapes.Mul(shapes.Count(shape), r.itemBytes) }
