package cf

import (
	"encoding/binary"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/numeric"
	"github.com/gozarr/gozarr/internal/shapes"
)

// digest sums a hash of each value and its place. The sum over all boxes does not depend on how they
// were cut, so an append can be finished with another memory limit. It tells accidents apart, not forgeries.
func (t *transfer) digest(values dtype.Buffer, box boxes.Box) (sum uint64) {
	strides, rowLen := shapes.Strides(t.grown.Shape()[:len(box.Shape)]), box.Shape[len(box.Shape)-1]
	for row, count := 0, box.Count(); row < count; row += rowLen {
		place := 0
		for axis, index := range box.Point(row) {
			place += index * strides[axis]
		}
		for i := range rowLen {
			sum += hashAt(place+i, t.dst.bytesOf(values, row+i))
		}
	}
	return sum
}

func hashAt(place int, value []byte) uint64 {
	hash := mix(uint64(place)) + uint64(len(value))
	for ; len(value) > 8; value = value[8:] {
		hash = mix(hash ^ binary.LittleEndian.Uint64(value))
	}
	var last uint64
	for _, b := range value {
		last = last<<8 | uint64(b)
	}
	return mix(mix(hash) ^ last)
}

func mix(x uint64) uint64 { return numeric.Mix(x + numeric.Golden) }
