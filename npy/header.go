package npy

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

const (
	magic = "\x93NUMPY"
	// alignment is what the offset of the data is a multiple of.
	alignment      = 64
	maxHeaderBytes = 1 << 20
	maxRank        = 64
)

// A header describes the array in a file.
type header struct {
	typ     dtype.Type
	shape   []int
	fortran bool // the first axis varies fastest
	order   dtype.ByteOrder
	element packing
	start   int // offset of the data
}

// dataBytes returns the length of the data that follows the header.
func (h *header) dataBytes() int { return shapes.Mul(shapes.Count(h.shape), h.element.size) }

// readHeader reads up to the first byte of data, and no further.
func readHeader(r io.Reader) (*header, error) {
	text, start, err := readHeaderText(r)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("%w: the file is truncated inside its .npy header", gozarr.ErrCorrupt)
	}
	if err != nil {
		return nil, err
	}
	dict, err := parseLiteral(text)
	if err != nil {
		return nil, badHeader("%v", err)
	}
	if dict.kind != dictLiteral {
		return nil, badHeader("it is not a dictionary")
	}
	members := map[string]literal{}
	for i := 0; i < len(dict.items); i += 2 {
		members[dict.items[i].text] = dict.items[i+1]
	}

	h := &header{start: start, fortran: members["fortran_order"].number == 1}
	if members["fortran_order"].kind != boolLiteral {
		return nil, badHeader("fortran_order is not True or False")
	}
	var ok bool
	if h.shape, ok = members["shape"].lengths(); !ok {
		return nil, badHeader("shape is not a tuple of lengths")
	}
	if len(h.shape) > maxRank {
		return nil, fmt.Errorf("%w: %d dimensions, and the limit is %d", gozarr.ErrTooLarge, len(h.shape), maxRank)
	}
	if h.typ, h.order, h.element, err = parseDescr(members["descr"]); err != nil {
		return nil, err
	}
	if shapes.Add(h.dataBytes(), start) == math.MaxInt {
		return nil, badHeader("no file can hold shape %s", wording.Shape(h.shape))
	}
	return h, nil
}

func badHeader(format string, args ...any) error {
	return fmt.Errorf("%w: .npy header: %s", gozarr.ErrCorrupt, fmt.Sprintf(format, args...))
}

func readHeaderText(r io.Reader) (text string, end int, err error) {
	var lead [len(magic) + 2]byte
	n, err := io.ReadFull(r, lead[:])
	switch {
	case err == io.EOF:
		return "", 0, fmt.Errorf("%w: not a .npy file: it is empty", gozarr.ErrInvalid)
	case bytes.HasPrefix(lead[:], []byte("PK")):
		return "", 0, fmt.Errorf("%w: not a .npy file but a zip archive: unzip an .npz, and import its members", gozarr.ErrInvalid)
	case !bytes.HasPrefix([]byte(magic), lead[:min(n, len(magic))]):
		return "", 0, fmt.Errorf("%w: not a .npy file", gozarr.ErrInvalid)
	case err != nil:
		return "", 0, err
	}
	major, minor := lead[len(magic)], lead[len(magic)+1]
	if major < 1 || major > 3 || minor != 0 {
		return "", 0, fmt.Errorf("%w: .npy version %d.%d", gozarr.ErrUnsupported, major, minor)
	}
	var length [4]byte
	width := 4
	if major == 1 {
		width = 2
	}
	if _, err := io.ReadFull(r, length[:width]); err != nil {
		return "", 0, err
	}
	size := int(binary.LittleEndian.Uint32(length[:]))
	if size > maxHeaderBytes {
		return "", 0, fmt.Errorf("%w: the .npy header has %d bytes, and the limit is %d", gozarr.ErrTooLarge, size, maxHeaderBytes)
	}
	raw := make([]byte, size)
	if _, err := io.ReadFull(r, raw); err != nil {
		return "", 0, err
	}
	if major < 3 {
		raw = fromLatin1(raw)
	} else if !utf8.Valid(raw) {
		return "", 0, badHeader("it is not UTF-8")
	}
	return string(raw), len(lead) + width + size, nil
}

func fromLatin1(text []byte) (out []byte) {
	for _, b := range text {
		out = utf8.AppendRune(out, rune(b))
	}
	return out
}

// encodeHeader returns what precedes little-endian elements in C order. It fails
// with ErrUnsupported if NumPy has no such fixed-size type.
func encodeHeader(t dtype.Type, shape []int) ([]byte, error) {
	descr, err := formatDescr(t)
	if err != nil {
		return nil, err
	}
	dict := fmt.Sprintf("{'descr': %s, 'fortran_order': False, 'shape': %s, }", descr, wording.Shape(shape))
	padded := func(lead int) int { return shapes.CeilDiv(lead+len(dict)+1, alignment)*alignment - lead }

	encoded := []byte(magic)
	if size := padded(len(magic) + 4); size <= math.MaxUint16 {
		encoded = binary.LittleEndian.AppendUint16(append(encoded, 1, 0), uint16(size))
	} else {
		encoded = binary.LittleEndian.AppendUint32(append(encoded, 2, 0), uint32(padded(len(magic)+6)))
	}
	spaces := bytes.Repeat([]byte{' '}, padded(len(encoded))-len(dict)-1)
	return append(append(append(encoded, dict...), spaces...), '\n'), nil
}
