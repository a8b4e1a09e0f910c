// Package pool recycles byte buffers.
package pool

import (
	"math/bits"
	"sync"

	"github.com/gozarr/gozarr/internal/unsafecast"
)

const (
	minShift = 9
	// Four sizes for each power of two keep the waste under a quarter.
	stepShift = 2
	// slack lets a buffer for 2^n bytes also hold a frame header, or the overrun of a
	// decoder's wide copies, without moving up a size.
	slack = 128
)

var classes [64 << stepShift]sync.Pool

// class returns the smallest size class that holds n bytes, and its capacity.
func class(n int) (index, capacity int) {
	last := max(n-slack, 1<<minShift) - 1
	shift := bits.Len(uint(last)) - 1 - stepShift
	steps := last>>shift + 1
	return shift<<stepShift + steps, steps<<shift + slack
}

// Get returns n bytes of arbitrary content. The capacity may be larger.
func Get(n int) []byte {
	index, capacity := class(n)
	if p, ok := classes[index].Get().(*byte); ok {
		return unsafecast.FromPointer(p, capacity)[:n]
	}
	return Fresh(capacity)[:n]
}

// Put recycles a buffer that came from [Get], at any length but with its start and
// capacity intact. Nothing may use it afterwards. Nil is ignored.
func Put(b []byte) {
	index, capacity := class(cap(b))
	if capacity != cap(b) {
		return
	}
	if poison {
		b = b[:capacity]
		b[0] = 0xDB
		for n := 1; n < len(b); n *= 2 {
			copy(b[n:], b[:n])
		}
	}
	classes[index].Put(unsafecast.Pointer(b))
}

// CompressedRoom returns a capacity in which the usual compressors can encode n
// bytes, however incompressible, without growing their output.
func CompressedRoom(n int) int { return n + n/32 + 1024 }

// Grow moves the content of b to a pooled buffer that holds at least needed bytes, and recycles
// b. The new buffer holds the size that b is expected to reach, so that it need not move again.
// A large expectation is approached in sixteenfold steps, since it may be wrong.
func Grow(b []byte, needed, expected int) []byte {
	size := max(needed, expected)
	for size > 1<<20 && size/16 >= needed {
		size /= 16
	}
	defer Put(b)
	return append(Get(size)[:0], b...)
}
