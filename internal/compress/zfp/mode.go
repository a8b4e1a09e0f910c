package zfp

import (
	"fmt"
	"math"
)

// A Mode says where each block stops. Every mode of zfp is a choice of these four
// parameters, which its expert mode sets directly.
type Mode struct {
	MinBits int // a shorter block is padded
	MaxBits int // a longer block is cut off
	MaxPrec int // the most bit planes
	MinExp  int // the exponent of the last bit plane of floats; below -1074, it means reversible
}

const (
	maxPlanes      = 64
	maxBlockBits   = 16658 // of 256 float64s, with all their planes
	lowestExponent = -1074 // that of the least float64
)

// Reversible returns the lossless mode.
func Reversible() Mode { return Mode{1, maxBlockBits, maxPlanes, lowestExponent - 1} }

// FixedRate returns the mode that spends rate bits on each value of a block with the given
// number of dimensions. A block of floats has at least room for its exponent.
func FixedRate(rate float64, t Type, dims int) Mode {
	bits := int(min(math.Floor(math.Ldexp(rate, 2*dims)+0.5), math.MaxInt32))
	if t.exponentBits() > 0 {
		bits = max(bits, 1+int(t.exponentBits()))
	}
	return fixedBits(bits)
}

func fixedBits(bits int) Mode { return Mode{bits, bits, maxPlanes, lowestExponent} }

// FixedPrecision returns the mode that keeps a number of bit planes. Zero means all.
func FixedPrecision(planes int) Mode {
	if planes == 0 {
		planes = maxPlanes
	}
	return Mode{1, maxBlockBits, min(planes, maxPlanes), lowestExponent}
}

// FixedAccuracy returns the mode that keeps each float within a tolerance.
func FixedAccuracy(tolerance float64) Mode {
	m := FixedPrecision(maxPlanes)
	if tolerance > 0 {
		m.MinExp = math.Ilogb(tolerance)
	}
	return m
}

// IsReversible reports whether blocks use the lossless transform.
func (m Mode) IsReversible() bool { return m.MinExp < lowestExponent }

// Check returns an error for parameters that zfp does not take.
func (m Mode) Check() error {
	switch {
	case m.MinBits < 0 || m.MinBits > m.MaxBits:
		return fmt.Errorf("the mode gives a block at least %d bits and at most %d", m.MinBits, m.MaxBits)
	case m.MaxPrec < 1 || m.MaxPrec > maxPlanes:
		return fmt.Errorf("the mode has a precision of %d, want 1 to %d", m.MaxPrec, maxPlanes)
	}
	return nil
}
