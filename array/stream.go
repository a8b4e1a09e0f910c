package array

import (
	"context"
	"iter"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A piece of a stream is as small as keeps the workers busy, but grows to a whole band
// of chunks, up to a bound, so that no chunk is decoded twice.
const (
	defaultPieceBytes = 16 << 20
	maxPieceBytes     = 128 << 20
)

// Stream yields the selected elements in C order, as consecutive flat pieces, and reads
// one piece ahead. A piece is valid until the next is asked for. It holds at most
// maxBytes, or one element; zero picks a size that suits the chunks, and holds up to 128 MiB in all.
// A chunk is decoded once for each piece that it is in.
func (a *Array) Stream(ctx context.Context, maxBytes int, sel ...Selector) iter.Seq2[dtype.Buffer, error] {
	return iterate(a, func(v *view) (iter.Seq2[dtype.Buffer, error], error) {
		p, err := a.plan(v, sel)
		if err != nil {
			return nil, err
		}
		return a.stream(ctx, v, p, maxBytes), nil
	})
}

// iterate starts a sequence on the snapshot of the moment, and names the array in its error.
func iterate[T any](a *Array, start func(*view) (iter.Seq2[T, error], error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		items, err := start(a.view())
		if err != nil {
			var none T
			yield(none, a.wrap("read", err))
			return
		}
		for item, err := range items {
			if !yield(item, a.wrap("read", err)) {
				return
			}
		}
	}
}

func (a *Array) stream(ctx context.Context, v *view, p picks, maxBytes int) iter.Seq2[dtype.Buffer, error] {
	ahead := 1
	if maxBytes <= 0 && p.count() > 0 {
		if maxBytes = min(max(v.bandBytes(p), defaultPieceBytes), maxPieceBytes); maxBytes > maxPieceBytes/2 {
			ahead = 0 // The memory does more good in one piece, whose chunks are still read in parallel.
		}
	}
	var buffers [2]dtype.Buffer
	return sched.Ahead(ctx, v.pieces(p, a.withinResultLimit(maxBytes)), ahead, func(ctx context.Context, p picks, slot int) (_ dtype.Buffer, err error) {
		if n := p.count(); buffers[slot].Type != v.typ || buffers[slot].Len() < n {
			if buffers[slot], err = a.allocateBuffer(v.typ, []int{n}); err != nil {
				return dtype.Buffer{}, err
			}
		}
		piece := buffers[slot].Slice(0, p.count())
		if err := a.read(ctx, v, piece, p); err != nil {
			return dtype.Buffer{}, err
		}
		return piece, nil
	})
}

// pieces cuts a selection into parts that follow one another in C order.
func (v *view) pieces(p picks, maxBytes int) iter.Seq[picks] {
	return func(yield func(picks) bool) {
		if p.count() == 0 {
			return
		}
		// Picks after the cut are taken whole, and those before it one index at a time.
		room, cut := max(maxBytes/expectedWidth(v.typ), 1), len(p)-1
		for ; cut >= 0 && p[cut].Len <= room; cut-- {
			room /= p[cut].Len
		}
		if cut < 0 {
			yield(p)
			return
		}
		index, lengths := make([]int, cut), make([]int, cut)
		for i := range lengths {
			lengths[i] = p[i].Len
		}
		for more := true; more; more = shapes.Next(index, lengths) {
			for from, to := 0, 0; from < p[cut].Len; from = to {
				to = v.alignedEnd(p[cut], from, from+min(room, p[cut].Len-from))
				piece := slices.Clone(p)
				for i, at := range index {
					piece[i] = p[i].Slice(at, at+1)
				}
				if piece[cut] = p[cut].Slice(from, to); !yield(piece) {
					return
				}
			}
		}
	}
}

// chunkAround returns the extent, along an axis, of the innermost chunk that holds an index.
func (v *view) chunkAround(axis, index int) (start, length int) {
	if v.chunks != nil && v.chunks[axis] > 0 {
		return index - index%v.chunks[axis], v.chunks[axis]
	}
	return v.grid.Extent(axis, v.grid.Locate(axis, index))
}

// bandBytes returns the size of the shortest stretch of the result that takes all that
// it needs from the chunks that it touches.
func (v *view) bandBytes(p picks) int {
	for i, pick := range p {
		_, length := v.chunkAround(pick.Axis, pick.Index(0))
		together := min(pick.Len, shapes.CeilDiv(length, max(pick.Step, -pick.Step)))
		if pick.List != nil {
			together = pick.Len
		}
		if together > 1 {
			return shapes.Mul(shapes.Mul(together, p[i+1:].count()), expectedWidth(v.typ))
		}
	}
	return 0
}

// alignedEnd moves the end of a stretch back to a chunk boundary, if there is one in it.
func (v *view) alignedEnd(p Pick, from, to int) int {
	if to == p.Len || p.List != nil {
		return to
	}
	next := p.Index(to)
	start, length := v.chunkAround(p.Axis, next)
	shared := (next - start) / p.Step
	if p.Step < 0 {
		shared = (length - 1 - (next - start)) / -p.Step
	}
	if to-shared > from {
		return to - shared
	}
	return to
}
