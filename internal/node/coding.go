package node

import (
	"strings"

	"github.com/gozarr/gozarr/metadata"
)

// ChunksAreGzip reports whether each stored chunk of an array is one gzip stream, by its last codec.
func ChunksAreGzip(m *metadata.Array) bool {
	codecs := m.Codecs()
	return len(codecs) > 0 && strings.Contains(codecs[len(codecs)-1].Name, "gzip")
}
