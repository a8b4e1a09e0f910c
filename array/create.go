package array

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A Spec describes a new array. Only Shape and Type are needed.
type Spec struct {
	Shape []int
	Type  dtype.Type

	// Chunks is the shape that is compressed as one, and is kept exactly, even past
	// Shape. If nil, chunks of about 1 MiB are chosen.
	Chunks []int
	// Shards is the shape of a stored object that holds several chunks, a multiple of
	// Chunks. If both are nil, a v3 array of 256 MiB or more gets shards of about 64 MiB.
	Shards []int
	// Edges makes the grid rectilinear: for each axis, the lengths of the chunks, or of
	// the shards if Chunks is set too.
	Edges [][]metadata.Run

	// Format is the Zarr version, 2 or 3. Zero means 3.
	Format int
	// Fill is the value of elements that were never written. The default is zero, which
	// v2 records as null, since xarray takes a v2 fill value for a mask.
	Fill dtype.Value

	// Compression is a name with optional settings after a colon:
	//
	//	zstd[:LEVEL]                      the default, at level 3
	//	gzip[:LEVEL]                      level 5
	//	blosc[:COMPRESSOR,LEVEL,SHUFFLE]  lz4, 5 and shuffle (or noshuffle, bitshuffle)
	//	crc32c                            a checksum alone
	//	none                              bare elements, which can be read by range
	//
	// Chunks carry a checksum: gzip's own, zstd's own in v2, and otherwise crc32c. Only
	// "none", and blosc in v2, have none. The setting nocrc32c, as in "zstd:3,nocrc32c", is for
	// readers that lack crc32c, such as GDAL: zstd then has its own checksum, and blosc none.
	//
	// A codec that is registered with a
	// [codec.Traits.Shorthand] can be named here too. [ChooseCompression] picks one that
	// suits the values.
	Compression string
	// NoChecksum leaves out the crc32c after zstd or blosc in v3.
	NoChecksum bool
	// Codecs is the whole chain for a chunk, in v3 form, in place of Compression. In v2
	// it is translated. Sharding is added around it if Shards is set.
	Codecs []metadata.Codec

	KeyEncoding metadata.KeyEncoding
	Attributes  metadata.Attributes
	// DimensionNames has a name, or "", for each axis. In v2 they are stored as xarray does.
	DimensionNames []string
}

// Create makes a new array, and any missing parent groups. If a node is already there,
// the error wraps [gozarr.ErrExists], unless [WithOverwrite] is given. Of two racing
// creators, one wins.
func Create(ctx context.Context, st *blobstore.Store, path string, spec Spec, opts ...Option) (*Array, error) {
	m, err := spec.Metadata()
	if err != nil {
		return nil, fmt.Errorf("create array %q in %s: %w", path, st.URL(), err)
	}
	return CreateFromMetadata(ctx, st, path, m, opts...)
}

// CreateFromMetadata is like [Create], for metadata that is already made, such as
// another array's. Like Create, it refuses a codec that can only decode.
func CreateFromMetadata(ctx context.Context, st *blobstore.Store, path string, m *metadata.Array, opts ...Option) (*Array, error) {
	a, err := FromMetadata(st, path, m, opts...)
	if err != nil {
		return nil, err
	}
	if _, err = a.view().firstPipeline(a.opts.maxChunkBytes); err == nil {
		err = cmp.Or(a.view().unencodable, a.checkWritable())
	}
	if err == nil {
		err = node.Create(ctx, st, a.path, metadata.Node{Array: m}, a.opts.overwrite)
	}
	if err != nil {
		return nil, a.wrap("create", err)
	}
	a.opts.cache.dropArray(a)
	a.loaded.Store(true)
	return a, nil
}

// Metadata applies the defaults and checks the result, without any I/O.
func (s Spec) Metadata() (*metadata.Array, error) {
	if s.Format == 0 {
		s.Format = 3
	}
	if err := s.check(); err != nil {
		return nil, err
	}
	s.chooseLayout()
	codecs, err := s.codecs()
	if err != nil {
		return nil, err
	}
	grid := metadata.Grid{Chunks: s.Chunks}
	if s.Edges != nil || s.Shards != nil {
		grid = metadata.Grid{Chunks: s.Shards, Edges: s.Edges}
	}
	m, err := metadata.NewArray(metadata.ArraySpec{
		Format: s.Format, Shape: s.Shape, Type: s.Type, Grid: grid, KeyEncoding: s.KeyEncoding,
		Fill: s.Fill, Codecs: codecs, Attributes: s.Attributes, DimensionNames: s.DimensionNames,
	})
	if err != nil {
		return nil, err
	}
	if err := validateCodecs(m); err != nil {
		return nil, err
	}
	return m, nil
}

func (s Spec) check() error {
	problem := ""
	misfit := func(shape []int) bool {
		return shape != nil && !slices.EqualFunc(shape, s.Shape, func(length, _ int) bool { return length > 0 })
	}
	switch {
	case !s.Type.Known():
		problem = "Type must be a known data type"
	case slices.ContainsFunc(s.Shape, func(length int) bool { return length < 0 }):
		problem = fmt.Sprintf("shape %v has a negative length", s.Shape)
	case misfit(s.Chunks):
		problem = fmt.Sprintf("chunks %v need a positive length for each axis of shape %v", s.Chunks, s.Shape)
	case misfit(s.Shards):
		problem = fmt.Sprintf("shards %v need a positive length for each axis of shape %v", s.Shards, s.Shape)
	case s.Shards != nil && s.Edges != nil:
		problem = "give Shards or Edges, not both"
	case s.Codecs != nil && s.Compression != "":
		problem = "give Codecs or Compression, not both"
	case s.Shards != nil && s.Format == 2:
		return fmt.Errorf("%w: Zarr v2 has no shards", gozarr.ErrUnsupported)
	case s.Shards != nil && s.Chunks != nil && !slices.EqualFunc(s.Shards, s.Chunks, func(shard, chunk int) bool { return shard%chunk == 0 }):
		problem = fmt.Sprintf("shards %v are not a multiple of chunks %v", s.Shards, s.Chunks)
	default:
		for axis, runs := range s.Edges {
			for _, run := range runs {
				if axis < len(s.Chunks) && run.Length%s.Chunks[axis] != 0 {
					return fmt.Errorf("%w: a shard length of %d on axis %d is not a multiple of chunks %v", gozarr.ErrInvalid, run.Length, axis, s.Chunks)
				}
			}
		}
		return nil
	}
	return fmt.Errorf("%w: %s", gozarr.ErrInvalid, problem)
}

// validateCodecs binds the codecs and holds them to the rules for writing. The limit on
// a chunk is left to the handle, whose options may raise it.
func validateCodecs(m *metadata.Array) error {
	v, err := newView(nil, "", m, nil)
	if err != nil {
		return err
	}
	l, err := v.firstPipeline(shapes.MaxAllocation)
	if err != nil {
		return err
	}
	return cmp.Or(v.unencodable, l.Validate())
}
