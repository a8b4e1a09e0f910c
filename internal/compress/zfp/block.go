package zfp

import (
	"math"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

// A block has room for the 4⁴ values of four dimensions, so a uint8 indexes it without a check.
type block[W word] [256]W

// A blockDecoder decodes the blocks of one stream.
type blockDecoder[W word] struct {
	planeReader
	mode         Mode
	dims         int
	exponentBits uint
	lanes        *[256]uint16
	a, b         block[W] // each step reads one and writes the other
}

func (d *blockDecoder[W]) init(s Stream) {
	d.mode, d.dims, d.exponentBits = s.Mode, len(s.Shape), s.Type.exponentBits()
	d.size, d.width = 1<<(2*d.dims), uint(8*s.Type.Size())
	d.lanes = &lanes[d.dims-1]
}

// decode returns the values of the block that starts at a bit of the window, and its length in bits.
//
// A block of integers is just its bit planes. One of floats starts with a bit that is 0 if they are
// all zero, and then has their common exponent. The reversible mode adds a bit before the exponent,
// set if there is none and the floats' own bits are the integers, and then the number of planes.
func (d *blockDecoder[W]) decode(in *window, start uint) (_ *block[W], length int) {
	head, used := in.peek(start), uint(0)
	take := func(n uint) int {
		value := head & (1<<(n&63) - 1)
		head, used = head>>(n&63), used+n
		return int(value)
	}
	reversible, planes := d.mode.IsReversible(), d.mode.MaxPrec
	isFloat, scaled, exponent := d.exponentBits > 0, false, 0
	bias := 1<<d.exponentBits/2 - 1
	if isFloat {
		if take(1) == 0 {
			clear(d.a[:d.size])
			return &d.a, max(1, d.mode.MinBits)
		}
		if scaled = !reversible || take(1) == 0; scaled {
			exponent = take(d.exponentBits) - bias
			// The transform can magnify an error, so two more planes are kept for each dimension, and two besides.
			planes = min(planes, max(0, exponent-d.mode.MinExp+2*d.dims+2))
		}
	}
	if reversible {
		planes = take(5+d.width/64) + 1
	}
	limit := uint(d.mode.MaxBits)
	if limit < used { // The C library's count of the bits that are left wraps around, in writing too.
		limit = maxBlockBits
	}
	end := d.read(in, start+used, start+limit, min(uint(planes), d.width))

	d.gather()
	values, spare := &d.a, &d.b
	for range d.dims {
		if reversible {
			undoDifferences(spare, values, d.size)
		} else {
			undoLifting(spare, values, d.size)
		}
		values, spare = spare, values
	}
	switch {
	case scaled && reversible && exponent == -bias:
		clear(values[:d.size])
	case scaled:
		d.scale(values[:d.size], exponent)
	case isFloat:
		toSignAndMagnitude(values[:d.size], d.width)
	}
	return values, max(int(end-start), d.mode.MinBits)
}

// gather moves the coefficients from the bit matrices to their places in block a, and converts
// them from base -2, in which they are stored.
func (d *blockDecoder[W]) gather() {
	odd := ^int64(0x5555555555555555)
	mask, values, places := W(odd), d.a[:d.size], d.lanes[:d.size]
	if d.size < 64 {
		for i := range values {
			values[i] = (W(d.matrix[uint8(places[i])]) ^ mask) - mask
		}
		return
	}
	quarters := (*[1024]uint16)(unsafecast.Slice[uint16](d.matrix[:]))
	for i := range values {
		lane := uint(places[i]) & (768 + 63) // The mask changes nothing, but spares the checks of bounds.
		digits := uint64(quarters[lane]) | uint64(quarters[lane+64])<<16
		if isWide[W]() {
			digits |= uint64(quarters[lane+128])<<32 | uint64(quarters[lane+192])<<48
		}
		values[i] = (W(digits) ^ mask) - mask
	}
}

// isWide reports whether W has 64 bits. The compiler works it out.
func isWide[W word]() bool {
	high := int64(1) << 32
	return W(high) != 0
}

// scale turns integers into the bits of floats. The integers have two bits to spare above the
// exponent. As in the C library, the factor is itself a float of the type, and may underflow.
func (d *blockDecoder[W]) scale(values []W, exponent int) {
	factor := powerOfTwo(exponent - int(d.width-2))
	if isWide[W]() {
		for i, v := range values {
			values[i] = W(math.Float64bits(factor * float64(v)))
		}
		return
	}
	narrow := float32(factor)
	for i, v := range values {
		values[i] = W(math.Float32bits(narrow * float32(v)))
	}
}

func powerOfTwo(exponent int) float64 {
	if exponent < -1022 {
		return math.Ldexp(1, exponent)
	}
	return math.Float64frombits(uint64(exponent+1023) << 52)
}

// toSignAndMagnitude restores the bits of floats that were stored as integers of the same order.
func toSignAndMagnitude[W word](values []W, width uint) {
	magnitude := W(1)<<(width-1) - 1
	for i, v := range values {
		values[i] = v ^ W(int64(v)>>63)&magnitude
	}
}
