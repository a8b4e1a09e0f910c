package deflate

import (
	"errors"
	"io"
	"sync"

	"github.com/gozarr/gozarr/internal/compress/lz77"
)

// The format is that of RFC 1951.
const (
	endOfBlock      = 256
	lengthSymbols   = 286
	distanceSymbols = 30

	storedBlock, fixedBlock, dynamicBlock = 0, 1, 2
)

// headerOrder is that of the lengths of the code that a block's other codes are written in.
var headerOrder = [...]int{16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15}

var (
	errCode     = errors.New("invalid Huffman code")
	errDistance = errors.New("match starts outside the stream")
)

// inflater decodes a block with a fast loop, which stops at anything unusual (a long
// code, either end of a buffer, damage), and a plain step that gets past it.
type inflater struct {
	dst, src []byte
	in, out  int
	// The low count bits of bits are the next of the stream; any above them follow those.
	bits  uint64
	count uint
	// pending is the length of a match whose distance comes next, or 0.
	pending int

	*blockCodes
	dynamic blockCodes
	builder tableBuilder
}

var inflaters = sync.Pool{New: func() any { return new(inflater) }}

// inflate decodes the DEFLATE stream at the start of src, and returns what follows it.
func inflate(dst, src []byte) (n int, rest []byte, err error) {
	return inflateWith((*inflater).run, dst, src)
}

func inflateWith(run func(*inflater), dst, src []byte) (n int, rest []byte, err error) {
	f := inflaters.Get().(*inflater)
	f.dst, f.src, f.in, f.out, f.bits, f.count, f.pending = dst, src, 0, 0, 0, 0, 0
	for last := false; !last && err == nil; {
		last = f.take(1) == 1
		err = f.block(run)
		if f.overrun() {
			err = errTruncated
		}
	}
	if err == nil {
		f.alignToByte()
		n, rest = f.out, src[f.in:]
	}
	f.dst, f.src = nil, nil
	inflaters.Put(f)
	return n, rest, err
}

// refill makes at least 56 bits ready. Past the end of the input they are zeros.
func (f *inflater) refill() {
	if f.in+8 <= len(f.src) {
		f.bits |= le.Uint64(f.src[f.in:]) << (f.count & 63)
		f.in += int(63-f.count) / 8
		f.count |= 56
		return
	}
	for ; f.count < 56; f.in, f.count = f.in+1, f.count+8 {
		if f.in < len(f.src) {
			f.bits |= uint64(f.src[f.in]) << f.count
		}
	}
}

// overrun reports whether more bits have been used than the input has.
func (f *inflater) overrun() bool { return f.in-int(f.count/8) > len(f.src) }

func (f *inflater) take(n uint) int {
	if f.count < n {
		f.refill()
	}
	value := int(f.bits & (1<<n - 1))
	f.bits, f.count = f.bits>>n, f.count-n
	return value
}

// symbol returns the next symbol of a code, or one past any alphabet.
func (f *inflater) symbol(c *code) int {
	if f.count < maxCodeLength {
		f.refill()
	}
	symbol, length := c.decode(f.bits)
	f.bits, f.count = f.bits>>length, f.count-length
	return symbol
}

func (f *inflater) alignToByte() { f.in, f.bits, f.count = f.in-int(f.count/8), 0, 0 }

func (f *inflater) block(run func(*inflater)) error {
	switch f.take(2) {
	case storedBlock:
		return f.copyStored()
	case fixedBlock:
		f.blockCodes = fixedCodes()
	case dynamicBlock:
		if err := f.readCodes(); err != nil {
			return err
		}
	default:
		return errors.New("invalid block type")
	}
	for {
		run(f)
		if end, err := f.step(); end || err != nil || f.overrun() {
			return err
		}
	}
}

func (f *inflater) copyStored() error {
	f.alignToByte()
	if f.in+4 > len(f.src) {
		return errTruncated
	}
	n, body := int(le.Uint16(f.src[f.in:])), f.src[f.in+4:]
	switch {
	case le.Uint16(f.src[f.in+2:]) != ^uint16(n):
		return errors.New("invalid stored block length")
	case n > len(body):
		return errTruncated
	case n > len(f.dst)-f.out:
		return io.ErrShortBuffer
	}
	f.out += copy(f.dst[f.out:], body[:n])
	f.in += 4 + n
	return nil
}

// readCodes reads the header of a dynamic block.
func (f *inflater) readCodes() error {
	literals, distances, headers := 257+f.take(5), 1+f.take(5), 4+f.take(4)
	if literals > lengthSymbols || distances > distanceSymbols {
		return errCode
	}
	var headerLengths [len(headerOrder)]uint8
	for _, symbol := range headerOrder[:headers] {
		headerLengths[symbol] = uint8(f.take(3))
	}
	var header code
	if !header.init(headerLengths[:]) {
		return errCode
	}

	var space [lengthSymbols + distanceSymbols]uint8
	lengths := space[:literals+distances]
	for at := 0; at < len(lengths); {
		value, repeat := uint8(0), 1
		switch symbol := f.symbol(&header); {
		case symbol < 16:
			value = uint8(symbol)
		case symbol == 16 && at > 0:
			value, repeat = lengths[at-1], 3+f.take(2)
		case symbol == 17:
			repeat = 3 + f.take(3)
		case symbol == 18:
			repeat = 11 + f.take(7)
		default:
			return errCode
		}
		if repeat > len(lengths)-at {
			return errCode
		}
		for ; repeat > 0; at, repeat = at+1, repeat-1 {
			lengths[at] = value
		}
	}

	f.blockCodes = &f.dynamic
	if lengths[endOfBlock] == 0 || !f.literal.init(lengths[:literals]) || !f.distance.init(lengths[literals:]) {
		return errCode
	}
	width := uint(maxTableBits)
	if len(f.src)-f.in < 8<<10 {
		width -= 2 // Too little is left to pay for filling the widest table.
	}
	f.builder.fill(f.blockCodes, width)
	return nil
}

// step decodes one literal or match, or the rest of a pending match, with every check.
func (f *inflater) step() (end bool, err error) {
	length := f.pending
	if f.pending = 0; length == 0 {
		switch symbol := f.symbol(&f.literal); {
		case symbol == endOfBlock:
			return true, nil
		case symbol >= lengthSymbols:
			return false, errCode
		case f.out == len(f.dst):
			return false, io.ErrShortBuffer
		case symbol < endOfBlock:
			f.dst[f.out] = byte(symbol)
			f.out++
			return false, nil
		default:
			base, extra := lengthRange(symbol)
			length = base + f.take(extra)
		}
	}
	symbol := f.symbol(&f.distance)
	if symbol >= distanceSymbols {
		return false, errCode
	}
	base, extra := distanceRange(symbol)
	distance := base + f.take(extra)
	switch {
	case distance > f.out:
		return false, errDistance
	case length > len(f.dst)-f.out:
		return false, io.ErrShortBuffer
	}
	lz77.Repeat(f.dst, f.out, distance, length)
	f.out += length
	return false, nil
}
