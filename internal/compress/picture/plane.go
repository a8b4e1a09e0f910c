package picture

// A plane is one channel of a picture, which may have fewer samples than the picture has pixels.
type plane struct {
	samples []byte
	stride  int
	// across and down are how many pixels share a sample.
	across, down int
	// rounding is nil if samples are repeated. Otherwise they are interpolated, and across and down are at most 2.
	rounding *rounding
}

// A rounding holds the sixteenths that are added to an interpolated sample before its fraction is
// dropped, by the parity of the pixel's row and then of its column.
type rounding [2][2]uint32

// row returns a sample for each pixel in row y of a picture. It may use room, which is as long
// as the picture is wide.
//
// An interpolated pixel takes three quarters of the nearest sample and a quarter of the next, along
// each axis that is halved. The samples at the edges stand in for those beyond them.
func (p plane) row(room []byte, y, height int) []byte {
	columns := (len(room) + p.across - 1) / p.across
	near := p.samples[y/p.down*p.stride:][:columns]
	if p.rounding == nil {
		if p.across == 1 {
			return near
		}
		for x := range room {
			room[x] = near[x/p.across]
		}
		return room
	}
	far := near
	if p.down == 2 {
		other := min(max(y/2+2*(y%2)-1, 0), (height-1)/2)
		far = p.samples[other*p.stride:][:columns]
	}
	quarters := func(i int) uint32 { return 3*uint32(near[i]) + uint32(far[i]) }
	add := p.rounding[y%2]
	if p.across == 1 {
		for x := range room {
			room[x] = byte((4*quarters(x) + add[0]) >> 4)
		}
		return room
	}
	left, here := quarters(0), quarters(0)
	for i := range columns {
		right := quarters(min(i+1, columns-1))
		room[2*i] = byte((3*here + left + add[0]) >> 4)
		if 2*i+1 < len(room) {
			room[2*i+1] = byte((3*here + right + add[1]) >> 4)
		}
		left, here = here, right
	}
	return room
}

// convertRows has convert make each row of dst from that row of every plane.
func convertRows(dst []byte, l layout, planes []plane, convert func(dst []byte, rows [][]byte)) {
	room, rows := make([]byte, len(planes)*l.width), make([][]byte, len(planes))
	size := l.width * l.channels
	for y := range l.height {
		for i, p := range planes {
			rows[i] = p.row(room[i*l.width:][:l.width], y, l.height)
		}
		convert(dst[y*size:][:size], rows)
	}
}

// setChannel writes one of the interleaved channels of a row.
func setChannel(dst []byte, channel int, samples []byte) {
	channels := len(dst) / len(samples)
	for x, sample := range samples {
		dst[x*channels+channel] = sample
	}
}
