package deflate

import (
	"bytes"
	"io"

	"github.com/klauspost/compress/flate"
)

// inflate decodes the DEFLATE stream at the start of src, and returns what follows it.
func inflate(dst, src []byte) (n int, rest []byte, err error) {
	in := bytes.NewReader(src)
	r := flate.NewReader(in)
	var extra [1]byte
	for err == nil {
		var m int
		if n < len(dst) {
			m, err = r.Read(dst[n:])
		} else if m, err = r.Read(extra[:]); m > 0 {
			return 0, nil, io.ErrShortBuffer
		}
		n += m
	}
	if err != io.EOF {
		return 0, nil, err
	}
	return n, src[len(src)-in.Len():], nil
}
