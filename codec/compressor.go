package codec

import (
	"errors"
	"fmt"
	"io"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

// compressor is what the codecs share whose output has no fixed length.
type compressor struct {
	in      Spec
	problem error
}

// Encoded allows for the worst expansion that a real compressor causes, and for
// names, comments, skippable frames and padding.
func (c *compressor) Encoded() Spec {
	out := c.in
	out.MaxBytes, out.Exact = shapes.Add(out.MaxBytes, out.MaxBytes/2+1<<20), false
	return out
}

func (c *compressor) Validate() error { return c.problem }

// decompress runs a decoder that fills a buffer or returns [io.ErrShortBuffer]. It
// starts with dst, or with a guessed size if that is larger and modest, and takes
// more memory only as the decoder runs out, up to most bytes.
func (c *compressor) decompress(dst, src []byte, guess, most int, decode func(dst, src []byte) (int, error)) ([]byte, error) {
	// Decoders are fastest with some room to overrun.
	const slack = 64
	most = min(most, c.in.MaxBytes)
	size := max(cap(dst), min(guess, 16*len(src)+64<<10))
	for {
		if size = min(size, most); size > cap(dst) {
			dst = make([]byte, size+slack)
		}
		dst = dst[:min(cap(dst), size+slack)]
		n, err := decode(dst, src)
		short := errors.Is(err, io.ErrShortBuffer)
		switch {
		case short && size < most:
			size = max(4*size, 4<<10)
		case short && most < c.in.MaxBytes:
			return nil, corruptf("decodes to more than the %d bytes it declares", most)
		case short || err == nil && n > most:
			return nil, tooManyBytes(c.in)
		case errors.Is(err, errors.ErrUnsupported):
			return nil, fmt.Errorf("%w: %v", gozarr.ErrUnsupported, err)
		case err != nil:
			return nil, corruptf("%v", err)
		default:
			return dst[:n], nil
		}
	}
}

// checkDeclared compares the decoded size that a header gives with the input spec.
func (c *compressor) checkDeclared(size int) error {
	switch {
	case c.in.Exact && size != c.in.MaxBytes:
		return corruptf("header declares %d bytes, want %d", size, c.in.MaxBytes)
	case size > c.in.MaxBytes:
		return tooManyBytes(c.in)
	}
	return nil
}

// tooManyBytes reports output past MaxBytes. That is damage, except for elements of
// variable length, whose bound is a limit of the caller's.
func tooManyBytes(in Spec) error {
	if in.Type.Variable() {
		return fmt.Errorf("%w: a chunk decodes to more than the limit of %d bytes%s", gozarr.ErrTooLarge, in.MaxBytes, wording.RaiseChunkLimit)
	}
	return corruptf("decodes to more than %d bytes", in.MaxBytes)
}
