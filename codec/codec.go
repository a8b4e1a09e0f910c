// Package codec turns the elements of a chunk into stored bytes and back.
//
// A [Pipeline] is a chain of [ArrayCodec]s, one [Serializer] and [BytesCodec]s,
// bound to one chunk shape and type. Every codec is made by a [Factory], which
// does all parsing and validation; see [RegisterWithTraits] to add one.
//
// Codecs are used from many goroutines at once. They keep no slice they are
// given and never change a source. Stored bytes may make them return an error,
// never panic or allocate more than the bound they were told.
package codec

import (
	"encoding/json"

	"github.com/gozarr/gozarr/dtype"
)

// A Factory binds a codec to its input. The config is a JSON object, never empty.
//
// A factory accepts any setting that does not matter for decoding, and leaves it
// to [Validator] to refuse those it cannot encode with.
type Factory func(config json.RawMessage, in Spec) (Codec, error)

// A Codec is an [ArrayCodec], a [Serializer] or a [BytesCodec].
type Codec interface {
	// Encoded describes the codec's output: a copy of its input [Spec] with the
	// fields changed that the codec changes.
	Encoded() Spec
}

// Spec describes a chunk at one point of a pipeline.
type Spec struct {
	// Shape, Type and Fill describe the elements. Once Serialized is set they tell
	// what the bytes were made from, which is how Blosc learns an element size.
	Shape []int
	Type  dtype.Type
	Fill  dtype.Value
	// Order is the byte order of serialized elements. In a [dtype.Buffer] they are
	// always little-endian.
	Order dtype.ByteOrder

	// Serialized is set when the chunk is bytes and no longer elements.
	Serialized bool
	// MaxBytes bounds the length of a serialized chunk. Before that, it bounds the
	// serialized length of variable-length elements.
	MaxBytes int
	// Exact is set when every serialized chunk is MaxBytes long. Otherwise MaxBytes
	// may be far too much to allocate.
	Exact bool
	// Format is the Zarr version, 2 or 3, whose document named the codec.
	Format int

	nesting    int  // how many shards enclose the chunk
	transposed bool // an earlier codec has reordered the axes
	bitRounded bool // an earlier codec is bitround
	workspace  int  // the memory that the earlier codecs take to decode a chunk, besides their input and output
}

// An ArrayCodec maps elements to elements. Both buffers are allocated by the
// caller; the destination holds arbitrary content and must be written in full.
type ArrayCodec interface {
	Codec
	EncodeArray(dst, src dtype.Buffer) error
	DecodeArray(dst, src dtype.Buffer) error
}

// A Serializer maps elements to bytes.
type Serializer interface {
	Codec
	// Serialize appends the encoded form of src to dst.
	Serialize(dst []byte, src dtype.Buffer) ([]byte, error)
	// Deserialize writes every element of dst.
	Deserialize(dst dtype.Buffer, src []byte) error
}

// A BytesCodec maps bytes to bytes.
type BytesCodec interface {
	Codec
	// Encode appends the encoded form of src to dst, which is empty.
	Encode(dst, src []byte) ([]byte, error)
	// Decode returns the decoded form of src: appended to dst, which is empty, or as
	// a part of src. It may use all of dst's capacity as scratch, and that capacity is
	// at least MaxBytes if the input spec is exact. It must stop with an error rather
	// than produce more than MaxBytes; the pipeline checks for too few.
	Decode(dst, src []byte) ([]byte, error)
}

// Validator is an optional upgrade for a [Codec] that reads leniently.
type Validator interface {
	// Validate reports a configuration that must not be written to a new array,
	// such as a level out of range.
	Validate() error
}

// RandomAccess is an optional upgrade for a [BytesCodec] that can decode a part of
// its output without the rest, and without skipping a checksum over that part.
type RandomAccess interface {
	// NewReader checks the framing of src, including that the size it declares is the
	// MaxBytes of the input spec. The reader keeps src until it is closed. It may
	// return a nil Reader for bytes that are better decoded whole.
	NewReader(src []byte) (Reader, error)
}

// A Reader gives parts of a chunk's decoded bytes to one goroutine. Reads mostly
// come in ascending order.
type Reader interface {
	// ReadRange fills p from the given offset, and writes nothing outside p.
	ReadRange(p []byte, offset int) error
	// Close releases what the reader holds.
	Close() error
}
