package node

import (
	"strings"

	"github.com/gozarr/gozarr/metadata"
)

// GzipLayers returns how many of an array's last codecs are gzip, each of which makes a layer of a stored chunk.
func GzipLayers(m *metadata.Array) (layers int) {
	codecs := m.Codecs()
	for layers < len(codecs) && strings.Contains(codecs[len(codecs)-1-layers].Name, "gzip") {
		layers++
	}
	return layers
}
