package pco

import (
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// The kinds of mode, by what they make of the primary and the secondary latent.
const (
	classic    = iota // the number, mapped to an unsigned integer of the same order
	intMult           // a multiple of the base, and the remainder
	floatMult         // a multiple of the base, and the error in units of the last place
	floatQuant        // the high bits, and the low bits
	dictionary        // an index into a list of numbers
)

// A mode says how a chunk's numbers are split into latents.
type mode struct {
	kind       uint64
	number     layout
	base       uint64 // an integer, or the bits of a float
	low        uint   // how many bits the secondary latent of floatQuant has
	dictionary []byte // latents, as a part of the stream
}

// unsigned is the type of a number's bits.
type unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

func (m *mode) hasSecondary() bool { return m.kind != classic && m.kind != dictionary }

func (m *mode) read(r *reader, h header, number layout) error {
	*m = mode{kind: r.read(4), number: number}
	float, valid := number.mantissa > 0, true
	switch m.kind {
	case classic:
	case intMult:
		if h.major == 0 {
			return fmt.Errorf("%w: the GCD mode of pco 0.0.0, which no later release reads", gozarr.ErrUnsupported)
		}
		m.base = r.read(number.bits)
		valid = !float && m.base != 0
	case floatMult:
		m.base = floatOfLatent(r.read(number.bits), topBit(number.bits)) & lowBits(number.bits)
		magnitude, infinity := m.base&^topBit(number.bits), topBit(number.bits)-1<<number.mantissa
		valid = float && magnitude != 0 && magnitude < infinity
	case floatQuant:
		m.low = uint(r.read(8))
		valid = m.low > 0 && m.low <= number.mantissa
	case dictionary:
		length := int(r.read(25))
		if err := r.align(); err != nil {
			return err
		}
		m.dictionary = r.take(length * int(number.bits/8))
	default:
		return h.unknown("mode", m.kind)
	}
	if !valid {
		return corruptf("mode %d and its setting do not suit numbers of %s", m.kind, number.name)
	}
	return nil
}

// join makes a batch of numbers of their latents.
func (m *mode) join(dst []byte, primary, secondary *variable) error {
	switch m.number.bits {
	case 8:
		return join(m, dst, primary, secondary)
	case 16:
		return join(m, unsafecast.Slice[uint16](dst), primary, secondary)
	case 32:
		return join(m, unsafecast.Slice[uint32](dst), primary, secondary)
	}
	return join(m, unsafecast.Slice[uint64](dst), primary, secondary)
}

func join[U unsigned](m *mode, dst []U, primary, secondary *variable) error {
	first, second := primary.latents[:len(dst)], secondary.latents[:len(dst)]
	var sign U // The latent of a signed integer has the top bit flipped.
	if m.number.signed {
		sign = top[U]()
	}
	switch m.kind {
	case classic:
		if m.number.mantissa > 0 {
			joinFloats(dst, first)
		} else {
			joinIntegers(dst, first, sign)
		}
	case intMult:
		joinIntMult(dst, first, second, m.base, sign)
	case floatMult:
		multiply(unsafecast.Bytes(dst), first, m.number, m.base)
		if exact := secondary.constant && U(second[0]) == top[U](); !exact {
			addLastPlaces(dst, second)
		}
	case floatQuant:
		return joinFloatQuant(dst, first, second, m.low)
	case dictionary:
		return joinDictionary(dst, first, unsafecast.Slice[U](m.dictionary), sign, m.number.mantissa > 0)
	}
	return nil
}

func top[U unsigned]() U { return ^(^U(0) >> 1) }

// The next functions take the top bit of the width that they work in, which becomes a constant
// where they are inlined. As with latents, the bits above it are arbitrary.

// spread returns all ones if x has the top bit, and otherwise zero. Signs are too irregular to branch on.
func spread(x, top uint64) uint64 { return -(x & top / top) }

// floatOfLatent returns the bits of a float. Its latent has the sign flipped, and for a negative
// float all the other bits too, so that latents sort as floats do.
func floatOfLatent(latent, top uint64) uint64 { return ^latent ^ spread(latent, top)&(top-1) }

func latentOfFloat(float, top uint64) uint64 { return float ^ (spread(float, top) | top) }

// The loops below are kept out of join, where they would run short of registers.

//go:noinline
func joinIntegers[U unsigned](dst []U, latents []uint64, sign U) {
	for i, latent := range latents[:len(dst)] {
		dst[i] = U(latent) ^ sign
	}
}

//go:noinline
func joinFloats[U unsigned](dst []U, latents []uint64) {
	top := uint64(top[U]())
	for i, latent := range latents[:len(dst)] {
		dst[i] = U(floatOfLatent(latent, top))
	}
}

//go:noinline
func joinIntMult[U unsigned](dst []U, multiples, remainders []uint64, base uint64, sign U) {
	remainders = remainders[:len(dst)]
	for i, multiple := range multiples[:len(dst)] {
		dst[i] = U(multiple*base+remainders[i]) ^ sign
	}
}

// joinFloatQuant joins the high bits of each float's latent with the low bits of the float itself.
//
//go:noinline
func joinFloatQuant[U unsigned](dst []U, highs, lows []uint64, low uint) error {
	lows = lows[:len(dst)]
	top, scale := uint64(top[U]()), uint64(1)<<low
	var anyHigh, anyLow uint64
	for i, high := range highs[:len(dst)] {
		anyHigh, anyLow = anyHigh|high, anyLow|lows[i]
		dst[i] = U(floatOfLatent(high*scale, top)&-scale | lows[i])
	}
	if U(anyHigh) > ^U(0)>>low || U(anyLow)>>low != 0 {
		return corruptf("the parts of a float do not fit around bit %d", low)
	}
	return nil
}

// addLastPlaces moves each float by some units in the last place, stored with the top bit flipped.
//
//go:noinline
func addLastPlaces[U unsigned](floats []U, steps []uint64) {
	top := uint64(top[U]())
	for i, step := range steps[:len(floats)] {
		floats[i] = U(floatOfLatent(latentOfFloat(uint64(floats[i]), top)+step^top, top))
	}
}

//go:noinline
func joinDictionary[U unsigned](dst []U, indices []uint64, latents []U, sign U, float bool) error {
	top := uint64(top[U]())
	for i, index := range indices[:len(dst)] {
		index := uint(uint32(index))
		if index >= uint(len(latents)) {
			return corruptf("index %d is outside the dictionary of %d numbers", index, len(latents))
		}
		if float {
			dst[i] = U(floatOfLatent(uint64(latents[index]), top))
		} else {
			dst[i] = latents[index] ^ sign
		}
	}
	return nil
}
