package array

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unique"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio/stored"
	"github.com/gozarr/gozarr/internal/lru"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A view is one snapshot of the metadata, in the form that reads and writes use.
type view struct {
	meta  *metadata.Array
	shape []int
	grid  *chunkgrid.Grid
	*encoding
}

// An encoding is the part of a view that a new shape or new attributes leave alone.
type encoding struct {
	signature unique.Handle[signature]
	typ       dtype.Type
	fill      dtype.Value
	objects   *stored.Objects

	pipelines *lru.Cache[int, string, *codec.Pipeline] // by the limit on chunks, and by shape

	chunks      []int // the innermost; nil if they vary
	sharded     bool
	unencodable error // set if a codec can only decode
}

func newView(st *blobstore.Store, path string, m *metadata.Array, previous *view) (*view, error) {
	v := &view{meta: m, shape: m.Shape()}
	var err error
	if v.grid, err = chunkgrid.New(v.shape, m.Grid()); err != nil {
		return nil, err
	}
	signature := unique.Make(signatureOf(m))
	if previous != nil && previous.signature == signature {
		v.encoding = previous.encoding
		return v, nil
	}
	v.encoding = &encoding{signature: signature, typ: m.Type(), fill: m.Fill()}
	keys, err := node.NewChunkKeys(path, m)
	if err != nil {
		return nil, err
	}
	v.objects, v.pipelines = stored.New(st, keys, node.GzipLayers(m)), lru.New[int, string, *codec.Pipeline](maxPipelines, nil)
	v.unencodable = codec.CheckEncodable(m.Codecs(), m.Format())
	v.chunks, v.sharded = innermostChunks(m.Grid().Chunks, m.Codecs(), len(v.shape))
	if len(v.shape) == 0 {
		v.chunks = []int{}
	}
	return v, nil
}

// A signature is equal for encodings that read the same bytes as the same values.
type signature struct {
	typ  dtype.Type
	fill dtype.Value
	rest string
}

func signatureOf(m *metadata.Array) signature {
	var b bytes.Buffer
	fmt.Fprint(&b, m.Format(), m.ByteOrder(), m.Grid().Chunks, m.KeyEncoding(), m.SeparatorDeclared(), len(m.Shape()))
	for _, c := range m.Codecs() {
		b.WriteString(c.Name)
		if json.Compact(&b, c.Config) != nil {
			b.Write(c.Config)
		}
	}
	return signature{m.Type(), m.Fill(), b.String()}
}

// innermostChunks follows sharding down, in the array's own axis order. It binds nothing, so
// that it can describe an array with an unknown codec, and leaves it to binding to report a bad one.
func innermostChunks(shape []int, codecs []metadata.Codec, rank int) (chunks []int, sharded bool) {
	for i, c := range codecs {
		switch c.Name {
		case "transpose":
			if order, _, err := shapes.ParseOrder(c.Config, rank); err == nil {
				if chunks, sharded := innermostChunks(nil, codecs[i+1:], rank); sharded {
					return shapes.Unpermute(chunks, order), true
				}
				return shape, false
			}
		case metadata.ShardingName:
			if config, _ := metadata.ParseSharding(c.Config); len(config.ChunkShape) == rank {
				chunks, _ := innermostChunks(config.ChunkShape, config.Codecs, rank)
				return chunks, true
			}
		}
	}
	return shape, false
}
