package choose

import (
	"math/bits"
	"slices"

	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
)

const (
	// maxPieceBytes is the most of one chunk that is tried. The window of the zstd encoders
	// has this size, so it is a power of two.
	maxPieceBytes = 2 << 20
	// maxWindowCost is the most that is decoded for one window, unless one source chunk is more.
	maxWindowCost = 16 << 20
	// maxWindowPieces bounds the work on tiny chunks, which goes by their number.
	maxWindowPieces = 1024
)

// A tiling cuts an array into windows, each of which is read at once, and those into pieces.
// A piece is a chunk of the target, or the part of one that is affordable.
type tiling struct {
	target        Target
	source        Source
	piece, window []int
	// piecesPerChunk is how many pieces are tried as one. It is above 1 where the source's
	// chunks lie across the target's, and only a sliver of each can be afforded.
	piecesPerChunk int
}

// newTiling makes windows of about so many bytes, or of one piece.
func newTiling(target Target, source Source, windowBytes int) tiling {
	t := tiling{target: target, source: source, piece: make([]int, len(target.Shape))}
	for axis, length := range target.Shape {
		t.piece[axis] = min(length, target.Chunks[axis])
	}
	// Cutting the first axes keeps the elements that are neighbours in a stored chunk together.
	for axis := range t.piece {
		for t.piece[axis] > 1 && target.bytes(t.piece) > maxPieceBytes {
			t.piece[axis] = shapes.CeilDiv(t.piece[axis], 2)
		}
	}
	whole := shapes.Count(t.piece)
	origin := make([]int, len(t.piece))
	t.piece = t.affordable(boxes.Box{Start: origin, Shape: t.piece}, origin).Shape
	t.piecesPerChunk = whole / shapes.Count(t.piece)

	t.window = slices.Clone(t.piece)
	windowBytes = min(windowBytes, shapes.Mul(maxWindowPieces, target.bytes(t.piece)))
	for axis := len(t.window) - 1; axis >= 0; axis-- {
		for t.window[axis] < target.Shape[axis] {
			wider := slices.Clone(t.window)
			wider[axis] = min(shapes.Mul(wider[axis], 2), target.Shape[axis])
			if target.bytes(wider) > windowBytes || !t.canAfford(boxes.Box{Start: origin, Shape: wider}) {
				break
			}
			t.window = wider
		}
	}
	return t
}

// touched returns how many of the source's chunks a box overlaps along each axis.
func (t tiling) touched(box boxes.Box) []int {
	counts := make([]int, len(box.Shape))
	for axis, length := range t.source.Chunks {
		counts[axis] = (box.Start[axis]+box.Shape[axis]-1)/length - box.Start[axis]/length + 1
	}
	return counts
}

// cost returns the work of reading a box, in bytes.
func (t tiling) cost(box boxes.Box) int {
	return shapes.Mul(shapes.Count(t.touched(box)), shapes.Add(t.target.bytes(t.source.Chunks), t.source.RequestBytes))
}

func (t tiling) canAfford(box boxes.Box) bool {
	// Elements of a variable length keep their chunks in memory, and may have any size.
	return shapes.Count(t.touched(box)) == 1 || !t.target.Type.Variable() && t.cost(box) <= maxWindowCost
}

// affordable halves a box along the source's chunk edges until it is cheap enough to read.
// It keeps the half with a point in it.
func (t tiling) affordable(box boxes.Box, point []int) boxes.Box {
	box = boxes.Box{Start: slices.Clone(box.Start), Shape: slices.Clone(box.Shape)}
	for !t.canAfford(box) {
		touched := t.touched(box)
		axis := slices.Index(touched, slices.Max(touched))
		start, length := box.Start[axis], t.source.Chunks[axis]
		if edge := (start/length + touched[axis]/2) * length; point[axis] < edge {
			box.Shape[axis] = edge - start
		} else {
			box.Start[axis], box.Shape[axis] = edge, start+box.Shape[axis]-edge
		}
	}
	return box
}

// windowAt returns the window that holds a point. One that straddles more of the source's
// chunks than the first window does may be cut down.
func (t tiling) windowAt(point []int) boxes.Box {
	box := boxes.At(slices.Clone(point))
	for axis, length := range t.window {
		box.Start[axis] -= point[axis] % length
		box.Shape[axis] = min(length, t.target.Shape[axis]-box.Start[axis])
	}
	return t.affordable(box, point)
}

// spread returns the nth of a sequence of points that covers some boxes evenly however early it
// is stopped. Multiples of the golden ratio fall in step with no period in the data.
func spread(within []boxes.Box, n int) []int {
	const goldenFraction = 0x9E3779B97F4A7C15
	which, fraction := bits.Mul64(uint64(n+1)*goldenFraction, uint64(len(within)))
	box := within[which]
	point := make([]int, len(box.Shape))
	for axis, length := range box.Shape {
		var offset uint64
		offset, fraction = bits.Mul64(fraction, uint64(length))
		point[axis] = box.Start[axis] + int(offset)
	}
	return point
}
