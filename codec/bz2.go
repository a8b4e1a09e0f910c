package codec

import (
	"bytes"
	"compress/bzip2"
	"errors"
	"io"

	bzip2writer "github.com/dsnet/compress/bzip2"

	"github.com/gozarr/gozarr/internal/compress/lz77"
)

func init() {
	register("numcodecs.bz2", newBZ2, Traits{Kind: BytesToBytes, Lossless: true, Checksum: true})
}

type bz2Codec struct {
	compressor
	level int
}

func newBZ2(s *settings, in Spec) (Codec, error) {
	level := s.integer("level", 1, bzip2writer.BestSpeed, bzip2writer.BestCompression)
	return &bz2Codec{newCompressor(in, s), level}, nil
}

func (c *bz2Codec) Encode(dst, src []byte) ([]byte, error) {
	out := bytes.NewBuffer(dst)
	w, err := bzip2writer.NewWriter(out, &bzip2writer.WriterConfig{Level: c.level})
	if err != nil {
		return nil, err
	}
	_, err = w.Write(src)
	err = errors.Join(err, w.Close())
	return out.Bytes(), err
}

func (c *bz2Codec) Decode(dst, src []byte) ([]byte, error) {
	return c.decompress(dst, src, 16*len(src), c.in.MaxBytes, func(dst, src []byte) (int, error) {
		if len(src) == 0 {
			return 0, io.ErrUnexpectedEOF
		}
		return lz77.ReadAll(dst, bzip2.NewReader(bytes.NewReader(src)))
	})
}
