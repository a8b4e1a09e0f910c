package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
)

const (
	// pngStart is the signature, and then the length and name of the header, which comes first.
	pngStart = "\x89PNG\r\n\x1a\n" + "\x00\x00\x00\x0dIHDR"
	// These bits make up a colour type.
	pngColour, pngAlpha = 2, 4
)

// DecodePNG decodes a PNG file. Palettes become RGB, grey of under 8 bits is scaled to 8, and
// a transparent colour becomes an alpha channel. Gamma and colour profiles are not applied.
func DecodePNG(dst Chunk, src []byte) error {
	l, err := readPNGHeader(src)
	if err != nil {
		return err
	}
	if err := dst.check(l); err != nil {
		return err
	}
	decoded, err := png.Decode(bytes.NewReader(src))
	if err != nil {
		return err
	}
	var pixels []byte
	channels := 4 // in pixels, where grey with alpha has its grey three times
	switch m := decoded.(type) {
	case *image.Gray:
		pixels, channels = m.Pix, 1
	case *image.Gray16:
		pixels, channels = m.Pix, 1
	case *image.RGBA: // Only opaque pictures have these two types, so nothing is premultiplied.
		pixels = m.Pix
	case *image.RGBA64:
		pixels = m.Pix
	case *image.NRGBA:
		pixels = m.Pix
	case *image.NRGBA64:
		pixels = m.Pix
	case *image.Paletted:
		lookUpPalette(dst.Bytes, m, l.channels)
		return nil
	}
	if len(pixels) != l.height*l.width*channels*l.sampleBytes || channels < l.channels {
		return fmt.Errorf("the picture decodes to %T, against its header", decoded)
	}
	if channels == l.channels && l.sampleBytes == 1 {
		copy(dst.Bytes, pixels)
		return nil
	}
	var chosen []int
	for _, channel := range [][]int{1: {0}, 2: {0, 3}, 3: {0, 1, 2}, 4: {0, 1, 2, 3}}[l.channels] {
		for i := l.sampleBytes - 1; i >= 0; i-- { // PNG is big-endian.
			chosen = append(chosen, channel*l.sampleBytes+i)
		}
	}
	copyChannels(dst.Bytes, pixels, channels*l.sampleBytes, chosen)
	return nil
}

func readPNGHeader(src []byte) (l layout, err error) {
	header, ok := bytes.CutPrefix(src, []byte(pngStart))
	if !ok || len(header) < 13 {
		return l, errors.New("no PNG header")
	}
	l = layout{width: int(binary.BigEndian.Uint32(header)), height: int(binary.BigEndian.Uint32(header[4:])), channels: 1, sampleBytes: 1}
	depth, colourType := header[8], header[9]
	if depth > 8 {
		l.sampleBytes = 2
	}
	if colourType&pngColour != 0 {
		l.channels = 3
	}
	if colourType&pngAlpha != 0 || hasTransparentColour(src[8:]) {
		l.channels++
	}
	return l, nil
}

// hasTransparentColour looks for tRNS among the sections before the pixels.
func hasTransparentColour(sections []byte) bool {
	const framing = 12 // a length, a name and a checksum
	for len(sections) >= framing {
		length, name := uint64(binary.BigEndian.Uint32(sections)), string(sections[4:8])
		if name == "tRNS" || name == "IDAT" || length > uint64(len(sections)-framing) {
			return name == "tRNS"
		}
		sections = sections[framing+length:]
	}
	return false
}

func lookUpPalette(dst []byte, m *image.Paletted, channels int) {
	var palette [256][4]byte
	for i, entry := range m.Palette {
		c := color.NRGBAModel.Convert(entry).(color.NRGBA) // Exact: an entry has this type or is opaque.
		palette[i] = [4]byte{c.R, c.G, c.B, c.A}
	}
	for i, index := range m.Pix {
		copy(dst[i*channels:][:channels], palette[index][:])
	}
}
