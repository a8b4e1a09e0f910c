package rechunk

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/metadata"
)

const (
	// An intermediate array is read once, so its codec is chosen for speed.
	intermediateCompression = "blosc:lz4,1,shuffle"
	maxIntermediateChunk    = 16 << 20
)

func isSharding(c metadata.Codec) bool { return c.Name == metadata.ShardingName }

func isCRC32C(c metadata.Codec) bool {
	return strings.TrimPrefix(c.Name, codectraits.NumcodecsPrefix) == "crc32c"
}

// innermostChunks returns the shape of the unit that is decoded by itself, or the longest
// edges if it varies.
func innermostChunks(m *metadata.Array) []int {
	if slices.ContainsFunc(m.Codecs(), isSharding) {
		if a, err := array.FromMetadata(blobstore.NewMemory(), "", m); err == nil && len(a.Chunks()) == len(m.Shape()) {
			return append([]int{}, a.Chunks()...)
		}
	}
	return largestObject(m.Grid())
}

// mayChangeValues reports whether an array has a codec that is not known to be lossless.
func mayChangeValues(m *metadata.Array) (bool, error) {
	chain, err := carriedOver(m, m.Format())
	return slices.ContainsFunc(chain, isLossy(m.Format())), err
}

func isLossy(format int) func(metadata.Codec) bool {
	return func(c metadata.Codec) bool {
		traits, _ := codectraits.Find(c.Name, format)
		return !traits.Lossless
	}
}

// checkWritable holds metadata to the rules for a new array.
func checkWritable(m *metadata.Array) error {
	spec := m.Spec()
	strict := array.Spec{
		Shape: spec.Shape, Type: spec.Type, Format: spec.Format, Fill: spec.Fill,
		Chunks: largestObject(spec.Grid), Codecs: m.Codecs(),
	}
	if _, err := strict.Metadata(); err != nil {
		return err
	}
	a, err := array.FromMetadata(blobstore.NewMemory(), "", m)
	if err == nil {
		err = errors.Unwrap(a.Supported()) // without the name of that store
	}
	return err
}

// compressing returns the chain that a new array with some compression has.
func compressing(m *metadata.Array, format int, compression string) ([]metadata.Codec, error) {
	one := []int{1}
	sample, err := array.Spec{Shape: one, Chunks: one, Type: m.Type(), Format: format, Compression: compression}.Metadata()
	if err != nil {
		return nil, err
	}
	return sample.Codecs(), nil
}

// carriedOver returns the chain of an array's innermost chunks, for some format.
func carriedOver(m *metadata.Array, format int) ([]metadata.Codec, error) {
	chain := m.Codecs()
	for i := slices.IndexFunc(chain, isSharding); i >= 0; i = slices.IndexFunc(chain, isSharding) {
		config, err := metadata.ParseSharding(chain[i].Config)
		if err != nil {
			return nil, err
		}
		chain = append(chain[:i], config.Codecs...)
	}
	return translate(m, chain, format)
}

// translate returns a chain for an array's elements in the terms of some format.
func translate(m *metadata.Array, chain []metadata.Codec, format int) ([]metadata.Codec, error) {
	if format == m.Format() {
		return chain, nil
	}
	if format == 2 {
		chain = slices.DeleteFunc(chain, isCRC32C) // Few readers know it there, and zstd adds its own checksum.
	} else if err := checkKnownInV3(chain); err != nil {
		return nil, err
	}
	plain, err := metadata.NewArray(metadata.ArraySpec{
		Format: m.Format(), Shape: m.Shape(), Type: m.Type(), ByteOrder: m.ByteOrder(), Codecs: chain,
		Grid: metadata.Grid{Chunks: innermostChunks(m)}, KeyEncoding: metadata.KeyEncoding{Name: "v2"},
	})
	if err == nil {
		plain, err = plain.ToFormat(format)
	}
	if err != nil {
		return nil, err
	}
	return plain.Codecs(), nil
}

func checkKnownInV3(v2Chain []metadata.Codec) (err error) {
	for _, c := range v2Chain {
		err = cmp.Or(err, codectraits.CheckKnownInV3(c.Name))
	}
	return err
}

// sharded puts a chain inside shards, which have the index of the source's if it has any.
func sharded(m *metadata.Array, chunks []int, chain []metadata.Codec) ([]metadata.Codec, error) {
	config := metadata.Sharding{ChunkShape: chunks, Codecs: chain, IndexCodecs: []metadata.Codec{
		{Name: "bytes", Config: json.RawMessage(`{"endian":"little"}`)},
		{Name: "crc32c"},
	}}
	if first := m.Codecs()[0]; isSharding(first) {
		// Unknown members are left behind: they describe shards that another program wrote.
		source, err := metadata.ParseSharding(first.Config)
		if err != nil {
			return nil, err
		}
		config.IndexAtStart = source.IndexAtStart
		index := array.Spec{Shape: append(slices.Clone(chunks), 2), Type: dtype.Uint64, Codecs: source.IndexCodecs}
		if _, err := index.Metadata(); err == nil {
			config.IndexCodecs = source.IndexCodecs
		}
	}
	sharding, err := config.Codec()
	return []metadata.Codec{sharding}, err
}

// intermediate describes a temporary array for the values of a source.
func intermediate(source *metadata.Array, chunks []int) (m *metadata.Array, err error) {
	spec := array.Spec{Shape: source.Shape(), Type: source.Type(), Fill: source.Fill(), Chunks: chunks, Compression: intermediateCompression}
	if m, err = spec.Metadata(); err != nil && source.Format() == 2 {
		spec.Format = 2 // which has data types that v3 lacks
		m, err = spec.Metadata()
	}
	return m, err
}
