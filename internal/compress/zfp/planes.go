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
	// Until a coefficient is active, a plane with no 1 is a single 0.
	empty := min(uint(bits.TrailingZeros64(in.peek64(position))), planes, limit-position)
	top, bottom := r.width-empty, r.width-planes
	position += empty
	switch r.size {
	case 4:
		return r.readLine(in, position, limit, top, bottom)
	case 16:
		square := (*[16]uint64)(r.matrix[:])
		*square = [16]uint64{}
		position, _ = r.readNarrow(in, position, limit, top, bottom)
		transpose16(square)
		return position
	case 64:
		clear(r.matrix[:r.width])
		position, bottom = r.readNarrow(in, position, limit, top, bottom)
	default:
		clear(r.matrix[:])
		position, bottom = r.readWide(in, position, limit, top, bottom)
	}
	for first := uint(0); first < r.size; first += 64 {
		for plane := bottom &^ 15; plane < top; plane += 16 {
			transpose16((*[16]uint64)(r.matrix[first+plane:]))
		}
	}
	return position
}

// readLine reads the planes of a block of 4 that are below top and down to bottom, and returns the
// position after them. Such a plane is short enough to be looked up whole.
func (r *planeReader) readLine(in *window, position, limit, top, bottom uint) uint {
	m := (*[4]uint64)(r.matrix[:])
	*m = [4]uint64{}
	plane, active := top, uint8(0)
	for plane > bottom && position < limit && active < 4 {
		// The next 8 planes lie within these bits. Going on through all 8 is quicker than a wrongly predicted exit.
		ahead := in.peek(position)
		for stop := plane - min(8, plane-bottom); plane > stop && position < limit; {
			p := &linePlanes[active%8][uint8(ahead)|1<<longestLinePlane]
			if left := limit - position; left < longestLinePlane {
				p = &linePlanes[active%8][uint8(ahead)&(1<<left-1)|1<<left]
			}
			plane, active, position, ahead = plane-1, p.active, position+uint(p.length), ahead>>(p.length&63)
			m[plane%4] |= uint64(p.row) << (plane & 60)
		}
	}
	// Now all coefficients are active, so the planes are 4 bits each, as they are.
	for plane > bottom && position < limit {
		n := min(4*(plane-bottom), limit-position, 56)
		ahead := in.peek(position) & (1<<(n&63) - 1)
		for range (n + 3) / 4 {
			plane--
			m[plane%4] |= ahead & 15 << (plane & 60)
			ahead >>= 4
		}
		position += n
	}
	a, c := swap(m[0], m[2], 2, 0x3333333333333333)
	b, d := swap(m[1], m[3], 2, 0x3333333333333333)
	m[0], m[1] = swap(a, b, 1, 0x5555555555555555)
	m[2], m[3] = swap(c, d, 1, 0x5555555555555555)
	return position
}

// readNarrow is readLine for planes that fit a word. It also returns the last plane that it reached.
// Planes of 16 bits are set side by side, as squares that are then transposed at once.
func (r *planeReader) readNarrow(in *window, position, limit, top, bottom uint) (_, reached uint) {
	active, plane := uint(0), top
	for plane > bottom && active < r.size && position+active < limit {
		row := in.peek64(position) & (1<<(active&63) - 1)
		for position += active; ; {
			s := &steps[in.peek(position)%uint64(len(steps))]
			if active+uint(s.advance) < r.size && position+uint(s.length) < limit {
				row |= uint64(s.ones) << (active & 63)
				if active, position = active+uint(s.advance), position+uint(s.length); s.last {
					break
				}
				continue
			}
			if position++; s.advance == 0 {
				break
			}
			active, position = skipZeros(in, position, limit, active, r.size)
			row |= 1 << (active & 63)
			if active++; active == r.size || position == limit {
				break
			}
		}
		plane--
		r.add(plane, row)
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
		for position += known; active < 256 && position < limit; {
			s := &steps[in.peek(position)%uint64(len(steps))]
			// The step must also stay within one word of the plane.
			if active%64+uint(s.advance) < 64 && position+uint(s.length) < limit {
				r.matrix[uint8(active&^63+plane)] |= uint64(s.ones) << (active % 64)
				if active, position = active+uint(s.advance), position+uint(s.length); s.last {
					break
				}
				continue
			}
			if position++; s.advance == 0 {
				break
			}
			active, position = skipZeros(in, position, limit, active, 256)
			r.matrix[uint8(active&^63+plane)] |= 1 << (active % 64)
			active++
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
