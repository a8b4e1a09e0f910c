package icechunk

import (
	"math"
	"slices"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

const (
	// defaultManifestRefs makes a manifest about 200 KiB as stored. That is rewritten in a few
	// milliseconds, and a snapshot lists those of a hundred million chunks in under 1 MiB.
	defaultManifestRefs = 8192
	// maxManifestRefs holds where the configuration says how to split.
	maxManifestRefs = 1 << 20
	// maxInlineBytes limits the inline chunks of one manifest.
	maxInlineBytes = 8 << 20
)

// A splitting says how an array's chunks are divided among manifests.
type splitting struct {
	sizes []uint32 // from the configuration: no manifest crosses a multiple of its axis's size, unless that is 0
	most  int      // references in one manifest
}

func newSplitting(sizes []uint32) splitting {
	// The greatest size is how Icechunk spells "no split".
	if slices.ContainsFunc(sizes, func(size uint32) bool { return size != 0 && size != math.MaxUint32 }) {
		return splitting{sizes, maxManifestRefs}
	}
	return splitting{sizes, defaultManifestRefs}
}

// together reports whether the configuration lets one manifest hold a box and a chunk.
func (s splitting) together(b box, index []uint32) bool {
	for d, size := range s.sizes {
		if size != 0 && (b[d].From/size != index[d]/size || (b[d].To-1)/size != index[d]/size) {
			return false
		}
	}
	return true
}

// cut divides sorted entries into parts whose bounding boxes meet neither each other nor any
// obstacle. No entry lies in an obstacle. It goes by the chunks that there are and not by the grid,
// so a sparse array has few manifests, and one that grows keeps those that it has.
func (s splitting) cut(entries []entry, obstacles []box, emit func([]entry, box)) {
	if len(entries) == 0 {
		return
	}
	bounds, inline := boundsOf(entries)
	obstacles = slices.DeleteFunc(slices.Clone(obstacles), func(b box) bool { return !b.meets(bounds) })
	axis, at := s.configuredCut(bounds)
	switch {
	case axis >= 0:
	case len(obstacles) > 0:
		axis, at = cutAround(bounds, obstacles[len(obstacles)/2])
	case len(entries) > s.most || inline > maxInlineBytes && len(entries) > 1:
		// The entries are sorted along the first axis on which they differ.
		axis = slices.IndexFunc(bounds, func(e format.Extent) bool { return e.To-e.From > 1 })
		parts := max(2, (len(entries)+s.most-1)/s.most)
		at = max(entries[len(entries)/parts*(parts/2)].index()[axis], bounds[axis].From+1)
	default:
		emit(entries, bounds)
		return
	}
	low := partition(entries, axis, at)
	s.cut(entries[:low], obstacles, emit)
	s.cut(entries[low:], obstacles, emit)
}

// configuredCut returns the middle one of the configuration's edges inside a box, or an axis of -1.
func (s splitting) configuredCut(b box) (axis int, at uint32) {
	for d, size := range s.sizes {
		if size == 0 {
			continue
		}
		if first, last := b[d].From/size, (b[d].To-1)/size; first < last {
			return d, (last - (last-first)/2) * size
		}
	}
	return -1, 0
}

// cutAround returns a side of an obstacle that lies inside a box, which the obstacle meets but does
// not contain.
func cutAround(b, obstacle box) (axis int, at uint32) {
	axis = 0
	for obstacle[axis].From <= b[axis].From && obstacle[axis].To >= b[axis].To {
		axis++
	}
	if obstacle[axis].From > b[axis].From {
		return axis, obstacle[axis].From
	}
	return axis, obstacle[axis].To
}

func boundsOf(entries []entry) (bounds box, inline int64) {
	bounds = make(box, len(entries[0].index()))
	for d := range bounds {
		bounds[d].From = math.MaxUint32
	}
	for _, e := range entries {
		inline += int64(e.inline)
		for d, i := range e.index() {
			bounds[d] = format.Extent{From: min(bounds[d].From, i), To: max(bounds[d].To, i+1)}
		}
	}
	return bounds, inline
}

// partition moves the entries before a coordinate to the front, and counts them. Both parts stay sorted.
func partition(entries []entry, axis int, at uint32) (low int) {
	isLow := func(e entry) bool { return e.index()[axis] < at }
	low = slices.IndexFunc(entries, func(e entry) bool { return !isLow(e) })
	if !slices.ContainsFunc(entries[low:], isLow) {
		return low
	}
	var high []entry
	for _, e := range entries[low:] {
		if isLow(e) {
			entries[low] = e
			low++
		} else {
			high = append(high, e)
		}
	}
	copy(entries[low:], high)
	return low
}

// clip returns the part of a box that lies within a grid.
func (b box) clip(counts []uint32) box {
	clipped := slices.Clone(b)
	for d, count := range counts {
		clipped[d].To = min(clipped[d].To, count)
	}
	return clipped
}
