package rechunk

import (
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

const (
	// maxWholeCoordinate is the size up to which a coordinate is one chunk. It holds two
	// centuries of hourly times.
	maxWholeCoordinate = 16 << 20
	// labelBytes is a guess at the size of an element of variable length, such as a station's name.
	labelBytes = 64
)

// guessItemBytes returns the size of an array's elements without reading any.
func guessItemBytes(m *metadata.Array) int {
	if m.Type().Variable() {
		return labelBytes
	}
	return max(1, m.Type().Size())
}

// byNode returns the spec that each node is copied by. Lengths that were meant for data do not
// cut up its coordinates: readers fetch those whole, at a request for each chunk.
func (s Spec) byNode(nodes []*plannedNode) []Spec {
	coordinates := findCoordinates(nodes)
	dataRanks, dataNames := map[int]bool{}, map[string]bool{}
	for _, n := range nodes {
		if m := n.source.Array; m != nil && !coordinates[n.Path] {
			dataRanks[len(m.Shape())] = true
			for _, name := range m.DimensionNames() {
				dataNames[name] = true
			}
		}
	}
	// Lengths that reach no data can only be meant for the coordinate, and are obeyed.
	sharedWithData := func(l Lengths, m *metadata.Array) bool {
		names := m.DimensionNames()
		return len(l.ByPosition) == len(names) && dataRanks[len(names)] ||
			slices.ContainsFunc(names, func(name string) bool { return l.ByName[name] != 0 && dataNames[name] })
	}
	specs := slices.Repeat([]Spec{s}, len(nodes))
	for i, n := range nodes {
		if m := n.source.Array; coordinates[n.Path] && (sharedWithData(s.Chunks, m) || sharedWithData(s.Shards, m)) {
			specs[i] = s.forCoordinate(m, isDimensionCoordinate(n))
		}
	}
	return specs
}

// forCoordinate makes a small coordinate one chunk. A large one is cut like the data, unless it
// indexes a dimension and so is still read whole: then the chunks are the largest multiple of the data's.
func (s Spec) forCoordinate(m *metadata.Array, indexes bool) Spec {
	limit := maxWholeCoordinate
	if s.MaxMemory > 0 {
		limit = min(limit, s.MaxMemory/8) // so that no budget is refused for a length that nobody gave
	}
	chunks := m.Shape()
	asked, _ := s.Chunks.apply(m, innermostChunks(m), nil)
	switch count, most := shapes.Count(chunks), limit/guessItemBytes(m); {
	case count == 0, count > most && (!indexes || asked[0] > most):
		return s
	case count > most:
		chunks[0] = most - most%asked[0]
	default:
		for axis, name := range m.DimensionNames() {
			chunks[axis] = max(chunks[axis], s.Chunks.ByName[name]) // A longer chunk is room to append.
		}
	}
	s.Chunks, s.Shards, s.NoShards = Lengths{ByPosition: chunks}, Lengths{}, true
	return s
}

func isDimensionCoordinate(n *plannedNode) bool {
	return n.Path != "" && slices.Equal(n.source.Array.DimensionNames(), []string{path.Base(n.Path)})
}

// findCoordinates returns the paths of the arrays that the CF conventions count as coordinates:
// those named after their only dimension, and those that a node names as its coordinates or bounds.
func findCoordinates(nodes []*plannedNode) map[string]bool {
	candidates, found := map[string]bool{}, map[string]bool{}
	for _, n := range nodes {
		if m := n.source.Array; m != nil && !n.Dataset && len(m.DimensionNames()) > 0 {
			candidates[n.Path], found[n.Path] = true, isDimensionCoordinate(n)
		}
	}
	for _, n := range nodes {
		// A name is looked for in the node's own group, and then in those above.
		groups := node.Ancestors(n.Path)
		if n.source.Group != nil {
			groups = append(groups, n.Path)
		}
		for _, attribute := range []string{"coordinates", "bounds", "climatology"} {
			for _, name := range wordsOf(n.source.Attributes(), attribute) {
				for _, group := range slices.Backward(groups) {
					if strings.HasPrefix(name, "/") {
						group = ""
					}
					if target := path.Join("/", group, name)[1:]; candidates[target] {
						found[target] = true
						break
					}
				}
			}
		}
	}
	return found
}
