package codec

import (
	"fmt"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/pool"
	"github.com/gozarr/gozarr/internal/unsafecast"
	"github.com/gozarr/gozarr/internal/wording"
)

// byteChain is the bytes codecs of a pipeline, in encoding order.
type byteChain []bound[BytesCodec]

// decode undoes the chain. The result lies in dst (if given, for the last step), in
// src or in held.
func (c byteChain) decode(dst, src []byte, held *pool.Scope) ([]byte, error) {
	for i := len(c) - 1; i >= 0; i-- {
		s := &c[i]
		var room []byte
		switch {
		case i == 0 && dst != nil:
			room = dst[:0:len(dst)]
		case s.in.Exact:
			room = held.Get(s.in.MaxBytes)[:0]
		case i == 0:
			// A guess, with a margin for small chunks that compress well.
			room = held.Get(min(s.in.MaxBytes, 4*len(src)+16<<10, 64<<20))[:0]
		}
		err := call(s.name, func() (err error) {
			src, err = s.codec.Decode(room, src)
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(src) > s.in.MaxBytes || s.in.Exact && len(src) != s.in.MaxBytes {
			return nil, codecError(s.name, corruptf("decodes to %d bytes, want %d", len(src), s.in.MaxBytes))
		}
	}
	return src, nil
}

// encode runs the chain and appends the result to dst.
func (c byteChain) encode(dst, src []byte) ([]byte, error) {
	var held pool.Scope
	defer held.Release()
	for i := range c {
		s := &c[i]
		if len(src) > s.in.MaxBytes { // It could not be read back.
			return nil, codecError(s.name, fmt.Errorf("%w: it is given %d bytes, and the limit is %d%s",
				gozarr.ErrTooLarge, len(src), s.in.MaxBytes, wording.RaiseChunkLimit))
		}
		room := dst[len(dst):]
		if i < len(c)-1 {
			room = held.Get(pool.CompressedRoom(len(src)))[:0]
		}
		err := call(s.name, func() (err error) {
			src, err = s.codec.Encode(room, src)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if n := len(dst) + len(src); n <= cap(dst) && unsafecast.Address(dst[len(dst):n]) == unsafecast.Address(src) {
		return dst[:n], nil
	}
	return append(dst, src...), nil
}
