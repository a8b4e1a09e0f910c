package picture

// A ColorSpace says what the channels of a JPEG picture are.
type ColorSpace string

// No file is stored as RGBA. It is RGB with a fourth channel that is all 255.
const (
	Gray  ColorSpace = "grey"
	RGB   ColorSpace = "RGB"
	RGBA  ColorSpace = "RGBA"
	YCbCr ColorSpace = "YCbCr"
	CMYK  ColorSpace = "CMYK"
	YCCK  ColorSpace = "YCCK"
)

func (s ColorSpace) channels() int {
	switch s {
	case Gray:
		return 1
	case RGB, YCbCr:
		return 3
	}
	return 4
}

func (s ColorSpace) usualOutput() ColorSpace {
	switch s {
	case YCbCr:
		return RGB
	case YCCK:
		return CMYK
	}
	return s
}

// conversion returns the function that makes a row of pixels from a row of each component, or nil.
func conversion(from, to ColorSpace) func(dst []byte, rows [][]byte) {
	switch {
	case from == to, from == YCbCr && to == Gray:
		return func(dst []byte, rows [][]byte) {
			for i, row := range rows[:to.channels()] {
				setChannel(dst, i, row)
			}
		}
	case from == YCCK && to == CMYK:
		return func(dst []byte, rows [][]byte) {
			setRGB(dst, rows)
			for i := range dst {
				dst[i] = 255 - dst[i]
			}
			setChannel(dst, 3, rows[3])
		}
	case from == RGB && to == Gray:
		return func(dst []byte, rows [][]byte) {
			for x := range dst { // JFIF's weights, with 16 bits of fraction
				dst[x] = byte((19595*int32(rows[0][x]) + 38470*int32(rows[1][x]) + 7471*int32(rows[2][x]) + 1<<15) >> 16)
			}
		}
	case (to == RGB || to == RGBA) && from.channels() < 4:
		return func(dst []byte, rows [][]byte) {
			if from == YCbCr {
				setRGB(dst, rows)
			} else {
				for channel := range 3 {
					setChannel(dst, channel, rows[channel%len(rows)])
				}
			}
			for i := 3; to == RGBA && i < len(dst); i += 4 {
				dst[i] = 255
			}
		}
	}
	return nil
}

// setRGB converts rows of Y, Cb and Cr to the first three of dst's channels. The factors are JFIF's, with 16
// bits of fraction. Package color has the same, but rounds otherwise.
func setRGB(dst []byte, rows [][]byte) {
	channels := len(dst) / len(rows[0])
	for x, luma := range rows[0] {
		y, cb, cr := int32(luma)<<16+1<<15, int32(rows[1][x])-128, int32(rows[2][x])-128
		pixel := dst[x*channels:][:3]
		pixel[0] = clampByte((y + 91881*cr) >> 16)
		pixel[1] = clampByte((y - 22554*cb - 46802*cr) >> 16)
		pixel[2] = clampByte((y + 116130*cb) >> 16)
	}
}
