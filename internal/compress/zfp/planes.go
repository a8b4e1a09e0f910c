package zfp

import "math/bits"

// A planeReader reads the bit planes of a block into a matrix, and transposes that to get
// the coefficients. That is much faster than adding each bit to its coefficient.
//
// A plane has a bit of each coefficient. A coefficient is active from the plane in which it,
// or a later one, first has a 1. A plane starts with the bits of the active coefficients, as
// they are. Then, while any are inactive, a flag tells whether the plane has another 1, and
// the zeros before that 1 and the 1 itself follow. The 1 is implied if it is that of the last
// coefficient, or if the block runs out of bits on the way there.
type planeReader struct {
	size  uint // coefficients in a block: 4, 16, 64 or 256
	width uint // bits in a coefficient
	// In a block of 4 or 16, word i of the matrix ends up as coefficient i. A larger block has 64
	// words for every 64 coefficients, and each 16 of the words end up as 16 bits of all 64.
	matrix [256]uint64
}

// read reads the given number of planes from a position, but no bit from limit on. It returns where it ends.
func (r *planeReader) read(in *window, position, limit, planes uint) uint {
	used := r.matrix[:r.size]
	if r.size == 64 {
		used = used[:r.width]
	}
	clear(used)
	// Until a coefficient is active, a plane with no 1 is a single 0.
	empty := min(uint(bits.TrailingZeros64(in.peek64(position))), planes, limit-position)
	top, bottom := r.width-empty, r.width-planes
	if position += empty; r.size <= 64 {
		position, bottom = r.readNarrow(in, position, limit, top, bottom)
	} else {
		position, bottom = r.readWide(in, position, limit, top, bottom)
	}
	switch r.size {
	case 4:
		m := &r.matrix
		m[0], m[2] = swap(m[0], m[2], 2, 0x3333333333333333)
		m[1], m[3] = swap(m[1], m[3], 2, 0x3333333333333333)
		m[0], m[1] = swap(m[0], m[1], 1, 0x5555555555555555)
		m[2], m[3] = swap(m[2], m[3], 1, 0x5555555555555555)
	case 16:
		transpose16((*[16]uint64)(r.matrix[:]))
	default:
		for first := uint(0); first < r.size; first += 64 {
			for plane := bottom &^ 15; plane < top; plane += 16 {
				transpose16((*[16]uint64)(r.matrix[first+plane:]))
			}
		}
	}
	return position
}

// readNarrow reads the planes below top and down to bottom, each of which fits a word. It returns
// the position after them, and the last plane that it reached.
//
// Planes of 4 or 16 bits are set side by side, as squares that are then transposed at once.
func (r *planeReader) readNarrow(in *window, position, limit, top, bottom uint) (_, reached uint) {
	size, active, plane := r.size, uint(0), top
	for ; plane > bottom && active < size && position+active < limit; plane-- {
		row := in.peek64(position) & (1<<(active&63) - 1)
		position += active
		// The bits in ahead are good up to the position stop.
		ahead, stop := in.peek(position), min(position+56, limit-1)
		for {
			if ahead&1 == 0 {
				position++
				break
			}
			step := uint(bits.TrailingZeros64(ahead - 1 | 1<<63))
			if active+step < size && position+step < stop {
				active, position, ahead = active+step, position+step+1, ahead>>((step+1)&63)
				row |= 1 << ((active - 1) & 63)
				continue
			}
			active, position = skipZeros(in, position+1, limit, active, size)
			row |= 1 << (active & 63)
			if active++; active == size || position == limit {
				break
			}
			ahead, stop = in.peek(position), min(position+56, limit-1)
		}
		r.add(plane-1, row)
	}
	// Now all coefficients are active, or else the limit comes before the next flag.
	all := ^uint64(0) >> ((64 - active) & 63)
	for ; plane > bottom && position < limit; plane-- {
		row := in.peek64(position) & all
		if position += active; position > limit {
			row, position = row&(all>>((position-limit)&63)), limit
		}
		r.add(plane-1, row)
	}
	return position, plane
}

func (r *planeReader) add(plane uint, row uint64) {
	r.matrix[uint8(plane&(r.size-1))] |= row << (plane & -r.size & 63)
}

// readWide is readNarrow for the planes of a block of 256.
func (r *planeReader) readWide(in *window, position, limit, top, bottom uint) (_, reached uint) {
	active, plane := uint(0), top
	for plane > bottom && position < limit {
		plane--
		known := min(active, limit-position)
		for i := uint(0); i < known; i += 64 {
			r.matrix[uint8(i+plane)] = in.peek64(position+i) & (1<<(known-i) - 1)
		}
		for position += known; active < 256 && position < limit; active++ {
			ahead := in.peek(position)
			if position++; ahead&1 == 0 {
				break
			}
			if zeros := uint(bits.TrailingZeros64(ahead >> 1)); zeros < 64 && active+zeros < 255 && position+zeros < limit {
				active, position = active+zeros, position+zeros+1
			} else {
				active, position = skipZeros(in, position, limit, active, 256)
			}
			r.matrix[uint8(active&^63+plane)] |= 1 << (active & 63)
		}
	}
	return position, plane
}

// skipZeros reads the zeros that follow a flag, the first of which is for the coefficient first.
// It returns the coefficient that has the 1, and the position after that.
func skipZeros(in *window, position, limit, first, size uint) (one, after uint) {
	most, zeros := min(size-1-first, limit-position), uint(0)
	for run := uint(64); run == 64 && zeros < most; zeros += run {
		run = uint(bits.TrailingZeros64(in.peek64(position + zeros)))
	}
	return first + min(zeros, most), position + min(zeros+1, most)
}

// transpose16 transposes the four squares of 16 by 16 bits that lie side by side in m.
func transpose16(m *[16]uint64) {
	for i := range 4 {
		a, c := swap(m[i], m[i+8], 8, 0x00ff00ff00ff00ff)
		b, d := swap(m[i+4], m[i+12], 8, 0x00ff00ff00ff00ff)
		m[i], m[i+4] = swap(a, b, 4, 0x0f0f0f0f0f0f0f0f)
		m[i+8], m[i+12] = swap(c, d, 4, 0x0f0f0f0f0f0f0f0f)
	}
	for i := 0; i <= 12; i += 4 {
		a, c := swap(m[i], m[i+2], 2, 0x3333333333333333)
		b, d := swap(m[i+1], m[i+3], 2, 0x3333333333333333)
		m[i], m[i+1] = swap(a, b, 1, 0x5555555555555555)
		m[i+2], m[i+3] = swap(c, d, 1, 0x5555555555555555)
	}
}

// swap exchanges the bits of b under a mask with those of a that lie shift places higher.
func swap(a, b uint64, shift uint, mask uint64) (_, _ uint64) {
	differing := (a>>shift ^ b) & mask
	return a ^ differing<<shift, b ^ differing
}
