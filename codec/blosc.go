package codec

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/blosc"
)

func init() {
	register("blosc", bloscBuilder(true), Traits{Kind: BytesToBytes, V2ID: "blosc", Lossless: true, Shorthand: bloscShorthand})
	register("numcodecs.blosc", bloscBuilder(false), Traits{Kind: BytesToBytes, Lossless: true})
}

// bloscCodec needs its configuration only to write: a frame describes itself.
type bloscCodec struct {
	compressor
	options blosc.Options
}

// bloscBuilder serves the v3 codec, which names its shuffles and leaves nothing out,
// and numcodecs', which numbers them and has defaults. Each reads the other's form.
func bloscBuilder(v3 bool) builder {
	return func(s *settings, in Spec) (Codec, error) {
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
		if v3 {
			s.mended["shuffle"] = fmt.Appendf(nil, "%q", bloscShuffleNames[o.Shuffle])
		} else {
			s.mended["shuffle"] = fmt.Appendf(nil, "%d", shuffle)
		}
		if in.Exact && in.MaxBytes > blosc.MaxInput {
			s.complain("a chunk of %d bytes is over Blosc's limit of %d", in.MaxBytes, blosc.MaxInput)
		}
		return &bloscCodec{newCompressor(in, s), o}, nil
	}
}

const bloscAutoShuffle blosc.Shuffle = -1

// bloscShuffleNames is indexed by [blosc.Shuffle].
var bloscShuffleNames = []string{"noshuffle", "shuffle", "bitshuffle"}

func bloscShuffle(s *settings, v3 bool) blosc.Shuffle {
	raw := s.unread["shuffle"]
	if len(raw) > 0 && raw[0] == '"' {
		if !v3 {
			s.complain("shuffle is %s, want -1, 0, 1 or 2", raw)
		}
		if i := slices.Index([]string{`"NONE"`, `"BYTE"`, `"BIT"`}, string(raw)); i >= 0 { // as GDAL writes them
			s.unread["shuffle"] = fmt.Appendf(nil, "%q", bloscShuffleNames[i])
			s.complain("shuffle is %s, want %s", raw, s.unread["shuffle"])
		}
		return blosc.Shuffle(s.choice("shuffle", int(blosc.ByteShuffle), bloscShuffleNames))
	}
	if v3 {
		s.complain("shuffle is %s, want one of noshuffle, shuffle, bitshuffle", raw)
	}
	return blosc.Shuffle(s.integer("shuffle", int(blosc.ByteShuffle), int(bloscAutoShuffle), int(blosc.BitShuffle)))
}

func bloscShorthand(settings []string, t dtype.Type) (json.RawMessage, error) {
	level, words, err := shorthandLevel("blosc", settings, 5, slices.Concat(blosc.CompressorNames(), bloscShuffleNames)...)
	cname, shuffle := "lz4", "shuffle"
	for _, word := range words {
		if slices.Contains(bloscShuffleNames, word) {
			shuffle = word
		} else {
			cname = word
		}
	}
	width := t.Size()
	if width < 1 || width > 255 { // Blosc's header has one byte for it.
		width = 1
	}
	return fmt.Appendf(nil, `{"cname":%q,"clevel":%d,"shuffle":%q,"typesize":%d,"blocksize":0}`, cname, level, shuffle, width), err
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

func (c *bloscCodec) withNonce(dst, frame, nonce []byte) []byte {
	return blosc.WithNonce(dst, frame, nonce)
}

func (c *bloscCodec) NewReader(src []byte) (Reader, error) { return c.open(src) }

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
	return asCorrupt(r.Reader.ReadRange(p, offset))
}

func (r bloscReader) Close() error {
	r.Reader.Close()
	return nil
}
