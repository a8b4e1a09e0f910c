package array

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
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
	compressors, err := s.compressors()
	if err != nil {
		return nil, fmt.Errorf("%w: compression %q: %v", gozarr.ErrInvalid, s.Compression, err)
	}
	return append([]metadata.Codec{serializer}, compressors...), nil
}

func codecf(name, config string, args ...any) metadata.Codec {
	return metadata.Codec{Name: name, Config: fmt.Appendf(nil, config, args...)}
}

func littleEndian() metadata.Codec { return codecf("bytes", `{"endian":"little"}`) }

func serializerFor(t dtype.Type) (metadata.Codec, error) {
	switch {
	case t == dtype.String:
		return codecf("vlen-utf8", "{}"), nil
	case t == dtype.Bytes:
		return codecf("vlen-bytes", "{}"), nil
	case t.Variable():
		element, err := t.Elem().NumPy(dtype.LittleEndian)
		return codecf("numcodecs.vlen-array", `{"dtype":%s}`, element), err
	}
	return littleEndian(), nil
}

func (s Spec) compressors() ([]metadata.Codec, error) {
	name, rest, _ := strings.Cut(s.Compression, ":")
	if name == "" {
		name = "zstd"
	}
	level, ok := map[string]int{"zstd": 3, "gzip": 5, "blosc": 5, "crc32c": 0, "none": 0}[name]
	if !ok {
		return nil, fmt.Errorf("%q is not one of zstd, gzip, blosc, crc32c and none", name)
	}
	inner, shuffle := "lz4", "shuffle"
	for _, setting := range strings.FieldsFunc(rest, func(c rune) bool { return c == ',' || c == ':' }) {
		label, value, labelled := strings.Cut(strings.TrimSpace(setting), "=")
		if !labelled || !slices.Contains([]string{"level", "clevel", "cname", "shuffle"}, label) {
			value = strings.TrimSpace(setting)
		}
		n, err := strconv.Atoi(value)
		switch {
		case err == nil && label != "shuffle" && label != "cname" && name != "crc32c" && name != "none":
			level = n
		case name == "blosc" && slices.Contains([]string{"noshuffle", "shuffle", "bitshuffle"}, value):
			shuffle = value
		case name == "blosc" && slices.Contains([]string{"blosclz", "lz4", "lz4hc", "snappy", "zlib", "zstd"}, value):
			inner = value
		default:
			return nil, fmt.Errorf("%s has no setting %q (as in zstd:3, gzip:5, blosc:zstd,3,bitshuffle)", name, setting)
		}
	}

	var checksum []metadata.Codec
	if !s.NoChecksum && s.Format == 3 {
		checksum = []metadata.Codec{{Name: "crc32c"}}
	}
	switch name {
	case "zstd":
		// In v2 the member is dropped, as other readers need, and frames carry a checksum.
		return slices.Insert(checksum, 0, codecf(name, `{"level":%d,"checksum":false}`, level)), nil
	case "gzip":
		return []metadata.Codec{codecf(name, `{"level":%d}`, level)}, nil
	case "blosc":
		width := s.Type.Size()
		if width < 1 || width > 255 { // Blosc's header has one byte for it.
			width = 1
		}
		return slices.Insert(checksum, 0, codecf(name, `{"cname":%q,"clevel":%d,"shuffle":%q,"typesize":%d,"blocksize":0}`, inner, level, shuffle, width)), nil
	case "crc32c":
		return []metadata.Codec{{Name: name}}, nil
	}
	return nil, nil
}
