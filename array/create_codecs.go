package array

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/metadata"
)

// codecs returns the array's chain: that of one chunk, inside sharding if the spec has shards.
func (s Spec) codecs() ([]metadata.Codec, error) {
	chain, err := s.chunkCodecs()
	if err != nil || s.Chunks == nil || s.Shards == nil && s.Edges == nil {
		return chain, err
	}
	index := []metadata.Codec{littleEndian(), {Name: "crc32c"}}
	sharding, err := metadata.Sharding{ChunkShape: s.Chunks, Codecs: chain, IndexCodecs: index}.Codec()
	return []metadata.Codec{sharding}, err
}

// chunkCodecs returns the chain for one chunk.
func (s Spec) chunkCodecs() ([]metadata.Codec, error) {
	if s.Codecs != nil {
		return s.Codecs, nil
	}
	serializer, err := serializerFor(s.Type)
	if err != nil {
		return nil, err
	}
	chain, err := s.compressed(serializer)
	if err != nil {
		return nil, fmt.Errorf("%w: compression %q: %v", gozarr.ErrInvalid, s.Compression, err)
	}
	return chain, nil
}

func littleEndian() metadata.Codec {
	return metadata.Codec{Name: "bytes", Config: []byte(`{"endian":"little"}`)}
}

func serializerFor(t dtype.Type) (metadata.Codec, error) {
	switch {
	case t == dtype.String:
		return metadata.Codec{Name: "vlen-utf8"}, nil
	case t == dtype.Bytes:
		return metadata.Codec{Name: "vlen-bytes"}, nil
	case t.Variable():
		element, err := t.Elem().NumPy(dtype.LittleEndian)
		return metadata.Codec{Name: "numcodecs.vlen-array", Config: fmt.Appendf(nil, `{"dtype":%s}`, element)}, err
	}
	return littleEndian(), nil
}

// compressed returns the chain that s.Compression stands for. The codec that it names
// interprets the settings after the colon.
func (s Spec) compressed(serializer metadata.Codec) ([]metadata.Codec, error) {
	name, rest, _ := strings.Cut(s.Compression, ":")
	settings := strings.FieldsFunc(rest, func(c rune) bool { return c == ',' || c == ':' })
	for i := range settings {
		settings[i] = strings.TrimSpace(settings[i])
	}
	chain := []metadata.Codec{serializer}
	if name == "none" {
		if len(settings) > 0 {
			return nil, fmt.Errorf("none has no setting %q", settings[0])
		}
		return chain, nil
	}
	known := codectraits.Shorthands()
	traits, ok := known[cmp.Or(name, "zstd")]
	switch {
	case ok:
	case s.Compression == AutoCompression:
		return nil, errors.New("there are no values to try it on; choose the compression from the values first")
	case strings.Contains(s.Compression, AutoCompression):
		return nil, errors.New("auto chooses the whole chain, and takes no settings or other codecs")
	default:
		return nil, fmt.Errorf("%q is not one of %s and none", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
	}
	if i := slices.Index(settings, "nocrc32c"); i >= 0 && traits.Name != "crc32c" {
		s.NoChecksum, settings = true, slices.Delete(settings, i, i+1)
		if traits.Name == "zstd" {
			settings = append(settings, "checksum")
		}
	}
	config, err := traits.Shorthand(settings, s.Type)
	if err != nil {
		return nil, err
	}
	if traits.Kind == codectraits.ArrayToBytes {
		chain = nil // The codec is its own serializer.
	}
	chain = append(chain, metadata.Codec{Name: traits.Name, Config: config})
	if s.Format == 3 && !s.NoChecksum && !traits.Checksum {
		chain = append(chain, metadata.Codec{Name: "crc32c"})
	}
	return chain, nil
}
