package metadata

import (
	"slices"

	"github.com/gozarr/gozarr/internal/codectraits"
)

// To convert a codec between Zarr versions, this package needs its kind and its name in
// each. Those come from the codec's registration. But a program that does not import
// package codec has no registrations, and gozarr's first release converted the codecs
// below in such a program too. So they are the answer when no registration gives a kind.
//
// The lists are closed: a new codec states its traits when it registers. A test checks
// that linking package codec changes no conversion.
var (
	// fallbackKinds is keyed by v2 id.
	fallbackKinds = map[codectraits.Kind][]string{
		codectraits.ArrayToArray: {"delta", "fixedscaleoffset", "quantize", "astype", "bitround", "packbits", "categorize"},
		codectraits.ArrayToBytes: {"vlen-utf8", "vlen-bytes", "vlen-array", "zfpy", "pcodec"},
		codectraits.BytesToBytes: {
			"zstd", "gzip", "zlib", "lz4", "blosc", "bz2", "lzma",
			"shuffle", "crc32", "crc32c", "adler32", "fletcher32", "jenkins_lookup3", "base64",
		},
	}
	// fallbackV3Only are names with no counterpart in v2, whose packbits is another format.
	fallbackV3Only = []string{ShardingName, "reshape", "scale_offset", "cast_value", "packbits", "zfp", "conditional", "n5_default"}
)

// objectCodecs are the v2 ids that give an array of objects its data type; see parseV2Type.
var objectCodecs = []string{"vlen-utf8", "vlen-bytes", "vlen-array"}

// traitsOfV2ID returns the kind and the v3 name of a v2 codec. The kind may be unknown.
func traitsOfV2ID(id string) (kind codectraits.Kind, v3Name string) {
	v3Name = numcodecsPrefix + id
	if t, _ := codectraits.Find(v3Name, 2); t.Kind != codectraits.Unknown && t.V2ID == id {
		return t.Kind, t.Name
	}
	return fallbackKind(id), v3Name
}

func fallbackKind(id string) codectraits.Kind {
	for kind, ids := range fallbackKinds {
		if slices.Contains(ids, id) {
			return kind
		}
	}
	return codectraits.Unknown
}

// v2Kind returns the kind of a codec that is named by its v2 id.
func (e extension) v2Kind() codectraits.Kind {
	kind, _ := traitsOfV2ID(e.name)
	return kind
}

// underV3Name renames a codec that is named by its v2 id.
func (e extension) underV3Name() extension {
	_, e.name = traitsOfV2ID(e.name)
	return e
}

// v2ID returns the id in v2 of a codec that has its v3 name, or "" if v2 lacks the codec.
// If neither is known, it returns the name. It sets guessed then, and also if the codec's kind is
// unknown, since its place in a v2 chain would be a guess.
func (e extension) v2ID() (id string, guessed bool) {
	if id, prefixed := e.numcodecsID(); prefixed {
		return id, false
	}
	if t, _ := codectraits.Find(e.name, 3); t.Kind != codectraits.Unknown || t.V2ID != "" {
		return t.V2ID, t.Kind == codectraits.Unknown
	}
	if slices.Contains(fallbackV3Only, e.name) {
		return "", false
	}
	// Bytes codecs and bitround go by their ids in v3 too.
	return e.name, fallbackKind(e.name) != codectraits.BytesToBytes && e.name != "bitround"
}
