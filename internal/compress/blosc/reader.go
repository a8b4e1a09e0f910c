package blosc

import (
	"errors"
	"fmt"
	"sync"

	"github.com/gozarr/gozarr/internal/compress/shuffle"
	"github.com/gozarr/gozarr/internal/pool"
)

// A Reader decodes the parts of a frame that are asked for, and keeps the last
// block. It is for one goroutine.
type Reader struct {
	frame

	// The current block holds the bytes from start to end.
	start, end int
	mode       Shuffle
	streams    []stream
	// planes has each byte of the block's elements, or the eight rows of its bits.
	planes [][]byte
	// Every plane is decoded up to element ready.
	ready int

	// tile has the planes, made from their bits, of the elements from tileStart on.
	tile      [][]byte
	tileStart int

	blockSpace, tileSpace []byte
}

var readers = sync.Pool{New: func() any { return new(Reader) }}

// NewReader checks the header of src, which it keeps until it is closed. Bytes
// after the frame are ignored.
func NewReader(src []byte) (*Reader, error) {
	f, err := parseFrame(src)
	if err != nil {
		return nil, err
	}
	r := readers.Get().(*Reader)
	r.frame = f
	return r, nil
}

// Size returns the decoded length that the header declares.
func (r *Reader) Size() int { return r.size }

// Close recycles the reader.
func (r *Reader) Close() {
	pool.Put(r.blockSpace)
	pool.Put(r.tileSpace)
	clear(r.streams[:cap(r.streams)])
	clear(r.planes[:cap(r.planes)])
	clear(r.tile[:cap(r.tile)])
	*r = Reader{streams: r.streams, planes: r.planes, tile: r.tile}
	readers.Put(r)
}

// ReadRange fills p with the decoded bytes from offset on, and writes nowhere else.
func (r *Reader) ReadRange(p []byte, offset int) error {
	if offset < 0 || len(p) > r.size-offset {
		return fmt.Errorf("%d bytes at %d are outside a frame of %d", len(p), offset, r.size)
	}
	if r.flags&storedFlag != 0 {
		copy(p, r.data[headerSize+offset:])
		return nil
	}
	for len(p) > 0 {
		var err error
		if offset < r.start || offset >= r.end {
			err = r.openBlock(offset / r.blockSize)
		}
		n := min(len(p), r.end-offset)
		switch {
		case err != nil:
		case r.mode == NoShuffle:
			err = r.readPlain(p[:n], offset-r.start)
		default:
			err = r.readShuffled(p[:n], offset-r.start)
		}
		if err != nil {
			r.start, r.end = 0, 0
			return fmt.Errorf("block %d: %w", offset/r.blockSize, err)
		}
		p, offset = p[n:], offset+n
	}
	return nil
}

// openBlock finds the streams of a block, and decodes nothing.
func (r *Reader) openBlock(index int) error {
	r.start = index * r.blockSize
	r.end = min(r.start+r.blockSize, r.size)
	length := r.end - r.start
	count := r.frame.streams(length)
	if length%count != 0 {
		return errors.New("size is no multiple of the type size")
	}
	if r.blockSpace == nil {
		r.blockSpace = pool.Get(min(r.blockSize, r.size))
	}
	r.mode, r.ready, r.tileStart = r.shuffle(length), 0, -1
	r.streams, r.planes = r.streams[:0], r.planes[:0]

	at, size := int(le.Uint32(r.data[headerSize+4*index:])), length/count
	for i := range count {
		if at < r.tableEnd() || at+4 > len(r.data) || int(le.Uint32(r.data[at:])) > len(r.data)-at-4 {
			return errors.New("stream lies outside the frame")
		}
		s := stream{src: r.data[at+4:][:le.Uint32(r.data[at:])], out: r.blockSpace[i*size:][:size]}
		if len(s.src) == size {
			s.out, s.ready = s.src, size
		}
		r.streams, r.planes = append(r.streams, s), append(r.planes, s.out)
		at += 4 + len(s.src)
	}
	if count == 1 && r.mode != NoShuffle {
		r.planes = shuffle.Planes(r.planes[:0], r.streams[0].out, r.typeSize)
	}
	return nil
}

func (r *Reader) readPlain(p []byte, offset int) error {
	size := len(r.streams[0].out)
	for len(p) > 0 {
		s, at := &r.streams[offset/size], offset%size
		n := min(len(p), size-at)
		if n == size && s.ready == 0 {
			if err := decodeStream(r.format(), p[:n], s.src); err != nil {
				return err
			}
		} else {
			if err := s.advance(r.format(), at+n); err != nil {
				return err
			}
			copy(p[:n], s.out[at:])
		}
		p, offset = p[n:], offset+n
	}
	return nil
}

func (r *Reader) readShuffled(p []byte, offset int) error {
	size, elements := r.typeSize, len(r.planes[0])
	if end := offset + len(p); end > r.ready*size {
		if err := r.decodePlanes((end + size - 1) / size); err != nil {
			return err
		}
	}
	for len(p) > 0 {
		element, within := offset/size, offset%size
		if element == elements {
			// Bytes after the last element, which only an unsplit block has, stay in place.
			copy(p, r.streams[0].out[offset:])
			return nil
		}
		planes, first := r.planes, element
		if r.mode == BitShuffle {
			planes, first = r.tileAt(element), element%shuffle.Tile
		}
		n := min(len(p)/size, len(planes[0])-first) * size
		if n > 0 && within == 0 {
			shuffle.Join(p[:n], planes, first)
		} else {
			n = min(len(p), size-within)
			for i := range n {
				p[i] = planes[within+i][first]
			}
		}
		p, offset = p[n:], offset+n
	}
	return nil
}

// decodePlanes decodes enough for the given number of elements, which counts bytes
// after the last element as one more.
func (r *Reader) decodePlanes(elements int) error {
	size, planeSize := len(r.streams[0].out), len(r.planes[0])
	lastPlane := (r.typeSize/len(r.streams) - 1) * planeSize
	want := lastPlane + elements
	if r.mode == BitShuffle || elements >= planeSize {
		want = size
	}
	ready := size
	for i := range r.streams {
		s := &r.streams[i]
		if err := s.advance(r.format(), want); err != nil {
			return err
		}
		ready = min(ready, s.ready)
	}
	r.ready = min(ready-lastPlane, planeSize)
	return nil
}

// tileAt returns the planes of the tile that holds an element.
func (r *Reader) tileAt(element int) [][]byte {
	start := element - element%shuffle.Tile
	if start != r.tileStart {
		if r.tileSpace == nil {
			r.tileSpace = pool.Get(shuffle.Tile * r.typeSize)
		}
		count := min(shuffle.Tile, len(r.planes[0])-start)
		r.tile, r.tileStart = shuffle.Planes(r.tile[:0], r.tileSpace[:count*r.typeSize], r.typeSize), start
		for j, rows := range r.planes {
			shuffle.PlaneFromBits(r.tile[j], rows, start)
		}
	}
	return r.tile
}
