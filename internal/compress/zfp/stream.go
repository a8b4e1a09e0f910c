// Package zfp decodes zfp streams (codec version 5), bit for bit as the C library does in its
// default build. The format is described at https://zfp.readthedocs.io/en/latest/algorithm.html.
//
// A stream holds an array of one to four dimensions, cut into blocks of four values a side.
// A block is stored as the integer coefficients of a transform, one bit plane after another,
// from the highest down to where the [Mode] stops it.
package zfp

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/internal/shapes"
)

// A Type is one of the four types that zfp stores. The numbers are those of a header.
type Type uint8

// The types.
const (
	Int32 Type = iota
	Int64
	Float32
	Float64
)

// Size returns the bytes of one value.
func (t Type) Size() int { return 4 << (t & 1) }

func (t Type) String() string { return [...]string{"int32", "int64", "float32", "float64"}[t] }

// exponentBits is the width of the exponent that a block's values share. Integers have none.
func (t Type) exponentBits() uint { return [...]uint{0, 0, 8, 11}[t] }

// MaxDims is the most dimensions that a field has.
const MaxDims = 4

// A Field describes the array in a stream.
type Field struct {
	Type Type
	// Shape has one to MaxDims lengths in C order, so zfp's x is the last.
	Shape []int
}

// Blocks returns the number of blocks, partial ones included.
func (f Field) Blocks() int {
	n := 1
	for _, length := range f.Shape {
		n = shapes.Mul(n, shapes.CeilDiv(length, 4))
	}
	return n
}

// A Stream is encoded blocks, with what is needed to decode them.
type Stream struct {
	Field
	Mode Mode
	Data []byte

	start int // the bits of Data before the first block
}

const (
	magic        = "zfp"
	codecVersion = 5
	magicBits    = 32
	fieldBits    = 52
)

var errShort = errors.New("the stream ends too early")

// Parse reads a full header: the magic number, the field and the mode.
func Parse(data []byte) (Stream, error) {
	s := Stream{Data: data}
	if err := s.readMagic(); err != nil {
		return s, err
	}
	s.Type = Type(s.take(2))
	s.Shape = make([]int, s.take(2)+1)
	for i := range slices.Backward(s.Shape) {
		s.Shape[i] = s.take((fieldBits-4)/len(s.Shape)) + 1
	}
	err := s.readMode()
	return s, err
}

// ParseWithField reads a header that has the magic number and the mode, but no field.
func ParseWithField(data []byte, field Field) (Stream, error) {
	s := Stream{Field: field, Data: data}
	err := s.readMagic()
	if err == nil {
		err = s.readMode()
	}
	return s, err
}

func (s *Stream) readMagic() error {
	switch {
	case len(s.Data) < magicBits/8:
		return errShort
	case string(s.Data[:len(magic)]) != magic:
		return errors.New("the stream does not start with a zfp header")
	case s.Data[len(magic)] != codecVersion:
		return fmt.Errorf("%w: the header has the codec version %d, want %d", errors.ErrUnsupported, s.Data[len(magic)], codecVersion)
	}
	s.start = magicBits
	return nil
}

// readMode reads 12 bits that stand for a common mode, or else announce its four parameters.
func (s *Stream) readMode() error {
	const firstPrecision, reversible, spelledOut = 2048, 2176, 4095
	switch code := s.take(12); {
	case code < firstPrecision:
		s.Mode = fixedBits(code + 1)
	case code < reversible:
		s.Mode = Mode{1, maxBlockBits, code - firstPrecision + 1, lowestExponent}
	case code < spelledOut: // The reversible mode is the exponent below the lowest.
		s.Mode = Mode{1, maxBlockBits, maxPlanes, lowestExponent + code - (reversible + 1)}
	default:
		s.Mode = Mode{s.take(15) + 1, s.take(15) + 1, s.take(7) + 1, s.take(15) - 16495}
	}
	if s.start > 8*len(s.Data) {
		return errShort
	}
	return s.Mode.Check()
}

// take reads up to 56 bits of the header. Past the end of the data they are zeros.
func (s *Stream) take(n int) int {
	var word [8]byte
	copy(word[:], s.Data[min(s.start/8, len(s.Data)):])
	value := binary.LittleEndian.Uint64(word[:]) >> (s.start % 8) & (1<<n - 1)
	s.start += n
	return int(value)
}

// MinBytes returns the length of the blocks if each is as short as the mode allows. At a fixed rate they all are.
func (s Stream) MinBytes() int { return shapes.CeilDiv(shapes.Mul(s.Blocks(), s.Mode.MinBits), 8) }

// CheckLength returns an error if the stream is too short for its number of blocks, whatever
// they hold. It lets a caller refuse a stream before it allocates room for the values.
func (s Stream) CheckLength() error {
	if shapes.Mul(s.Blocks(), max(s.Mode.MinBits, min(s.Mode.MaxBits, 1))) > 8*len(s.Data)-s.start {
		return errShort
	}
	return nil
}

// Decode fills dst, which must have the field's size, with little-endian values in C order.
//
// zfp has no checksum. Most damage shows nevertheless, except at a fixed rate, because the blocks
// then end in another place than the data. Only zeros may follow them, as writers pad with those.
func (s Stream) Decode(dst []byte) error {
	if len(s.Shape) < 1 || len(s.Shape) > MaxDims || len(dst) != shapes.Mul(shapes.Count(s.Shape), s.Type.Size()) {
		return fmt.Errorf("%s of shape %v cannot be decoded into %d bytes", s.Type, s.Shape, len(dst))
	}
	if err := errors.Join(s.Mode.Check(), s.CheckLength()); err != nil {
		return err
	}
	decode := decodeField[int32]
	if s.Type.Size() == 8 {
		decode = decodeField[int64]
	}
	end := decode(s, dst)
	if end > 8*len(s.Data) {
		return errShort
	}
	for i, b := range s.Data[end/8:] {
		if i == 0 {
			b >>= end % 8
		}
		if b != 0 {
			return fmt.Errorf("the blocks end after %d bytes, but the stream has %d", shapes.CeilDiv(end, 8), len(s.Data))
		}
	}
	return nil
}
