package order

import "sort"

// Span is the integers [From, To).
type Span struct{ From, To int }

// Len returns the number of integers in the span.
func (s Span) Len() int { return s.To - s.From }

// Blocks is a block shuffle of the concatenation of some spans of stored rows. The
// spans are cut at multiples of the block length, so that blocks line up with chunks.
// The blocks are permuted, consecutive ones are grouped into windows, and the rows of
// each window are permuted. Memory depends on the number of spans, not of rows.
type Blocks struct {
	spans       []Span
	firstBlock  []int // of each span, and then the number of blocks
	firstIndex  []int // of each span in the concatenation
	length      int
	perWindow   int
	key         uint64
	permutation *Permutation
	short       []shortBlock
}

// shortBlock is a block at the end of a span, with fewer rows than the others.
type shortBlock struct{ position, missing int }

// NewBlocks returns the block shuffle that key selects. No span may be empty.
func NewBlocks(spans []Span, length, perWindow int, key uint64) *Blocks {
	b := &Blocks{spans: spans, length: length, key: key, firstBlock: []int{0}, firstIndex: []int{0}}
	for i, s := range spans {
		b.firstBlock = append(b.firstBlock, b.firstBlock[i]+(s.To-1)/length-s.From/length+1)
		b.firstIndex = append(b.firstIndex, b.firstIndex[i]+s.Len())
	}
	b.perWindow = max(1, min(perWindow, b.count()))
	b.permutation = NewPermutation(b.count(), key)
	for i := range spans {
		first, last := b.firstBlock[i], b.firstBlock[i+1]-1
		b.noteIfShort(first)
		if last != first {
			b.noteIfShort(last)
		}
	}
	return b
}

func (b *Blocks) count() int { return b.firstBlock[len(b.spans)] }

func (b *Blocks) noteIfShort(block int) {
	if missing := b.length - b.indices(block).Len(); missing > 0 {
		b.short = append(b.short, shortBlock{b.permutation.position(block), missing})
	}
}

// indices returns where a block lies in the concatenation.
func (b *Blocks) indices(block int) Span {
	i := sort.SearchInts(b.firstBlock, block+1) - 1
	s := b.spans[i]
	start := (s.From/b.length + block - b.firstBlock[i]) * b.length
	shift := b.firstIndex[i] - s.From
	return Span{max(start, s.From) + shift, min(start+b.length, s.To) + shift}
}

// windowStart returns the position in the order at which a window begins.
func (b *Blocks) windowStart(window int) int {
	blocks := min(window*b.perWindow, b.count())
	start := blocks * b.length
	for _, s := range b.short {
		if s.position < blocks {
			start -= s.missing
		}
	}
	return start
}

// Window returns the indices at the first positions of a span that is not empty: as
// many as lie in one window.
func (b *Blocks) Window(positions Span) []int {
	windows := (b.count() + b.perWindow - 1) / b.perWindow
	window := sort.Search(windows, func(w int) bool { return b.windowStart(w+1) > positions.From })
	var members []int
	for at := window * b.perWindow; at < min((window+1)*b.perWindow, b.count()); at++ {
		block := b.indices(b.permutation.At(at))
		for index := block.From; index < block.To; index++ {
			members = append(members, index)
		}
	}
	within := NewPermutation(len(members), Key(^b.key, uint64(window)))
	skip := positions.From - b.windowStart(window)
	indices := make([]int, min(positions.Len(), len(members)-skip))
	for i := range indices {
		indices[i] = members[within.At(skip+i)]
	}
	return indices
}
