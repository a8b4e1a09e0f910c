package rechunk

import (
	"context"
	"errors"
	"sync"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

// maxListing bounds the stretches of blocks that a listing keeps in memory.
const maxListing = 1 << 20

// A listing tells which blocks of a pass overlap a stored object of the source.
type listing struct {
	mu    sync.Mutex
	busy  stretches
	whole bool // busy is known
	tried int  // the bound on keys under which listing was given up
}

// busyBlocks returns a set that holds every one of the given blocks that has anything to
// read. Which others it holds changes nothing but the time taken.
func (j *Job) busyBlocks(ctx context.Context, p *pass, blocks stretch) (stretches, error) {
	if p.node.Dataset && !p.node.Undecoded || p.refills() {
		return stretches{blocks}, nil
	}
	entry, _ := j.listings.LoadOrStore(p, new(listing))
	l := entry.(*listing)
	l.mu.Lock()
	defer l.mu.Unlock()
	reads := max(blocks.len(), mulDiv(p.node.Hops[p.hop].Reads, blocks.len(), p.blocks))
	if most := node.ListingBudget(reads); !l.whole && most/2 > l.tried {
		var err error
		if l.busy, l.whole, err = j.listBusy(ctx, p, most); err != nil {
			return nil, err
		}
		l.tried = most
	}
	if l.whole {
		return l.busy, nil
	}
	return stretches{blocks}, nil
}

func (j *Job) listBusy(ctx context.Context, p *pass, maxKeys int) (busy stretches, whole bool, err error) {
	var found []stretch
	whole, err = node.ListChunks(ctx, j.src, p.node.Path, p.node.stored(), maxKeys, func(coords []int) (ok bool) {
		found, ok = p.appendReaders(found, coords)
		return ok
	})
	if !whole {
		return nil, false, err
	}
	return merge(found), true, nil
}

// appendReaders adds the blocks that overlap an object of the source, or reports that they are too many.
func (p *pass) appendReaders(blocks []stretch, object []int) ([]stretch, bool) {
	region, selected := p.readersOf(object)
	if !selected {
		return blocks, true
	}
	written := boxes.ChunksOf(p.outGrid, region)
	first, counts := make([]int, len(p.shape)), make([]int, len(p.shape))
	for axis, start := range written.Start {
		first[axis] = start / p.span[axis]
		counts[axis] = (start+written.Shape[axis]-1)/p.span[axis] - first[axis] + 1
	}
	// Blocks along the last axis have consecutive numbers.
	row := 1
	if last := len(counts) - 1; last >= 0 {
		row, counts[last] = counts[last], 1
	}
	if shapes.Add(len(blocks), shapes.Count(counts)) > maxListing {
		return nil, false
	}
	corner, offset := ravel(first, p.counts), make([]int, len(first))
	for more := true; more; more = shapes.Next(offset, counts) {
		from := corner + ravel(offset, p.counts)
		if n := len(blocks); n > 0 && blocks[n-1].from <= from && from <= blocks[n-1].to {
			blocks[n-1].to = max(blocks[n-1].to, from+row)
		} else {
			blocks = append(blocks, stretch{from, from + row})
		}
	}
	return blocks, true
}

// anyStored reports whether the source has an object in some region.
func (j *Job) anyStored(ctx context.Context, p *pass, region array.Region) (bool, error) {
	for coords := range p.sourceObjects(boxes.Box(region)) {
		for _, key := range p.sourceKeys.Spellings(coords) {
			if _, err := j.src.Stat(ctx, key); !errors.Is(err, gozarr.ErrNotFound) {
				return err == nil, err
			}
		}
	}
	return false, nil
}
