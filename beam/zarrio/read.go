package zarrio

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/chunkgrid"
	"github.com/gozarr/gozarr/metadata"
)

func init() { beam.RegisterDoFn(&readFn{}) }

// A ReadOption changes how [Read] opens an array, or cuts it up.
type ReadOption func(*readOptions)

type readOptions struct {
	blockShape  []int
	allowedRefs map[string]string
}

// WithAllowedRefs is [blobstore.WithAllowedRefs] for the launcher and the workers. See [Source].
func WithAllowedRefs(prefix, url string) ReadOption {
	return func(o *readOptions) { o.allowedRefs[prefix] = url }
}

// WithBlockShape reads blocks of some shape in place of chunks. A multiple of the chunk shape
// decodes no chunk twice.
func WithBlockShape(shape ...int) ReadOption { return func(o *readOptions) { o.blockShape = shape } }

// Read returns a PCollection<Block> that covers the array at a URL once, and the array's
// metadata, which every worker goes by. A block is a chunk, or an inner chunk if the array is
// sharded, cut off at the array's edge. Missing chunks give blocks of the fill value.
//
// The launcher reads only the metadata, and a runner can split and rebalance the work at any block.
func Read(ctx context.Context, s beam.Scope, url string, opts ...ReadOption) (beam.PCollection, *metadata.Array, error) {
	o := readOptions{allowedRefs: map[string]string{}}
	for _, opt := range opts {
		opt(&o)
	}
	st, from, err := Source{url, o.allowedRefs}.open(ctx)
	if err != nil {
		return beam.PCollection{}, nil, err
	}
	defer st.Close()
	a, err := array.Open(ctx, st, "")
	if err != nil {
		return beam.PCollection{}, nil, err
	}
	from.pin(st)
	fn := &readFn{Transform: rand.Text(), Source: from, BlockShape: o.blockShape}
	blocks, err := fn.prepare(a)
	if err != nil {
		return beam.PCollection{}, nil, err
	}
	s = s.Scope("zarrio.Read")
	return beam.ParDo(s, fn, beam.Create(s, int64(blocks))), a.Metadata(), nil
}

type readFn struct {
	numbered
	Transform  string
	Source     Source
	Documents  map[string]string // the array's metadata, by the name of each document
	BlockShape []int
}

// prepare checks that the array can be read, and returns the number of blocks.
func (f *readFn) prepare(a *array.Array) (int, error) {
	if err := a.Supported(); err != nil {
		return 0, err
	}
	if _, err := spellType(a.Type()); err != nil {
		return 0, err
	}
	grid, err := f.grid(a)
	if err != nil {
		return 0, err
	}
	blocks := elementCount(grid.Counts())
	if blocks > maxNumbers {
		return 0, fmt.Errorf("%w: %v blocks are past the limit of %d; make them larger with WithBlockShape", gozarr.ErrTooLarge, grid.Counts(), maxNumbers)
	}
	documents, err := metadata.Node{Array: a.Metadata()}.Documents()
	f.Documents = map[string]string{}
	for _, document := range documents {
		f.Documents[document.Name] = string(document.Data)
	}
	return blocks, err
}

// metadata returns the array's metadata as the launcher saw it.
func (f *readFn) metadata() (*metadata.Array, error) {
	if zarray, isV2 := f.Documents[".zarray"]; isV2 {
		return metadata.ParseV2Array([]byte(zarray), []byte(f.Documents[".zattrs"]))
	}
	n, err := metadata.ParseV3([]byte(f.Documents["zarr.json"]))
	return n.Array, err
}

func (f *readFn) grid(a *array.Array) (*chunkgrid.Grid, error) {
	switch {
	case f.BlockShape != nil:
		return chunkgrid.Regular(a.Shape(), f.BlockShape)
	case a.Chunks() != nil:
		return chunkgrid.Regular(a.Shape(), a.Chunks())
	}
	return a.Grid(), nil
}

type source struct {
	array  *array.Array
	blocks cells
}

var sources perProcess[source]

func (f *readFn) open(ctx context.Context, stores []*blobstore.Store) (s source, err error) {
	// On a worker that cannot see the array, every chunk would read as the fill value.
	if _, err := array.Open(ctx, stores[0], ""); err != nil {
		return s, err
	}
	m, err := f.metadata()
	if err != nil {
		return s, err
	}
	if s.array, err = array.FromMetadata(stores[0], "", m); err != nil {
		return s, err
	}
	grid, err := f.grid(s.array)
	if err != nil {
		return s, err
	}
	s.blocks = newCells(grid, m.Shape())
	return s, nil
}

func (f *readFn) ProcessElement(ctx context.Context, tracker *sdf.LockRTracker, _ int64, emit func(Block)) error {
	return claimEach(tracker, func(n int) error {
		var b Block
		err := sources.use(ctx, f.Transform, []Source{f.Source}, f.open, func(s source) (err error) {
			b.region = s.blocks.region(n)
			b.values, err = s.array.ReadBuffer(ctx, b.region.Selectors()...)
			return err
		})
		if err == nil {
			emit(b)
		}
		return err
	})
}
