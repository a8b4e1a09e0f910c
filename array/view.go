package array

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/sysmem"
	"github.com/gozarr/gozarr/keyencoding"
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
	signature signature
	typ       dtype.Type
	fill      dtype.Value
	prefix    string // of every key
	keys      keyencoding.Encoding
	nested    *nestedKeys // nil unless the separator is in doubt

	objectShape []int // nil on a rectilinear grid
	chunks      []int
	sharded     bool

	usual   atomic.Pointer[layout] // the last one asked for
	layouts sync.Map               // limit and shape, as text, to *layout
	indexes indexCache
}

// A layout is a pipeline with the facts about it that each chunk needs.
type layout struct {
	*codec.Pipeline
	limit     int
	shape     []int
	strides   []int   // of a decoded chunk; those of the stored block, if it is flat
	size      int     // of a decoded chunk, in bytes
	maxStored int     // of an object, or a part of one, that is held in memory
	inner     *layout // if it is a shard
}

func newView(path string, m *metadata.Array, previous *view) (*view, error) {
	v := &view{meta: m, shape: m.Shape()}
	var err error
	if v.grid, err = chunkgrid.New(v.shape, m.Grid()); err != nil {
		return nil, err
	}
	signature := signatureOf(m)
	if previous != nil && previous.signature == signature {
		v.encoding = previous.encoding
		return v, nil
	}
	v.encoding = &encoding{signature: signature, typ: m.Type(), fill: m.Fill(), objectShape: m.Grid().Chunks}
	if path != "" {
		v.prefix = path + "/"
	}
	if v.keys, err = keyencoding.New(m.KeyEncoding()); err != nil {
		return nil, err
	}
	if m.Format() == 2 && !m.SeparatorDeclared() && len(v.shape) > 1 {
		v.nested = new(nestedKeys)
	}
	if v.objectShape == nil && m.Grid().Edges == nil {
		v.objectShape = []int{}
	}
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
		var config struct {
			Order  json.RawMessage `json:"order"`
			Chunks []int           `json:"chunk_shape"`
			Codecs json.RawMessage `json:"codecs"`
		}
		c := codecs[0]
		codecs = codecs[1:]
		if c.Name != "transpose" && c.Name != "sharding_indexed" || json.Unmarshal(c.Config, &config) != nil {
			continue
		}
		var order []int
		switch {
		case string(config.Order) == `"F"`:
			slices.Reverse(axes)
		case json.Unmarshal(config.Order, &order) == nil && slices.Equal(slices.Sorted(slices.Values(order)), slices.Sorted(slices.Values(axes))):
			for i, axis := range order {
				order[i] = axes[axis]
			}
			axes = order
		case c.Name == "sharding_indexed" && len(config.Chunks) == rank:
			shape, sharded = make([]int, rank), true
			for i, axis := range axes {
				shape[axis] = config.Chunks[i]
			}
			codecs, _ = metadata.ParseCodecs(config.Codecs) // Binding reports a bad list.
		}
	}
	return shape, sharded
}

// layout returns the pipeline for stored objects of one shape.
func (v *view) layout(shape []int, limit int) (*layout, error) {
	if l := v.usual.Load(); l != nil && l.limit == limit && slices.Equal(l.shape, shape) {
		return l, nil
	}
	key := strconv.Itoa(limit)
	for _, length := range shape {
		key += "," + strconv.Itoa(length)
	}
	known, ok := v.layouts.Load(key)
	if !ok {
		p, err := codec.NewPipeline(v.meta.Codecs(), codec.Spec{
			Shape: slices.Clone(shape), Type: v.typ, Fill: v.fill, Order: v.meta.ByteOrder(),
			MaxBytes: limit, Format: v.meta.Format(),
		})
		if err != nil {
			return nil, err
		}
		known, _ = v.layouts.LoadOrStore(key, newLayout(p, limit))
	}
	v.usual.Store(known.(*layout))
	return known.(*layout), nil
}

// firstLayout returns the layout of the object at the origin, which exists or not.
func (v *view) firstLayout(limit int) (*layout, error) {
	shape := v.objectShape
	if shape == nil || slices.Contains(shape, 0) {
		shape = v.extents(make([]int, len(v.shape)))
	}
	return v.layout(shape, limit)
}

// extents returns the shape of a stored object.
func (v *view) extents(coords []int) []int {
	shape := make([]int, len(coords))
	for axis, coord := range coords {
		_, shape[axis] = v.grid.Extent(axis, coord)
	}
	return shape
}

func newLayout(p *codec.Pipeline, limit int) *layout {
	in := p.Decoded()
	l := &layout{
		Pipeline: p, limit: limit, shape: in.Shape, strides: shapes.Strides(in.Shape),
		size: shapes.Mul(shapes.Count(in.Shape), shapes.Width(in.Type)), maxStored: p.Encoded().MaxBytes,
	}
	if l.maxStored > in.MaxBytes { // The chunk limit does not bound a shard.
		l.maxStored = min(l.maxStored, max(in.MaxBytes, sysmem.Limit()))
	}
	if flat := p.Flat(); flat != nil {
		l.strides = flat.Strides()
	}
	if shard := p.Shard(); shard != nil {
		l.inner = newLayout(shard.Inner(), limit)
	}
	return l
}

// checkHeld refuses to hold n bytes of a shard in memory, if they cannot fit.
func (l *layout) checkHeld(n int) error {
	if n > max(l.maxStored, remoteRanges.Max) { // Merged ranges include unused space.
		return fmt.Errorf("%w: %d bytes of a shard are needed at once, and the limit is %d", gozarr.ErrTooLarge, n, l.maxStored)
	}
	return nil
}

// key returns a stored object's key in the store.
func (e *encoding) key(coords []int) string {
	var room [96]byte
	return string(e.keys.Append(append(room[:0], e.prefix...), coords))
}
