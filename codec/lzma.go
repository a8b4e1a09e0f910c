package codec

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/lzma"
)

func init() {
	register("numcodecs.lzma", newLZMA, Traits{Kind: BytesToBytes, Lossless: true})
}

// lzmaCodec takes the arguments of Python's lzma.compress.
type lzmaCodec struct {
	compressor
	options lzma.Options
	// unwritable is set if the filters are ones that we cannot apply.
	unwritable error
}

func newLZMA(s *settings, in Spec) (Codec, error) {
	c := &lzmaCodec{}
	o := &c.options
	o.Format = lzma.Format(s.integer("format", int(lzma.XZ), int(lzma.Auto), int(lzma.Raw)))
	check, preset := s.integer("check", -1, -1, 15), s.take("preset")
	if o.Check = lzma.Check(check); !o.Check.Known() {
		if o.Check = lzma.CRC64; check != -1 {
			s.complain("check is %d, want -1, 0, 1, 4 or 10", check)
		}
	}
	filters := s.take("filters")
	switch {
	case o.Format == lzma.Auto:
		s.complain("format 0 is only for reading")
	case o.Format != lzma.XZ && check > 0:
		s.complain("only format 1 has a check")
	case filters != nil && o.Format != lzma.Raw:
		s.complain("numcodecs reads a chain of filters only in format 3")
	case filters != nil && preset != nil:
		s.complain("both preset and filters are given")
	}

	level := uint32(lzma.DefaultPreset)
	if preset != nil && (json.Unmarshal(preset, &level) != nil || !lzma.ValidPreset(level)) {
		s.complain("preset is %s, want an integer from 0 to 9", preset)
		level = lzma.DefaultPreset
	}
	var err error
	o.Chain, err = lzma.ParseChain(filters, level, o.Format)
	if errors.Is(err, errors.ErrUnsupported) {
		c.unwritable = fmt.Errorf("%w: %v", gozarr.ErrUnsupported, err)
	} else if err != nil {
		c.unwritable = invalidf("filters: %v", err)
	}
	// Only a raw stream relies on the configuration to say what its filters are.
	if c.unwritable != nil && o.Format == lzma.Raw {
		return nil, c.unwritable
	}
	c.compressor = newCompressor(in, s)
	c.problem = errors.Join(c.unwritable, c.problem)
	return c, nil
}

func (c *lzmaCodec) Encode(dst, src []byte) ([]byte, error) {
	if c.unwritable != nil {
		return nil, c.unwritable
	}
	return c.options.Append(dst, src)
}

func (c *lzmaCodec) Decode(dst, src []byte) ([]byte, error) {
	return c.decompress(dst, src, 16*len(src), c.in.MaxBytes, c.options.Decode)
}
