package codec

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func init() {
	for id, t := range map[string]dtype.Type{"vlen-utf8": dtype.String, "vlen-bytes": dtype.Bytes} {
		register(id, vlenBuilder(t), Traits{Kind: ArrayToBytes, V2ID: id, Lossless: true})
		register("numcodecs."+id, vlenBuilder(t), Traits{Kind: ArrayToBytes, Lossless: true})
	}
	register("numcodecs.vlen-array", newVlenArray, Traits{Kind: ArrayToBytes, Lossless: true})
}

// vlenWord is the size of the count that starts a chunk, and of each item's length.
const vlenWord = 4

// vlen stores variable-length elements, each after its length.
type vlen struct {
	base
	unit      int          // divides the length of every item
	normalize func([]byte) // of a vlen-array's elements, or nil
}

func newVlen(s *settings, in Spec) *vlen {
	out := in
	out.Serialized, out.Exact = true, false
	return &vlen{base: base{in, out, s.finish()}, unit: 1}
}

func vlenBuilder(want dtype.Type) builder {
	return func(s *settings, in Spec) (Codec, error) {
		if in.Type != want {
			s.complain("the data type is %s, want %s", in.Type, want)
		}
		// The two codecs store the same bytes, so either reads both types.
		if in.Type != dtype.String && in.Type != dtype.Bytes {
			return nil, s.problem
		}
		return newVlen(s, in), nil
	}
}

func newVlenArray(s *settings, in Spec) (Codec, error) {
	elem, err := takeStoredType(s, "dtype", storedType{})
	if err != nil {
		return nil, err
	}
	if want := dtype.VarArray(elem.Type); in.Type != want {
		return nil, invalidf("the data type is %s, want %s", in.Type, want)
	}
	c := newVlen(s, in)
	c.unit, c.normalize = elem.Size(), elem.Normalizer(elem.order)
	return c, nil
}

func (c *vlen) Serialize(dst []byte, src dtype.Buffer) ([]byte, error) {
	total, largest := vlenWord, len(src.Items)
	for _, item := range src.Items {
		total += vlenWord + len(item)
		largest = max(largest, len(item))
	}
	switch {
	case total > c.out.MaxBytes:
		return nil, chunkLimitError(total, c.out)
	case largest > math.MaxInt32: // numcodecs reads the words as signed.
		return nil, fmt.Errorf("%w: a length of %d exceeds the format's limit of %d", gozarr.ErrTooLarge, largest, math.MaxInt32)
	}
	if err := src.Validate(); err != nil {
		return nil, err
	}
	dst = binary.LittleEndian.AppendUint32(slices.Grow(dst, total), uint32(len(src.Items)))
	for _, item := range src.Items {
		dst = append(binary.LittleEndian.AppendUint32(dst, uint32(len(item))), item...)
		if c.normalize != nil {
			c.normalize(dst[len(dst)-len(item):])
		}
	}
	return dst, nil
}

func (c *vlen) Deserialize(dst dtype.Buffer, src []byte) error {
	if len(src) < vlenWord {
		return corruptf("the chunk has %d bytes, too few for a count of elements", len(src))
	}
	if count := int(binary.LittleEndian.Uint32(src)); count != len(dst.Items) {
		return corruptf("the chunk has %d elements, want %d", count, len(dst.Items))
	}
	text := dst.Type == dtype.String
	// One pass over everything is faster than one for each item. It clears those that
	// lie between two ASCII bytes, as the last byte of a length here is.
	allValid := text && len(src) <= math.MaxInt32 && utf8.Valid(src[vlenWord:])
	rest := slices.Clone(src[vlenWord:]) // Backs every item, so it is changed only before an item is made.
	for i := range dst.Items {
		if len(rest) < vlenWord {
			return corruptf("the chunk ends before element %d", i)
		}
		length := int(binary.LittleEndian.Uint32(rest))
		if rest = rest[vlenWord:]; length > len(rest) {
			return corruptf("element %d has length %d, but only %d bytes are left", i, length, len(rest))
		}
		item := rest[:length]
		cleared := allValid && (length == len(rest) || rest[length] < utf8.RuneSelf)
		switch {
		case text && !cleared && !utf8.Valid(item):
			return corruptf("element %d is not valid UTF-8", i)
		case c.unit > 1 && length%c.unit != 0:
			return corruptf("element %d has length %d, which is not a multiple of %d", i, length, c.unit)
		case c.normalize != nil:
			c.normalize(item)
		}
		dst.Items[i], rest = unsafecast.String(item), rest[length:]
	}
	if len(rest) > 0 {
		return corruptf("%d bytes follow the last element", len(rest))
	}
	return nil
}
