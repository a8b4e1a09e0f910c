// Package picture decodes PNG, JPEG and WebP files to the samples that Python's imagecodecs
// gives: rows of pixels with their channels interleaved, never premultiplied, and 16-bit samples
// in little-endian order.
//
// Go's image libraries undo the compression. This package reads each header first, so that no
// pixels are allocated for a picture that is not the chunk, and converts colours as libjpeg-turbo
// and libwebp do. An error wraps [errors.ErrUnsupported] if the file may be sound.
package picture

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr/internal/shapes"
)

// A Chunk is where a picture is decoded to.
type Chunk struct {
	// Shape must be the picture's height, width and number of channels, but for axes of length 1.
	// Since a filter may have flattened the chunk, either may also be one row of as many samples.
	Shape []int
	// SampleBytes is the size of an element.
	SampleBytes int
	// Bytes has room for exactly the elements of Shape.
	Bytes []byte
}

// A layout is what a header says of the decoded picture.
type layout struct {
	height, width, channels, sampleBytes int
}

func squeezed(shape ...int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(length int) bool { return length == 1 })
}

// check refuses a picture that is not the chunk.
func (c Chunk) check(l layout) error {
	if l.sampleBytes != c.SampleBytes {
		return fmt.Errorf("the picture has samples of %d bits, and the chunk of %d", 8*l.sampleBytes, 8*c.SampleBytes)
	}
	got, want := squeezed(l.height, l.width, l.channels), squeezed(c.Shape...)
	flattened := (len(got) == 1 || len(want) == 1) && shapes.Count(got) == shapes.Count(want)
	if !slices.Equal(got, want) && !flattened {
		return fmt.Errorf("the picture's height, width and channels are %v, and the chunk's shape is %v", []int{l.height, l.width, l.channels}, c.Shape)
	}
	return nil
}

// An unsupportedError names a feature that is not decoded.
type unsupportedError string

func (e unsupportedError) Error() string { return string(e) }
func (unsupportedError) Unwrap() error   { return errors.ErrUnsupported }

// copyChannels fills dst with the chosen bytes of each pixel in src, where a pixel takes size bytes.
func copyChannels(dst, src []byte, size int, chosen []int) {
	for to, from := range chosen {
		for ; to < len(dst); to, from = to+len(chosen), from+size {
			dst[to] = src[from]
		}
	}
}

func clampByte(v int32) byte { return byte(min(max(v, 0), 255)) }
