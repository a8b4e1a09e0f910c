package codec

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

// compressor is what the codecs share whose output has no fixed length.
type compressor struct{ base }

// newCompressor is called once all settings have been read. Its bound on the output allows
// for the worst expansion that a real compressor causes, and for names, comments, skippable
// frames and padding.
func newCompressor(in Spec, s *settings) compressor {
	out := in
	out.MaxBytes, out.Exact = shapes.Add(in.MaxBytes, in.MaxBytes/2+1<<20), false
	return compressor{base{in, out, s.finish()}}
}

// shorthandLevel reads the settings of a [Traits.Shorthand], as in "blosc:zstd,3" or
// "blosc:cname=zstd,clevel=3". A number replaces the default level. Any other setting must
// be one of the allowed words, and is returned among the words.
func shorthandLevel(name string, settings []string, level int, allowed ...string) (_ int, words []string, _ error) {
	for _, setting := range settings {
		label, value, labelled := strings.Cut(setting, "=")
		if !labelled || !slices.Contains([]string{"level", "clevel", "cname", "shuffle"}, label) {
			value = setting
		}
		if n, err := strconv.Atoi(value); err == nil && label != "shuffle" && label != "cname" {
			level = n
		} else if slices.Contains(allowed, value) {
			words = append(words, value)
		} else {
			return 0, nil, noSuchSetting(name, setting)
		}
	}
	return level, words, nil
}

func noSuchSetting(name, setting string) error {
	return fmt.Errorf("%s has no setting %q (as in zstd:3, gzip:5, blosc:zstd,3,bitshuffle)", name, setting)
}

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
