package codec

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/metadata"
)

// Traits is what gozarr needs to know of a codec without binding it to an array. The zero
// value is safe for any codec that can encode.
type Traits struct {
	// Kind is the codec's place in a v3 chain. Arrays are converted between Zarr versions
	// only if their codecs state it.
	//
	// Zarr v2 runs every codec after the elements have become bytes. So in v2 the factory
	// gets a serialized [Spec] and returns a [BytesCodec], whatever the kind.
	Kind Kind
	// V2ID is the id of the v2 codec that stores the same bytes, given the same
	// configuration. It is empty if v2 has none. A codec named "numcodecs.x" has the id "x"
	// without saying so. An ArrayToArray codec with an id must keep the type of its
	// elements, or name the new type in the member "astype", as numcodecs' filters do.
	V2ID string

	// Lossless promises that, in every configuration, whatever the codec agrees to encode
	// decodes to the same bits. Without it, a copy reads back what it has encoded, and
	// fails if a value has changed.
	Lossless bool
	// Checksum promises that, in every configuration, decoding notices damage to the
	// stored bytes.
	Checksum bool
	// DecodeOnly marks a codec whose encoding method does nothing but return
	// [gozarr.ErrUnsupported]. Creating or writing to an array that has the codec fails with
	// that error before anything is changed, and a copy that must encode the chunks anew
	// gives them other codecs.
	DecodeOnly bool

	// Shorthand lets an ArrayToBytes or BytesToBytes codec be chosen as the compression of a
	// new array, in the form "name:a,b". The name is the codec's, without "numcodecs.". The
	// function gets the settings after the colon, if any, and the array's data type, and
	// returns the configuration. In v3 a crc32c follows the codec, unless Checksum is set.
	Shorthand func(settings []string, t dtype.Type) (json.RawMessage, error)
}

// A Kind says what a codec takes and gives when it encodes. Zero means that it is not stated.
type Kind int

// The kinds are those of an [ArrayCodec], a [Serializer] and a [BytesCodec].
const (
	ArrayToArray Kind = 1 + iota
	ArrayToBytes
	BytesToBytes
)

// CheckEncodable returns an error that wraps [gozarr.ErrUnsupported] and names the codec if
// a chain of the given Zarr version has a decode-only codec, also inside a shard. Unknown
// and malformed codecs are left for [NewPipeline] to report.
func CheckEncodable(codecs []metadata.Codec, format int) error {
	for _, c := range codecs {
		if traits, _ := codectraits.Find(c.Name, format); traits.DecodeOnly {
			return fmt.Errorf("%w: codec %s can only decode, so chunks cannot be written with it", gozarr.ErrUnsupported, traits.Name)
		}
		if c.Name == metadata.ShardingName {
			config, _ := metadata.ParseSharding(c.Config)
			if err := CheckEncodable(slices.Concat(config.Codecs, config.IndexCodecs), format); err != nil {
				return err
			}
		}
	}
	return nil
}
