// Package keyencoding turns a chunk's coordinates into its key, relative to its
// array, and back.
package keyencoding

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/chunkkey"
	"github.com/gozarr/gozarr/metadata"
)

// An Encoding is "default", with keys such as c/1/2, or "v2", with keys such as
// 1.2. The zero Encoding is "default" with slashes.
type Encoding struct {
	v2, dotted bool
}

// New returns the encoding that k describes. An empty name is "default", and an
// empty separator is "/" for "default" and "." for "v2".
func New(k metadata.KeyEncoding) (Encoding, error) {
	if k.Name != "" && k.Name != "default" && k.Name != "v2" {
		return Encoding{}, fmt.Errorf("%w: chunk key encoding %q", gozarr.ErrUnsupported, k.Name)
	}
	if k.Separator != "" && k.Separator != "." && k.Separator != "/" {
		return Encoding{}, fmt.Errorf(`%w: chunk key separator %q is neither "/" nor "."`, gozarr.ErrInvalid, k.Separator)
	}
	v2 := k.Name == "v2"
	return Encoding{v2: v2, dotted: k.Separator == "." || k.Separator == "" && v2}, nil
}

func (e Encoding) separator() string {
	if e.dotted {
		return "."
	}
	return "/"
}

// Append appends a chunk's key to dst.
func (e Encoding) Append(dst []byte, coords []int) []byte {
	return chunkkey.Append(dst, !e.v2, e.separator()[0], coords)
}

// Key returns a chunk's key.
func (e Encoding) Key(coords []int) string {
	var scratch [64]byte
	return string(e.Append(scratch[:0], coords))
}

// Parse returns the coordinates of a chunk of an array with rank dimensions. It
// accepts only what [Encoding.Key] returns, so "c/01" and "c/+1" are no keys.
func (e Encoding) Parse(key string, rank int) ([]int, bool) {
	coords := []int{}
	if rank > 0 {
		for part := range strings.SplitSeq(strings.TrimPrefix(key, "c"+e.separator()), e.separator()) {
			c, err := strconv.Atoi(part)
			if err != nil || c < 0 {
				return nil, false
			}
			coords = append(coords, c)
		}
	}
	if len(coords) != rank || e.Key(coords) != key {
		return nil, false
	}
	return coords, true
}
