package codec

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/shuffle"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

func init() {
	registerImagecodec("delta", newHorizontalPredictor, ArrayToArray)
	registerImagecodec("floatpred", newFloatPredictor, ArrayToBytes)
}

// A predictor undoes one of TIFF's two ways to store differences between neighbours. It is an [ArrayCodec].
type predictor struct {
	base
	element storedType
	// A row is the elements from the chosen axis on. Differences start anew in each, and are taken
	// between elements that lie step apart.
	rowBytes, step int
	// undo decodes whole rows into little-endian elements.
	undo func(dst, src []byte)
}

// newHorizontalPredictor is TIFF's predictor 2. It subtracts as unsigned integers do, also the bits of floats.
func newHorizontalPredictor(s *settings, in Spec) (Codec, error) {
	p, err := parsePredictor(s, in)
	if err != nil {
		return nil, err
	}
	size := p.element.Size()
	addUp := map[int]func([]byte, int){1: addUp[uint8], 2: addUp[uint16], 4: addUp[uint32], 8: addUp[uint64]}[size]
	p.undo = func(dst, src []byte) {
		copy(dst, src)
		p.swapIfBigEndian(dst)
		for row := range slices.Chunk(dst, p.rowBytes) {
			addUp(row, p.step)
		}
	}
	if in.Serialized {
		return p.asSerializer()
	}
	return p, nil
}

// newFloatPredictor is predictor 3, of TIFF Technical Note 3. A row has the most significant byte of
// each element first, then the next, whatever the file's byte order. Differences are between those bytes.
func newFloatPredictor(s *settings, in Spec) (Codec, error) {
	p, err := parsePredictor(s, in)
	if err != nil {
		return nil, err
	}
	p.undo = func(dst, src []byte) {
		row := pool.Get(p.rowBytes)
		defer pool.Put(row)
		planes := shuffle.Planes(nil, row, p.element.Size())
		slices.Reverse(planes)
		for start := 0; start < len(src); start += len(row) {
			copy(row, src[start:])
			addUp[uint8](row, p.step)
			shuffle.Join(dst[start:][:len(row)], planes, 0)
		}
	}
	return p.asSerializer()
}

// addUp adds to each integer in b the sum that lies step before it.
func addUp[T uint8 | uint16 | uint32 | uint64](b []byte, step int) {
	words := unsafecast.Slice[T](b)
	if step == 1 { // The sum stays in a register, which is several times as fast.
		var sum T
		for i, word := range words {
			sum += word
			words[i] = sum
		}
		return
	}
	for i := step; i < len(words); i++ {
		words[i] += words[i-step]
	}
}

// parsePredictor reads the settings. With neither a shape nor a type it takes the chunk's, which
// are what imagecodecs encodes with.
func parsePredictor(s *settings, in Spec) (*predictor, error) {
	if err := checkOrderC(in); err != nil {
		return nil, err
	}
	typed := !settingAbsent(s.unread["dtype"])
	element, err := takeStoredType(s, "dtype", inputType(in))
	if err != nil {
		return nil, err
	}
	if !numeric.IsReal(element.Type) || element.Bits() != 8*element.Size() {
		return nil, fmt.Errorf("%w data type %s", gozarr.ErrUnsupported, element)
	}
	if !in.Serialized {
		element.order = dtype.LittleEndian
	}
	shape := slices.Clone(in.Shape)
	if typed { // imagecodecs takes the elements for one row, unless it is given a shape too.
		shape = []int{in.decodedBytes() / element.Size()}
	}
	if raw := s.take("shape"); raw != nil && (json.Unmarshal(raw, &shape) != nil || slices.ContainsFunc(shape, func(n int) bool { return n < 0 })) {
		return nil, invalidf("shape is %s, want a list of lengths", raw)
	}
	if len(shape) == 0 {
		shape = []int{1}
	}
	axis, err := s.needed("axis", -1, -len(shape), len(shape)-1)
	if err != nil {
		return nil, err
	}
	distance, err := s.needed("dist", 1, 1, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	row := shape[(axis+len(shape))%len(shape):]
	rowBytes := max(shapes.Mul(shapes.Count(row), element.Size()), 1)
	// A TIFF file's last strip may have fewer rows than the shape says.
	if size := in.decodedBytes(); size%rowBytes != 0 || size > shapes.Mul(shapes.Count(shape), element.Size()) {
		return nil, invalidf("it is configured for the shape %v of %s, but is given %v of %s", shape, element, in.Shape, in.Type)
	}
	return &predictor{base: base{in: in, out: in}, element: element, rowBytes: rowBytes, step: shapes.Mul(distance, shapes.Count(row[1:]))}, nil
}

func (p *predictor) swapIfBigEndian(elements []byte) {
	if p.element.order == dtype.BigEndian && p.element.Size() > 1 {
		shuffle.Swap(elements, p.element.Size())
	}
}

func (p *predictor) asSerializer() (Codec, error) {
	return decoder{decode: p.decode, maxBytes: p.in.decodedBytes(), exact: true}.bind(p.in)
}

func (p *predictor) EncodeArray(_, _ dtype.Buffer) error     { return errOnlyDecodes }
func (p *predictor) DecodeArray(dst, src dtype.Buffer) error { return p.decode(dst, src.Bytes) }

func (p *predictor) decode(dst dtype.Buffer, src []byte) error {
	if len(src) != len(dst.Bytes) {
		return corruptf("the chunk has %d bytes, want %d", len(src), len(dst.Bytes))
	}
	p.undo(dst.Bytes, src)
	p.swapIfBigEndian(dst.Bytes)
	return nil
}
