package blosc

import (
	"fmt"
	"math"
	"slices"

	"github.com/gozarr/gozarr/internal/compress/shuffle"
	"github.com/gozarr/gozarr/internal/pool"
)

// Shuffle is how a block is rearranged before it is compressed.
type Shuffle int

// The values are those of c-blosc and numcodecs.
const (
	NoShuffle Shuffle = iota
	ByteShuffle
	BitShuffle
)

// MaxLevel is the slowest level. Level 0 stores its input.
const MaxLevel = 9

// Options say how to write a frame.
type Options struct {
	Compressor Compressor
	Level      int
	Shuffle    Shuffle
	// TypeSize counts as 1 unless it is from 1 to 255.
	TypeSize int
	// BlockSize is chosen from the other options if it is 0.
	BlockSize int
}

// Append appends src as a frame, which is at most a header longer than src.
func Append(dst, src []byte, o Options) ([]byte, error) {
	if len(src) > MaxInput {
		return nil, fmt.Errorf("%d bytes are over Blosc's limit of %d", len(src), MaxInput)
	}
	f := o.layout(len(src))
	start := len(dst)
	dst = slices.Grow(dst, headerSize+len(src))
	f.data = dst[start : start+headerSize+len(src)]

	length := 0
	if o.Level > 0 && len(src) >= minStreamSize {
		var err error
		if length, err = f.writeBlocks(src, o); err != nil {
			return nil, err
		}
	}
	if length == 0 {
		f.flags |= storedFlag
		length = headerSize + copy(f.data[headerSize:], src)
	}
	const streamVersion = 1 // the same for every compressor
	f.data[0], f.data[1], f.data[2], f.data[3] = version, streamVersion, f.flags, byte(f.typeSize)
	le.PutUint32(f.data[4:], uint32(f.size))
	le.PutUint32(f.data[8:], uint32(f.blockSize))
	le.PutUint32(f.data[12:], uint32(length))
	return dst[:start+length], nil
}

// WithNonce appends a frame of [Append]'s with a nonce after its last block, where no entry of the
// table points. A stored frame must have an exact length, so it becomes one of stored blocks.
func WithNonce(dst, encoded, nonce []byte) []byte {
	start := len(dst)
	if encoded[2]&storedFlag == 0 {
		dst = append(dst, encoded...)
	} else {
		plain := encoded[headerSize:]
		f := frame{size: len(plain), blockSize: max(min(len(plain), 1<<20), 1)}
		dst = append(dst, encoded[:headerSize]...)
		dst[start+2] = dst[start+2]>>formatShift<<formatShift | unsplitFlag
		le.PutUint32(dst[start+8:], uint32(f.blockSize))
		for at := 0; at < f.size; at += f.blockSize {
			dst = le.AppendUint32(dst, uint32(f.tableEnd()+at+4*(at/f.blockSize)))
		}
		for block := range slices.Chunk(plain, f.blockSize) {
			dst = append(le.AppendUint32(dst, uint32(len(block))), block...)
		}
	}
	dst = append(dst, nonce...)
	le.PutUint32(dst[start+12:], uint32(len(dst)-start))
	return dst
}

// layout picks the block size and splitting that c-blosc would, so that sizes and
// the cost of a partial read are what its users expect.
func (o Options) layout(size int) frame {
	f := frame{size: size, typeSize: o.TypeSize, flags: byte(formats[o.Compressor]) << formatShift}
	f.flags |= [...]byte{0, byteShuffleFlag, bitShuffleFlag}[o.Shuffle]
	if f.typeSize < 1 || f.typeSize > math.MaxUint8 {
		f.typeSize = 1
	}
	splits := func(blockSize int) bool { return o.Compressor != Zstd && splittable(blockSize, f.typeSize) }

	block := size
	switch {
	case o.BlockSize > 0:
		// c-blosc refuses to read blocks of a third of 2 GiB.
		block = min(max(o.BlockSize, minStreamSize), 512<<20)
	case size < 32<<10:
	case o.Compressor == LZ4HC || o.Compressor == Zlib || o.Compressor == Zstd:
		block = [...]int{16, 32, 64, 128, 256, 256, 512, 512, 512, 1024}[o.Level] << 10
	default:
		block = [...]int{8, 16, 32, 64, 128, 128, 256, 256, 256, 256}[o.Level] << 10
	}
	if splits(block) {
		block = min(max(min(block, 256<<10)*f.typeSize, 64<<10), 1<<20)
	}
	block = min(block, size)
	f.blockSize = max(block-block%f.typeSize, min(f.typeSize, size), 1)
	if !splits(f.blockSize) {
		f.flags |= unsplitFlag
	}
	return f
}

// writeBlocks writes all that follows the header and returns the frame's length,
// or 0 if that would be more than f.data holds.
func (f *frame) writeBlocks(src []byte, o Options) (int, error) {
	tileSize := shuffle.Tile * f.typeSize
	space := pool.Get(f.blockSize + tileSize + streamBound(f.blockSize))
	defer pool.Put(space)
	shuffled, tile, spare := space[:f.blockSize], space[f.blockSize:][:tileSize], space[f.blockSize+tileSize:]

	at := f.tableEnd()
	for index := 0; index*f.blockSize < len(src); index++ {
		block := src[index*f.blockSize : min((index+1)*f.blockSize, len(src))]
		switch f.shuffle(len(block)) {
		case ByteShuffle:
			shuffle.Bytes(shuffled, block, f.typeSize)
			block = shuffled[:len(block)]
		case BitShuffle:
			shuffle.Bits(shuffled, block, f.typeSize, tile)
			block = shuffled[:len(block)]
		}
		le.PutUint32(f.data[headerSize+4*index:], uint32(at))

		for plain := range slices.Chunk(block, len(block)/f.streams(len(block))) {
			at += 4
			room := spare
			if len(f.data)-at >= streamBound(len(plain)) {
				room = f.data[at:len(f.data):len(f.data)]
			}
			packed, err := encodeStream(room, plain, o.Compressor, o.Level)
			if err != nil {
				return 0, err
			}
			if len(packed) == 0 || len(packed) >= len(plain) {
				packed = plain
			}
			if len(packed) > len(f.data)-at {
				return 0, nil
			}
			le.PutUint32(f.data[at-4:], uint32(len(packed)))
			if &packed[0] != &f.data[at] {
				copy(f.data[at:], packed)
			}
			at += len(packed)
		}
	}
	return at, nil
}
