package pco

import (
	"math"

	"github.com/gozarr/gozarr/internal/minifloat"
	"github.com/gozarr/gozarr/internal/unsafecast"
)

// multiply fills dst with multiples of the float whose bits are base.
//
// The latent of a multiple counts the floats that are whole numbers, outwards from the middle of
// its range, with +0 at the middle and -0 below it. Up to 2^(mantissa+1) that count is the
// number itself. Past that every float is whole, so it counts bit patterns, up to the NaNs.
func multiply(dst []byte, multiples []uint64, number layout, base uint64) {
	switch number.bits {
	case 16:
		multiply16(unsafecast.Slice[uint16](dst), multiples, base)
	case 32:
		multiply32(unsafecast.Slice[uint32](dst), multiples, math.Float32frombits(uint32(base)))
	default:
		multiply64(unsafecast.Slice[uint64](dst), multiples, math.Float64frombits(base))
	}
}

// splitMultiple returns a multiple's sign bit, and its count from zero.
func splitMultiple(latent, top uint64) (sign, count uint64) {
	return ^latent & top, (^latent ^ spread(latent, top)) & (top - 1)
}

func multiply16(dst []uint16, multiples []uint64, base uint64) {
	const dense, denseBits, infinity, quiet = 1 << 11, 0x6800, 0x7c00, 0x200
	half := minifloat.Float16
	factor := half.Decode(base)
	for i, latent := range multiples[:len(dst)] {
		sign, count := splitMultiple(latent, 1<<15)
		whole := float64(count)
		if count >= dense {
			pattern := count - dense + denseBits
			if pattern%(1<<15) > infinity { // A NaN keeps its payload, as in the wider types.
				dst[i] = uint16(pattern | quiet ^ sign)
				continue
			}
			whole = half.Decode(pattern)
		}
		product, _ := half.Encode(whole * factor)
		dst[i] = uint16(product ^ sign)
	}
}

func multiply32(dst []uint32, multiples []uint64, base float32) {
	const dense = 1 << 24
	for i, latent := range multiples[:len(dst)] {
		sign, count := splitMultiple(latent, 1<<31)
		whole := float32(int32(count))
		if count >= dense {
			whole = math.Float32frombits(uint32(count) - dense + math.Float32bits(dense))
		}
		dst[i] = math.Float32bits(whole*base) ^ uint32(sign)
	}
}

func multiply64(dst, multiples []uint64, base float64) {
	const dense = 1 << 53
	for i, latent := range multiples[:len(dst)] {
		sign, count := splitMultiple(latent, 1<<63)
		whole := float64(int64(count))
		if count >= dense {
			whole = math.Float64frombits(count - dense + math.Float64bits(dense))
		}
		dst[i] = math.Float64bits(whole*base) ^ sign
	}
}
