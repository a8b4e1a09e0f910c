// Package lzma reads and writes the three formats of Python's lzma module.
//
// The compression is ulikunitz/xz's. The containers are read here because that
// library takes no filter chain, and allocates whatever dictionary a header asks for.
package lzma

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"

	"github.com/ulikunitz/xz/lzma"

	"github.com/gozarr/gozarr/internal/compress/lz77"
)

// Format is the container. The values are Python's.
type Format int

const (
	// Auto reads XZ or Alone, and writes XZ.
	Auto Format = iota
	XZ
	// Alone is the legacy .lzma format.
	Alone
	// Raw has no header, so the chain must be known.
	Raw
)

// Options say how to write a stream, and how to read a raw one.
type Options struct {
	Format Format
	Check  Check
	Chain  Chain
}

var le = binary.LittleEndian

// Decode returns how many bytes it wrote, or [io.ErrShortBuffer].
func (o *Options) Decode(dst, src []byte) (n int, err error) {
	switch {
	case o.Format == Raw:
		n, src, err = o.Chain.decode(dst, src, -1)
	case bytes.HasPrefix(src, []byte(xzMagic)):
		return decodeXZ(dst, src)
	case o.Format == XZ:
		err = errors.New("no xz header")
	case len(src) < lzma.HeaderLen:
		err = io.ErrUnexpectedEOF
	default:
		c := Chain{lzma1: true}
		if c.properties, err = lzma.PropertiesForCode(src[0]); err == nil {
			n, src, err = c.decode(dst, src[lzma.HeaderLen:], int64(le.Uint64(src[5:])))
		}
	}
	if err == nil && len(src) > 0 {
		return 0, fmt.Errorf("%d stray bytes follow the stream", len(src))
	}
	return n, err
}

// Append appends the stream for src.
func (o *Options) Append(dst, src []byte) ([]byte, error) {
	if o.Format == Alone || o.Format == Raw {
		return o.Chain.encode(dst, src, o.Format == Alone)
	}
	return o.appendXZ(dst, src)
}

// decode reads a raw stream, of a known size or -1, and returns what follows it.
func (c *Chain) decode(dst, src []byte, size int64) (n int, rest []byte, err error) {
	// No match can reach further back than dst is long, whatever the writer allowed.
	dictionary := min(max(len(dst)+1, lzma.MinDictCap), math.MaxInt32)
	in := bytes.NewReader(src)
	var r io.Reader
	if c.lzma1 {
		header := le.AppendUint64(le.AppendUint32([]byte{c.properties.Code()}, uint32(dictionary)), uint64(size))
		r, err = lzma.NewReader(io.MultiReader(bytes.NewReader(header), in))
	} else {
		r, err = lzma.Reader2Config{DictCap: dictionary}.NewReader2(in)
	}
	if err == nil {
		n, err = lz77.ReadAll(dst, r)
	}
	if err != nil {
		return 0, nil, err
	}
	if r2, ok := r.(*lzma.Reader2); ok && !r2.EOS() {
		return 0, nil, io.ErrUnexpectedEOF
	}
	c.undoDeltas(dst[:n])
	return n, src[len(src)-in.Len():], nil
}

// dictionaryFor returns a size that suits n bytes. It is a power of two, which is
// how readers recognise a legacy header.
func (c *Chain) dictionaryFor(n int) int {
	return max(lzma.MinDictCap, min(1<<bits.Len(uint(n)), 1<<(bits.Len(uint(c.dictionary))-1), 1<<30))
}

// encode appends a raw stream, or a legacy one with its header.
func (c *Chain) encode(dst, src []byte, header bool) ([]byte, error) {
	if len(c.distances) > 0 {
		src = bytes.Clone(src)
		c.applyDeltas(src)
	}
	out, properties := bytes.NewBuffer(dst), c.properties
	var w io.WriteCloser
	var err error
	if c.lzma1 {
		w, err = lzma.WriterConfig{Properties: &properties, DictCap: c.dictionaryFor(len(src)), EOSMarker: true}.NewWriter(out)
	} else {
		w, err = lzma.Writer2Config{Properties: &properties, DictCap: c.dictionaryFor(len(src))}.NewWriter2(out)
	}
	if err != nil {
		return nil, err
	}
	_, err = w.Write(src)
	if err := errors.Join(err, w.Close()); err != nil {
		return nil, err
	}
	if c.lzma1 && !header {
		return append(out.Bytes()[:len(dst)], out.Bytes()[len(dst)+lzma.HeaderLen:]...), nil
	}
	return out.Bytes(), nil
}
