package array

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"unique"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/chunkio/stored"
	"github.com/gozarr/gozarr/internal/lru"
	"github.com/gozarr/gozarr/internal/node"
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
	pipelines pipelineCache

	objectShape []int // nil on a rectilinear grid
	chunks      []int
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
	v.encoding = &encoding{signature: signature, typ: m.Type(), fill: m.Fill(), objectShape: m.Grid().Chunks}
	keys, err := node.NewChunkKeys(path, m)
	if err != nil {
		return nil, err
	}
	v.objects, v.pipelines.byShape = stored.New(st, keys), lru.New[string, *boundPipeline](maxPipelines, nil)
	if v.objectShape == nil && m.Grid().Edges == nil {
		v.objectShape = []int{}
	}
	v.unencodable = codec.CheckEncodable(m.Codecs(), m.Format())
	v.chunks, v.sharded = innermostChunks(v.objectShape, m.Codecs(), len(v.shape))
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

// innermostChunks follows sharding down, in the array's own axis order. It reads the
// documents and binds nothing, so that it can describe an array with an unknown codec.
func innermostChunks(shape []int, codecs []metadata.Codec, rank int) (chunks []int, sharded bool) {
	axes := make([]int, rank) // of the array, in the order that the next codec sees them
	for i := range axes {
		axes[i] = i
	}
	for len(codecs) > 0 {
		c := codecs[0]
		codecs = codecs[1:]
		switch c.Name {
		case "transpose":
			axes = transposedAxes(axes, c.Config)
		case metadata.ShardingName:
			config, _ := metadata.ParseSharding(c.Config) // Binding reports what is wrong with it.
			if len(config.ChunkShape) != rank {
				continue
			}
			shape, sharded, codecs = make([]int, rank), true, config.Codecs
			for i, axis := range axes {
				shape[axis] = config.ChunkShape[i]
			}
		}
	}
	return shape, sharded
}

// transposedAxes applies a transpose codec's order to axes, and may change them in place.
// It ignores a malformed order, which binding reports.
func transposedAxes(axes []int, config json.RawMessage) []int {
	var letter struct{ Order string }
	if json.Unmarshal(config, &letter) == nil && letter.Order == "F" {
		slices.Reverse(axes)
	}
	var list struct{ Order []int }
	if json.Unmarshal(config, &list) != nil || !slices.Equal(slices.Sorted(slices.Values(list.Order)), slices.Sorted(slices.Values(axes))) {
		return axes
	}
	for i, axis := range list.Order {
		list.Order[i] = axes[axis]
	}
	return list.Order
}

// extents returns the shape of a stored object.
func (v *view) extents(coords []int) []int {
	shape := make([]int, len(coords))
	for axis, coord := range coords {
		_, shape[axis] = v.grid.Extent(axis, coord)
	}
	return shape
}
