package codec

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/compress/blosc"
)

func init() {
	Register("blosc", bloscFactory(true))
	Register("numcodecs.blosc", bloscFactory(false))
}

// bloscCodec needs its configuration only to write: a frame describes itself.
type bloscCodec struct {
	compressor
	options blosc.Options
}

// bloscFactory serves the v3 codec, which names its shuffles and leaves nothing out,
// and numcodecs', which numbers them and has defaults. Each reads the other's form.
func bloscFactory(v3 bool) Factory {
	return func(raw json.RawMessage, in Spec) (Codec, error) {
		s, err := parseSettings(raw)
		if err != nil {
			return nil, err
		}
		if v3 {
			s.require("cname", "clevel", "shuffle", "blocksize")
		}
		shuffle := bloscShuffle(s, v3)
		if v3 && shuffle != blosc.NoShuffle {
			s.require("typesize")
		}
		if v3 && shuffle == blosc.NoShuffle && string(s.unread["typesize"]) == "0" {
			s.take("typesize") // The specification has it ignored, and writers leave it 0.
		}
		elementSize := 1
		if in.Exact && !in.Type.Variable() {
			elementSize = in.Type.Size()
		}
		o := blosc.Options{
			Compressor: blosc.Compressor(s.choice("cname", int(blosc.LZ4), blosc.CompressorNames())),
			Level:      s.integer("clevel", 5, 0, blosc.MaxLevel),
			Shuffle:    shuffle,
			TypeSize:   s.integer("typesize", elementSize, 1, math.MaxInt32),
			BlockSize:  s.integer("blocksize", 0, 0, math.MaxInt32),
		}
		if shuffle == bloscAutoShuffle {
			if o.Shuffle = blosc.ByteShuffle; o.TypeSize == 1 {
				o.Shuffle = blosc.BitShuffle
			}
		}
		if in.Exact && in.MaxBytes > blosc.MaxInput {
			s.complain("a chunk of %d bytes is over Blosc's limit of %d", in.MaxBytes, blosc.MaxInput)
		}
		return &bloscCodec{compressor{in, s.finish()}, o}, nil
	}
}

const bloscAutoShuffle blosc.Shuffle = -1

func bloscShuffle(s *settings, v3 bool) blosc.Shuffle {
	raw := s.unread["shuffle"]
	if len(raw) > 0 && raw[0] == '"' {
		if !v3 {
			s.complain("shuffle is %s, want -1, 0, 1 or 2", raw)
		}
		return blosc.Shuffle(s.choice("shuffle", int(blosc.ByteShuffle), []string{"noshuffle", "shuffle", "bitshuffle"}))
	}
	if v3 {
		s.complain("shuffle is %s, want one of noshuffle, shuffle, bitshuffle", raw)
	}
	return blosc.Shuffle(s.integer("shuffle", int(blosc.ByteShuffle), int(bloscAutoShuffle), int(blosc.BitShuffle)))
}

func (c *bloscCodec) Encode(dst, src []byte) ([]byte, error) {
	if len(src) > blosc.MaxInput {
		return nil, fmt.Errorf("%w: %d bytes, and Blosc's limit is %d", gozarr.ErrTooLarge, len(src), blosc.MaxInput)
	}
	return blosc.Append(dst, src, c.options)
}

func (c *bloscCodec) Decode(dst, src []byte) ([]byte, error) {
	r, err := c.open(src)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	// Memory beyond dst is taken only as the blocks before it prove to be there.
	for size := r.Size(); len(dst) < size; {
		done := len(dst)
		end := min(size, max(cap(dst), 4*done, 16*len(src)))
		dst = slices.Grow(dst, end-done)[:end]
		if err := r.ReadRange(dst[done:], done); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func (c *bloscCodec) NewReader(src []byte) (Reader, error) {
	r, err := c.open(src)
	if err != nil {
		return nil, err
	}
	return r, nil
}

func (c *bloscCodec) open(src []byte) (bloscReader, error) {
	r, err := blosc.NewReader(src)
	if err != nil {
		return bloscReader{}, corruptf("%v", err)
	}
	if err := c.checkDeclared(r.Size()); err != nil {
		r.Close()
		return bloscReader{}, err
	}
	return bloscReader{r}, nil
}

type bloscReader struct{ *blosc.Reader }

func (r bloscReader) ReadRange(p []byte, offset int) error {
	if err := r.Reader.ReadRange(p, offset); err != nil {
		return corruptf("%v", err)
	}
	return nil
}

func (r bloscReader) Close() error {
	r.Reader.Close()
	return nil
}
