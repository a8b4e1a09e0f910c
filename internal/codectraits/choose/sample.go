package choose

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/shapes"
)

const (
	// The sample is an eighth of the array, within these bounds, so that trying the candidates
	// takes less time than writing does. Its last window may take it past them.
	sampleFraction = 8
	minSampleBytes = 256 << 10
	maxSampleBytes = 6 << 20
	// wantedWindows is how many places the sample comes from, if the chunks are small enough.
	wantedWindows = 12

	// A search reads at most maxWindows. It ends sooner when those with values, or those
	// without, have cost maxSearchCost, but not before it has seen minWindows of that kind.
	maxWindows    = 64
	minWindows    = 3
	maxSearchCost = 128 << 20
)

// A sampler collects chunks, or pieces of them, as they would reach a compressor.
type sampler struct {
	tiling
	wanted  int     // bytes
	visited [][]int // the starts of the windows

	chunks [][]byte
	bytes  int
	useful tally // of the windows with values
}

// A tally counts windows and what reading them has cost.
type tally struct{ windows, cost int }

func (t *tally) add(cost int) { t.windows, t.cost = t.windows+1, shapes.Add(t.cost, cost) }
func (t *tally) spent() bool  { return t.windows >= minWindows && t.cost >= maxSearchCost }

// takeSample looks all over the array, and if that finds little, where the source has stored
// something. Pieces of nothing but the fill value are left out, as such chunks are in a store.
func takeSample(ctx context.Context, target Target, source Source) ([][]byte, error) {
	if shapes.Count(target.Shape) == 0 {
		return nil, nil
	}
	wanted := min(max(target.bytes(target.Shape)/sampleFraction, minSampleBytes), maxSampleBytes)
	s := sampler{tiling: newTiling(target, source, wanted/wantedWindows), wanted: wanted}
	whole := boxes.Box{Start: make([]int, len(target.Shape)), Shape: target.Shape}
	blank, err := s.search(ctx, []boxes.Box{whole})
	if err != nil || s.complete() || blank.windows <= s.useful.windows || source.Stored == nil {
		return s.chunks, err
	}
	stored, err := source.Stored(ctx)
	if err == nil && len(stored) > 0 {
		slices.SortFunc(stored, func(a, b boxes.Box) int { return slices.Compare(a.Start, b.Start) })
		_, err = s.search(ctx, stored)
	}
	return s.chunks, err
}

func (s *sampler) complete() bool {
	return s.bytes >= s.wanted && s.useful.windows >= minWindows || s.useful.spent()
}

// search reads windows all over some boxes, and tallies the ones that held only the fill value.
func (s *sampler) search(ctx context.Context, within []boxes.Box) (blank tally, _ error) {
	// Points fall in windows that were read before, so it takes more of them to find all of a few.
	const points = 4 * maxWindows
	last := len(s.visited) + maxWindows
	for n := 0; n < points && len(s.visited) < last && !s.complete() && !blank.spent(); n++ {
		window := s.windowAt(spread(within, n))
		if slices.ContainsFunc(s.visited, func(start []int) bool { return slices.Equal(start, window.Start) }) {
			continue
		}
		s.visited = append(s.visited, window.Start)
		values, err := s.source.Read(ctx, window)
		if err != nil {
			return blank, err
		}
		if values.IsAll(s.target.Fill) {
			blank.add(s.cost(window))
			continue
		}
		s.useful.add(s.cost(window))
		s.addPieces(values, window.Shape)
	}
	return blank, nil
}

// addPieces cuts up the values of a window, which has some shape.
func (s *sampler) addPieces(values dtype.Buffer, shape []int) {
	grid := boxes.Box{Start: make([]int, len(shape)), Shape: make([]int, len(shape))}
	for axis, length := range shape {
		grid.Shape[axis] = shapes.CeilDiv(length, s.piece[axis])
	}
	pieces, room := 0, maxPieceBytes
	for coords := range grid.Points() {
		box := boxes.At(coords)
		for axis, length := range s.piece {
			box.Start[axis] *= length
			box.Shape[axis] = min(length, shape[axis]-box.Start[axis])
		}
		piece := extract(values, shape, box)
		if piece.IsAll(s.target.Fill) {
			continue
		}
		data := serialize(piece, room)
		if last := len(s.chunks) - 1; pieces%s.piecesPerChunk > 0 {
			s.chunks[last] = append(s.chunks[last], data...)
		} else {
			s.chunks = append(s.chunks, data)
		}
		pieces++
		s.bytes += len(data)
		if room -= len(data); room <= 0 {
			return
		}
	}
}

// serialize returns elements as a serializer stores them, cut off after about so many bytes.
func serialize(values dtype.Buffer, most int) []byte {
	if !values.Type.Variable() {
		if len(values.Bytes) > maxPieceBytes { // One element is so large.
			return slices.Clone(values.Bytes[:maxPieceBytes])
		}
		return values.Bytes
	}
	var data []byte
	for _, item := range values.Items {
		if len(data) >= most {
			break
		}
		data = binary.LittleEndian.AppendUint32(data, uint32(len(item)))
		data = append(data, item[:min(len(item), most)]...)
	}
	return data
}
