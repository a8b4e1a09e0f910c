package choose

import (
	"slices"

	"github.com/gozarr/gozarr/internal/shapes"
)

// A candidate is a lossless chain that zarr-python and TensorStore both read. A shuffle is
// always Blosc's, because TensorStore has no other.
type candidate struct {
	method  method
	shuffle shuffling
}

type method int

const (
	fastLZ4      method = iota // in Blosc, which stores what does not compress as it is
	quickZstd                  // level 3, which Blosc calls 2
	thoroughZstd               // level 7, which Blosc calls 4: as fast to read, and a third as fast to write
)

// A shuffling is spelled as Blosc's setting is.
type shuffling string

const (
	noShuffle   shuffling = "noshuffle"
	byteShuffle shuffling = "shuffle"
	bitShuffle  shuffling = "bitshuffle"
)

// standard is the compression that an array has by default.
var standard = candidate{quickZstd, noShuffle}

// bySpeed has every candidate, the fastest to read first. Shuffled bytes decode faster than
// plain ones, since the planes of noise are stored and the others have long matches.
var bySpeed = []candidate{
	{fastLZ4, noShuffle}, {fastLZ4, byteShuffle}, {fastLZ4, bitShuffle},
	{quickZstd, byteShuffle}, {thoroughZstd, byteShuffle},
	standard, {thoroughZstd, noShuffle},
	{quickZstd, bitShuffle}, {thoroughZstd, bitShuffle},
}

func (c candidate) inBlosc() bool    { return c.method == fastLZ4 || c.shuffle != noShuffle }
func (c candidate) isThorough() bool { return c.method == thoroughZstd }

func (c candidate) String() string {
	if !c.inBlosc() {
		return [...]string{quickZstd: "zstd:3", thoroughZstd: "zstd:7"}[c.method]
	}
	return [...]string{fastLZ4: "blosc:lz4,5,", quickZstd: "blosc:zstd,2,", thoroughZstd: "blosc:zstd,4,"}[c.method] + string(c.shuffle)
}

// candidates returns those that suit the target, in order of preference.
func (t Target) candidates() []candidate {
	suitable := slices.DeleteFunc(slices.Clone(bySpeed), func(c candidate) bool { return !t.suits(c) })
	if t.Format != 2 {
		return suitable
	}
	// In v2 only zstd has a checksum, which is given up for a smaller size but not for speed.
	checked := slices.DeleteFunc(slices.Clone(suitable), candidate.inBlosc)
	return append(checked, slices.DeleteFunc(suitable, func(c candidate) bool { return !c.inBlosc() })...)
}

func (t Target) suits(c candidate) bool {
	const (
		maxBloscWidth = 255
		// Blosc takes less than 2 GiB, and a chunk of a variable-length type has no known size.
		maxBloscChunk = 1 << 30
	)
	width := t.Type.Size()
	switch {
	case c.inBlosc() && (t.Type.Variable() || t.bytes(t.Chunks) > maxBloscChunk):
		return false
	case c.method == fastLZ4 && t.mostlyPadding():
		return false
	case c.shuffle == byteShuffle:
		return width > 1 && width <= maxBloscWidth
	case c.shuffle == bitShuffle:
		// Blosc leaves a block unshuffled unless its elements come in eights. Only the
		// last block of a chunk can fail that, if the width is a power of two.
		fewLeftOver := shapes.Count(t.Chunks)%8 == 0 || t.bytes(t.Chunks) > 8*lz4StreamBytes*width
		return fewLeftOver && slices.Contains([]int{1, 2, 4, 8, 16}, width)
	}
	return true
}

// mostlyPadding reports whether the chunks reach far past the shape. The sample leaves that
// padding out, and LZ4 cannot store it in less than one byte for 255.
func (t Target) mostlyPadding() bool {
	padded := 1
	for axis, length := range t.Chunks {
		padded = shapes.Mul(padded, shapes.Mul(shapes.CeilDiv(t.Shape[axis], length), length))
	}
	return padded/2 > shapes.Count(t.Shape)
}
