package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"

	"golang.org/x/image/webp"
)

// DecodeWebP decodes a still WebP file, lossless or lossy, to RGB or RGBA. Writers leave out an
// alpha channel that is opaque, so it is restored if the chunk has room for one. A file's alpha
// channel is dropped only if dropAlpha is set.
func DecodeWebP(dst Chunk, src []byte, dropAlpha bool) error {
	hasAlpha, err := surveyWebP(src)
	if err != nil {
		return err
	}
	config, err := webp.DecodeConfig(bytes.NewReader(src))
	if err != nil {
		return err
	}
	l := layout{height: config.Height, width: config.Width, channels: 3, sampleBytes: 1}
	if !dropAlpha && (hasAlpha || len(dst.Bytes) == 4*l.height*l.width) {
		l.channels = 4
	}
	if err := dst.check(l); err != nil {
		return err
	}
	decoded, err := webp.Decode(bytes.NewReader(src))
	if err != nil {
		return err
	}
	switch m := decoded.(type) {
	case *image.NRGBA:
		copyChannels(dst.Bytes, m.Pix, 4, []int{0, 1, 2, 3}[:l.channels])
	case *image.NYCbCrA:
		convertLossyWebP(dst.Bytes, l, &m.YCbCr, m.A, m.AStride)
	case *image.YCbCr:
		convertLossyWebP(dst.Bytes, l, m, bytes.Repeat([]byte{255}, l.width), 0)
	default:
		return fmt.Errorf("the picture decodes to %T", decoded)
	}
	return nil
}

// surveyWebP checks that the file's sections are whole, and reports whether it has an alpha channel.
func surveyWebP(src []byte) (hasAlpha bool, _ error) {
	if len(src) < 12 || string(src[:4]) != "RIFF" || string(src[8:12]) != "WEBP" {
		return false, errors.New("no WebP header")
	}
	size := 8 + uint64(binary.LittleEndian.Uint32(src[4:]))
	if size < 12 || size > uint64(len(src)) {
		return false, fmt.Errorf("the WebP file declares %d bytes, and has %d", size, len(src))
	}
	for rest := src[12:size]; len(rest) >= 8; {
		name, length, body := string(rest[:4]), uint64(binary.LittleEndian.Uint32(rest[4:])), rest[8:]
		switch {
		case length > uint64(len(body)):
			return false, fmt.Errorf("the WebP file ends inside its section %q", name)
		case name == "ANIM" || name == "ANMF":
			return false, unsupportedError("animated WebP")
		case name == "ALPH":
			hasAlpha = true
		case name == "VP8L" && length >= 5: // A signature and 28 bits of size come before the flag.
			hasAlpha = body[4]&0x10 != 0
		}
		rest = body[min(length+length%2, uint64(len(body))):]
	}
	return hasAlpha, nil
}

func convertLossyWebP(dst []byte, l layout, m *image.YCbCr, alpha []byte, alphaStride int) {
	nearest := &rounding{{8, 8}, {8, 8}}
	planes := []plane{{m.Y, m.YStride, 1, 1, nil}, {m.Cb, m.CStride, 2, 2, nearest}, {m.Cr, m.CStride, 2, 2, nearest}, {alpha, alphaStride, 1, 1, nil}}
	convertRows(dst, l, planes, func(dst []byte, rows [][]byte) {
		// BT.601 with luma from 16 to 235, where package color has the full range. The factors
		// have 14 bits of fraction, and each product keeps 6, which is libwebp's precision.
		for x, luma := range rows[0] {
			y, cb, cr := int32(luma)*19077>>8, int32(rows[1][x]), int32(rows[2][x])
			pixel := dst[x*l.channels:][:3]
			pixel[0] = clampByte((y + cr*26149>>8 - 14234) >> 6)
			pixel[1] = clampByte((y - cb*6419>>8 - cr*13320>>8 + 8708) >> 6)
			pixel[2] = clampByte((y + cb*33050>>8 - 17685) >> 6)
		}
		if l.channels == 4 {
			setChannel(dst, 3, rows[3])
		}
	})
}
