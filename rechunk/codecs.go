package rechunk

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/codec"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

const (
	// An intermediate array is read once, so its codec is chosen for speed.
	intermediateCompression = "blosc:lz4,1,shuffle"
	maxIntermediateChunk    = 16 << 20
)

func isSharding(c metadata.Codec) bool { return c.Name == metadata.ShardingName }
func isCRC32C(c metadata.Codec) bool   { return c.Name == "crc32c" }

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
	return slices.ContainsFunc(chain, func(c metadata.Codec) bool {
		traits, _ := codectraits.Find(c.Name, m.Format())
		return !traits.Lossless
	}), err
}

// reencoded returns the metadata of an array's values in another layout, format or compression.
func reencoded(src *blobstore.Store, path string, m *metadata.Array, format int, l layout, compression string) (*metadata.Array, error) {
	a, err := array.FromMetadata(src, path, m)
	if err == nil {
		err = a.Supported()
	}
	if err != nil {
		return nil, err
	}
	spec, err := m.Spec().ToFormat(format)
	if err != nil {
		return nil, err
	}
	spec.Grid = l.grid
	build := func(chain []metadata.Codec, err error) (*metadata.Array, error) {
		if spec.Codecs = chain; err == nil && l.inner != nil {
			spec.Codecs, err = sharded(m, l.inner, chain)
		}
		if err != nil {
			return nil, err
		}
		return writable(spec)
	}
	// A codec that can only decode gives way to the default compression, which keeps every value.
	if compression != "" || codec.CheckEncodable(m.Codecs(), m.Format()) != nil {
		return build(compressing(m, format, compression))
	}
	copy, err := build(carriedOver(m, format))
	if err != nil && format == 3 {
		// Settings that may be left out for reading are filled in on the way from v2.
		if chain, v2Err := carriedOver(m, 2); v2Err == nil {
			if copy, v3Err := build(checked(translate(m, chain, 2, 3))); v3Err == nil {
				return copy, nil
			}
		}
	}
	if err != nil {
		if _, other := build(compressing(m, format, "none")); other == nil {
			err = fmt.Errorf("%w; the copy can have other codecs than its source (%s)", err, wording.CopyCompression)
		}
	}
	return copy, err
}

// writable returns a spec's metadata if it keeps the rules for a new array.
func writable(spec metadata.ArraySpec) (*metadata.Array, error) {
	m, err := metadata.NewArray(spec)
	if err != nil {
		return nil, err
	}
	strict := array.Spec{
		Shape: spec.Shape, Type: spec.Type, Format: spec.Format, Fill: spec.Fill,
		Chunks: largestObject(spec.Grid), Codecs: m.Codecs(),
	}
	if _, err := strict.Metadata(); err != nil {
		return nil, err
	}
	a, err := array.FromMetadata(blobstore.NewMemory(), "", m)
	if err == nil {
		err = errors.Unwrap(a.Supported()) // without the name of that store
	}
	return m, err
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
	if format == m.Format() {
		return chain, nil
	}
	if format == 2 {
		chain = withoutCRC32C(chain)
	}
	return translate(m, chain, m.Format(), format)
}

// translate returns a chain for an array's elements in the terms of the other format.
func translate(m *metadata.Array, chain []metadata.Codec, from, to int) ([]metadata.Codec, error) {
	plain, err := metadata.NewArray(metadata.ArraySpec{
		Format: from, Shape: m.Shape(), Type: m.Type(), ByteOrder: m.ByteOrder(), Codecs: chain,
		Grid: metadata.Grid{Chunks: innermostChunks(m)}, KeyEncoding: metadata.KeyEncoding{Name: "v2"},
	})
	if err == nil {
		plain, err = plain.ToFormat(to)
	}
	if err != nil {
		return nil, err
	}
	return plain.Codecs(), nil
}

// withoutCRC32C suits a chain to v2, where few readers know that codec. Zstd's own checksum
// takes its place.
func withoutCRC32C(chain []metadata.Codec) []metadata.Codec {
	if !slices.ContainsFunc(chain, isCRC32C) {
		return chain
	}
	chain = slices.DeleteFunc(chain, isCRC32C)
	for i, c := range chain {
		if c.Name == "zstd" {
			var config struct{ Level int }
			_ = json.Unmarshal(c.Config, &config) // Level 0 is the default.
			chain[i].Config = fmt.Appendf(nil, `{"level":%d,"checksum":true}`, config.Level)
		}
	}
	return chain
}

// checked ends a chain with a checksum.
func checked(chain []metadata.Codec, err error) ([]metadata.Codec, error) {
	return append(slices.DeleteFunc(chain, isCRC32C), metadata.Codec{Name: "crc32c"}), err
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
		if codec.CheckEncodable(source.IndexCodecs, 3) == nil {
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
