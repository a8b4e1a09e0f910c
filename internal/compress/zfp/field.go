package zfp

import "github.com/gozarr/gozarr/internal/unsafecast"

// A word holds a coefficient, and in the end the bits of a value of the same width.
type word interface{ int32 | int64 }

// decodeField decodes the blocks, which come in C order, and returns the bit at which they end.
// It stops early if that is past the end of the data.
func decodeField[W word](s Stream, dst []byte) (end int) {
	out := unsafecast.Slice[W](dst)
	var d blockDecoder[W]
	d.init(s)
	in := cursor{data: s.Data, position: s.start}

	// Missing axes have the length 1, and blocks are one value thick along them.
	shape := [MaxDims]int{1, 1, 1, 1}
	copy(shape[MaxDims-len(s.Shape):], s.Shape)
	nw, nz, ny, nx := shape[0], shape[1], shape[2], shape[3]
	var rows [64]row
	for w := 0; w < nw; w += 4 {
		for z := 0; z < nz; z += 4 {
			for y := 0; y < ny; y += 4 {
				inside := rowsInside(rows[:0], shape, w, z, y)
				for x := 0; x < nx; x += 4 {
					values, length := d.decode(in.window())
					if in.position += length; in.position > 8*len(s.Data) {
						return in.position
					}
					place(out[x:], values, inside, nx-x)
				}
			}
		}
	}
	return in.position
}

// A row is four values of a block along x.
type row struct {
	inBlock uint8 // the index of its first value
	inField int   // the same in the field, for the block at x = 0
}

// rowsInside appends the rows that lie within the field, for the blocks that start at w, z and y.
func rowsInside(rows []row, shape [MaxDims]int, w, z, y int) []row {
	for k := range min(4, shape[0]-w) {
		for j := range min(4, shape[1]-z) {
			for i := range min(4, shape[2]-y) {
				rows = append(rows, row{uint8(64*k + 16*j + 4*i), (((w+k)*shape[1]+z+j)*shape[2] + y + i) * shape[3]})
			}
		}
	}
	return rows
}

// place copies rows of a block to the field, where there is room for width values along x.
func place[W word](out []W, values *block[W], rows []row, width int) {
	if width < 4 {
		for _, r := range rows {
			copy(out[r.inField:][:width], values[r.inBlock:])
		}
		return
	}
	for _, r := range rows {
		to, from := out[r.inField:][:4], values[r.inBlock&^3:][:4]
		to[0], to[1], to[2], to[3] = from[0], from[1], from[2], from[3]
	}
}
