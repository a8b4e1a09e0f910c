package lz77

import "io"

// ReadAll reads r to its end into dst and returns the length, or
// [io.ErrShortBuffer] if r holds more than dst.
func ReadAll(dst []byte, r io.Reader) (int, error) {
	var beyond [1]byte
	for n := 0; ; {
		into := dst[n:]
		if len(into) == 0 {
			into = beyond[:]
		}
		m, err := r.Read(into)
		if n += m; n > len(dst) {
			return 0, io.ErrShortBuffer
		}
		if err == io.EOF {
			return n, nil
		}
		if err != nil {
			return 0, err
		}
	}
}
