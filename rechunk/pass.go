package rechunk

import (
	"fmt"
	"strconv"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A task is worth recording as finished, and cheap enough to do again.
const (
	minTaskCost = 1 << 20
	maxTaskCost = 64 << 20
	// fewTasks is how many a pass has where those bounds allow, so that it can be shared.
	fewTasks = 64
	// maxTasks overrides them, to keep the list of finished tasks quick to read.
	maxTasks = 1 << 16
)

// A pass is one hop of one array, cut into tasks. Its blocks are numbered in C order,
// and each task is a stretch of them.
type pass struct {
	node    *plannedNode
	hop     int
	in, out *metadata.Array

	sourceGrid, outGrid *chunkgrid.Grid // of stored objects
	sourceKeys          *node.ChunkKeys
	shape               []int
	span                []int // objects written for each block, along each axis
	counts              []int // blocks along each axis
	block               []int // the shape of the largest block
	objectBytes         int   // of the largest object written, before compression

	blocks, blocksPerTask int
	tasks                 stretch // as numbered in the stage
}

func newPass(n *plannedNode, hop int, in, out *metadata.Array, firstTask int) (*pass, error) {
	p := &pass{node: n, hop: hop, in: in, out: out, shape: out.Shape(), span: n.Hops[hop].Span}
	var err error
	if p.sourceGrid, err = chunkgrid.New(n.stored().Shape(), n.stored().Grid()); err != nil {
		return nil, err
	}
	if p.sourceKeys, err = node.NewChunkKeys(n.Path, n.stored()); err != nil {
		return nil, err
	}
	if p.outGrid, err = chunkgrid.New(p.shape, out.Grid()); err != nil {
		return nil, err
	}
	p.counts = countTiles(p.outGrid.Counts(), p.span)
	if p.blocks = shapes.Count(p.counts); p.blocks == huge {
		return nil, fmt.Errorf("%w: shape %v has more chunks than the limit of %d", gozarr.ErrTooLarge, p.shape, huge)
	}
	p.block = largestObject(out.Grid())
	p.objectBytes = shapes.Mul(shapes.Count(p.block), n.ItemBytes)
	for axis := range p.block {
		p.block[axis] = min(shapes.Mul(p.block[axis], p.span[axis]), p.shape[axis])
	}
	blockCost := shapes.Add(p.blockBytes(), shapes.Mul(shapes.Count(p.span), objectCost))
	taskCost := min(max(shapes.Mul(blockCost, p.blocks)/fewTasks, minTaskCost), maxTaskCost)
	p.blocksPerTask = max(1, taskCost/blockCost, shapes.CeilDiv(p.blocks, maxTasks))
	p.tasks = stretch{firstTask, firstTask + shapes.CeilDiv(p.blocks, p.blocksPerTask)}
	return p, nil
}

// largestObject returns the longest edge of a grid's cells along each axis.
func largestObject(grid metadata.Grid) []int {
	lengths := append([]int{}, grid.Chunks...)
	for _, runs := range grid.Edges {
		longest := 1
		for _, run := range runs {
			longest = max(longest, run.Length)
		}
		lengths = append(lengths, longest)
	}
	return lengths
}

func (p *pass) readsSource() bool       { return p.hop == 0 }
func (p *pass) writesDestination() bool { return p.hop == len(p.node.Hops)-1 }

// refills reports whether the pass writes the chunks that the source leaves out.
func (p *pass) refills() bool { return p.writesDestination() && p.node.Refill }

// scratchName names the intermediate array that a hop of the pass's array writes.
func (p *pass) scratchName(hop int) string {
	return "arrays/" + strconv.Itoa(p.node.index) + "-" + strconv.Itoa(hop)
}

func (p *pass) blockBytes() int { return shapes.Mul(shapes.Count(p.block), p.node.ItemBytes) }

// bytes estimates the size of the values that some of a stage's tasks move in this pass.
func (p *pass) bytes(tasks stretch) int {
	if tasks = tasks.within(p.tasks); tasks.len() == 0 {
		return 0
	}
	total, blocks := shapes.Mul(shapes.Count(p.shape), p.node.ItemBytes), p.blocksOf(tasks)
	return mulDiv(total, blocks.to, p.blocks) - mulDiv(total, blocks.from, p.blocks)
}

// bytesRead estimates the size of the chunks that the pass decodes, repeats included.
func (p *pass) bytesRead() int {
	size, reads := p.bytes(p.tasks), p.node.Hops[p.hop].Reads
	if p.readsSource() && p.node.Selection != nil {
		if p.node.Undecoded {
			return size
		}
		return shapes.Mul(reads, p.node.storedChunkBytes())
	}
	chunks := shapes.Count(countTiles(p.shape, innermostChunks(p.in)))
	return shapes.Add(shapes.Mul(size, reads/chunks), mulDiv(size, reads%chunks, chunks))
}

func (p *pass) blocksOf(tasks stretch) stretch {
	first := func(task int) int { return min(shapes.Mul(task-p.tasks.from, p.blocksPerTask), p.blocks) }
	return stretch{first(tasks.from), first(tasks.to)}
}

func (p *pass) taskOf(block int) int { return p.tasks.from + block/p.blocksPerTask }

// firstObject returns the coordinates of the first object that a block writes.
func (p *pass) firstObject(block int) []int {
	coords := unravel(block, p.counts)
	for axis := range coords {
		coords[axis] *= p.span[axis]
	}
	return coords
}

// region returns the indices that a block writes.
func (p *pass) region(block int) array.Region {
	objects := boxes.Box{Start: p.firstObject(block), Shape: p.span}
	return array.Region(boxes.IndicesOf(p.outGrid, p.shape, objects))
}
