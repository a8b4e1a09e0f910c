// Package pco decodes the standalone format of pcodec, versions 0 to 4.1.
//
// A file is a list of chunks, each with its own model. The model's mode splits every number
// into one or two unsigned integers, called latents. A series of latents may be delta encoded,
// and each is then stored as the index of a bin, entropy coded with tANS, and an offset into
// that bin. Decoding undoes these steps on batches that stay in the processor's cache.
//
// The format is described in docs/format.md of github.com/pcodec/pcodec. Comments here point
// out what that page leaves out.
package pco

import (
	"bytes"
	"fmt"
	"sync"

	"github.com/gozarr/gozarr"
)

// A Type is a type of number. The values are the format's.
type Type uint8

// The types of number.
const (
	Uint32 Type = 1 + iota
	Uint64
	Int32
	Int64
	Float32
	Float64
	Uint16
	Int16
	Float16
	Uint8
	Int8
)

// A layout says how the numbers of a type lie in memory.
type layout struct {
	name     string
	bits     uint
	signed   bool // an integer in two's complement
	mantissa uint // the stored bits of a float, or zero
}

var layouts = [...]layout{
	Uint8: {"uint8", 8, false, 0}, Int8: {"int8", 8, true, 0},
	Uint16: {"uint16", 16, false, 0}, Int16: {"int16", 16, true, 0}, Float16: {"float16", 16, false, 10},
	Uint32: {"uint32", 32, false, 0}, Int32: {"int32", 32, true, 0}, Float32: {"float32", 32, false, 23},
	Uint64: {"uint64", 64, false, 0}, Int64: {"int64", 64, true, 0}, Float64: {"float64", 64, false, 52},
}

func (t Type) known() bool { return t >= Uint32 && t <= Int8 }

// String returns the name that Zarr has for the type.
func (t Type) String() string {
	if !t.known() {
		return fmt.Sprintf("unknown type %d", uint8(t))
	}
	return layouts[t].name
}

// TypeNamed returns the type that has the given name in Zarr, if the format has it.
func TypeNamed(name string) (Type, bool) {
	for t := Uint32; t.known(); t++ {
		if layouts[t].name == name {
			return t, true
		}
	}
	return 0, false
}

// The newest versions that are known here.
const (
	newestStandalone         = 3
	newestMajor, newestMinor = 4, 1
)

// A header is the start of a file.
type header struct {
	major, minor uint64
	typ          Type // of the first chunk, or zero if the file is empty and does not say
}

// A decoder holds the tables and buffers for one file at a time.
type decoder struct {
	header
	reader
	mode  mode
	delta delta
	// A chunk always has the primary variable. Its mode and delta encoding may add the others.
	lookbacks, primary, secondary variable
	// statesLeft is how many more tANS states the file may ask for.
	statesLeft int
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// TypeOf returns the type of a file's numbers, or zero if its header is damaged or does not say.
func TypeOf(src []byte) Type {
	h, _ := readHeader(&reader{src: src})
	return h.typ
}

// Decode fills dst with the numbers of the file src, in the host's byte order. The file must
// hold numbers of type t, and exactly as many as fill dst. Errors wrap [gozarr.ErrCorrupt], or
// [gozarr.ErrUnsupported] for a version that cannot be read or a file past the limits.
// The format has no checksum, so damage to the numbers themselves may go unnoticed.
func Decode(dst, src []byte, t Type) error {
	d := decoders.Get().(*decoder)
	d.reader = reader{src: src, tail: d.tail[:0]}
	err := d.decodeFile(dst, t)
	if d.overrun() { // Any other complaint would be about bits that are not there.
		err = corruptf("the stream is cut short after %d bytes", len(src))
	}
	d.src, d.mode.dictionary = nil, nil
	decoders.Put(d)
	return err
}

func (d *decoder) decodeFile(dst []byte, t Type) (err error) {
	if d.header, err = readHeader(&d.reader); err != nil {
		return err
	}
	if d.typ != 0 && d.typ != t {
		return wrongType(d.typ, t)
	}
	size := int(layouts[t].bits / 8)
	want, done := len(dst)/size, 0
	d.statesLeft = statesPerNumber*want + spareStates
	for {
		chunkType := Type(d.read(8))
		if chunkType == 0 {
			break
		}
		if chunkType != t {
			return wrongType(chunkType, t)
		}
		n := int(d.read(24)) + 1
		if n > want-done {
			return corruptf("the stream holds %d numbers or more, want %d", done+n, want)
		}
		if err := d.decodeChunk(dst[done*size:][:n*size], n, layouts[t]); err != nil {
			return err
		}
		done += n
	}
	if done*size != len(dst) {
		return corruptf("the stream holds %d numbers, want %d", done, want)
	}
	if extra := len(d.rest()); extra > 0 {
		return corruptf("%d bytes follow the end of the stream", extra)
	}
	return nil
}

func readHeader(r *reader) (h header, err error) {
	if !bytes.Equal(r.take(4), []byte("pco!")) {
		return header{}, corruptf(`the stream does not start with "pco!"`)
	}
	// Versions 0 and 1 have one version number, for the file and its chunks.
	standalone := r.read(8)
	h.major = standalone
	if standalone > newestStandalone {
		return header{}, fmt.Errorf("%w pco standalone version %d: the newest that can be read is %d",
			gozarr.ErrUnsupported, standalone, newestStandalone)
	}
	if standalone >= 3 {
		h.typ = Type(r.read(8))
	}
	if standalone >= 2 {
		r.read(uint(r.read(6)) + 1) // A hint at the count of numbers, which need not be true.
		if err := r.align(); err != nil {
			return header{}, err
		}
		h.major = r.read(8)
	}
	if h.major >= 4 {
		h.minor = r.read(8)
	}
	if h.major > newestMajor {
		return header{}, fmt.Errorf("%w pco format version %d.%d: the newest that can be read is %d.%d",
			gozarr.ErrUnsupported, h.major, h.minor, newestMajor, newestMinor)
	}
	if rest := r.rest(); h.typ == 0 && len(rest) > 0 {
		h.typ = Type(rest[0])
	}
	return h, nil
}

// unknown reports a value that the format reserves. A newer minor version may have given it a
// meaning; such files can be read as long as they use nothing new.
func (h header) unknown(what string, value uint64) error {
	if h.major == newestMajor && h.minor > newestMinor {
		return fmt.Errorf("%w %s %d of pco format version %d.%d: the newest that is known in full is %d.%d",
			gozarr.ErrUnsupported, what, value, h.major, h.minor, newestMajor, newestMinor)
	}
	return corruptf("there is no %s %d", what, value)
}

func wrongType(got, want Type) error {
	return corruptf("the stream holds numbers of %s, want %s", got, want)
}

func corruptf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", gozarr.ErrCorrupt, fmt.Sprintf(format, args...))
}
