package picture

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"image/jpeg"
	"io"
	"slices"
)

// JPEG holds what a TIFF file knows of its JPEG tiles and they do not. The zero value decodes a whole JPEG file.
type JPEG struct {
	// Tables is a file with the quantization and Huffman tables that the pictures leave out.
	Tables []byte
	// Header is the start of the file, for pictures that are only their coded samples.
	Header []byte
	// Stored overrides what the file says its components are.
	Stored ColorSpace
	// Wanted is what the samples are converted to. The default is Gray, RGB or CMYK.
	Wanted ColorSpace
}

// These segments make package jpeg leave three or four components unconverted.
const (
	rawThree = "\xff\xe0\x00\x07JFIF\x00"
	rawFour  = "\xff\xee\x00\x0eAdobe\x00\x64\x00\x00\x00\x00\x00"
)

// maxScans bounds the time that a progressive file takes, since a scan of a few bytes can visit
// every block. Writers use about ten, and libtiff has the same limit.
const maxScans = 100

// Decode decodes a baseline or progressive JPEG file of 8 bits.
func (j JPEG) Decode(dst Chunk, src []byte) error {
	h, scans, err := j.readHeader(src)
	if err != nil {
		return err
	}
	stored := cmp.Or(j.Stored, h.colorSpace())
	if len(h.components) == 1 { // Each plane of a planar TIFF file is grey, whatever they are together.
		stored = Gray
	}
	wanted := cmp.Or(j.Wanted, h.colorSpace().usualOutput())
	if stored.channels() != len(h.components) {
		return fmt.Errorf("the picture has %d components, so it is not %s", len(h.components), stored)
	}
	convert := conversion(stored, wanted)
	if convert == nil {
		return unsupportedError(fmt.Sprintf("converting JPEG from %s to %s", stored, wanted))
	}
	l := layout{height: h.height, width: h.width, channels: wanted.channels(), sampleBytes: 1}
	if err := dst.check(l); err != nil {
		return err
	}
	planes, err := h.decodePlanes(scans)
	if err != nil {
		return err
	}
	for i, p := range planes {
		planes[i].rounding = libjpegRounding(p, h.width)
	}
	convertRows(dst.Bytes, l, planes, convert)
	return nil
}

func (j JPEG) readHeader(src []byte) (h jpegHeader, scans []byte, err error) {
	if len(j.Header) > 0 {
		src = slices.Concat(j.Header, src, []byte(jpegEnd))
	}
	if len(j.Tables) > 0 {
		var tables jpegHeader
		if _, err := tables.read(j.Tables); err != nil {
			return h, nil, fmt.Errorf("tables: %w", err)
		}
		// Only tables outlast the start of the next file, so a restart interval is cleared.
		h.quantizers, h.kept = tables.quantizers, append(tables.kept, 0xff, markerRestarts, 0, 4, 0, 0)
	}
	if scans, err = h.read(src); err != nil {
		return h, nil, err
	}
	switch n := len(h.components); {
	case n == 0 || scans == nil:
		return h, nil, errors.New("the JPEG file holds no picture")
	case n == 2 || n > 4:
		return h, nil, unsupportedError(fmt.Sprintf("JPEG of %d components", n))
	case countScans(scans) > maxScans:
		return h, nil, unsupportedError(fmt.Sprintf("JPEG of over %d scans", maxScans))
	case slices.ContainsFunc(h.components, func(c component) bool { return !h.quantizers[c.quantizer] }):
		// Package jpeg would take the table for zeros, and give a flat grey.
		return h, nil, errors.New("the picture lacks a quantization table; those of a TIFF file belong in the setting tables")
	}
	return h, scans, nil
}

func countScans(scans []byte) int { return bytes.Count(scans, []byte{0xff, markerScan}) }

// decodePlanes returns the components as they are stored.
func (h *jpegHeader) decodePlanes(scans []byte) ([]plane, error) {
	raw := rawThree
	if len(h.components) == 4 {
		raw = rawFour
	}
	decoded, err := jpeg.Decode(io.MultiReader(bytes.NewReader(append([]byte(jpegStart+raw), h.kept...)), bytes.NewReader(scans)))
	first := h.components[0] // Package jpeg insists that none is finer.
	var feature jpeg.UnsupportedError
	switch {
	case errors.As(err, &feature):
		return nil, unsupportedError("a JPEG file with this " + string(feature))
	case err != nil && countScans(scans) > 1 && h.restarts && first.across*first.down > 1:
		// In a scan of the finest component alone, package jpeg looks for the markers in the wrong places.
		return nil, unsupportedError("JPEG of several scans with both subsampling and restart markers")
	case err != nil:
		return nil, err
	}
	planes := make([]plane, len(h.components))
	for i, c := range h.components {
		planes[i].across, planes[i].down = first.across/c.across, first.down/c.down
	}
	switch m := decoded.(type) {
	case *image.Gray:
		planes[0].samples, planes[0].stride = m.Pix, m.Stride
	case *image.YCbCr:
		planes[0].samples, planes[1].samples, planes[2].samples = m.Y, m.Cb, m.Cr
		planes[0].stride, planes[1].stride, planes[2].stride = m.YStride, m.CStride, m.CStride
	case *image.CMYK:
		for i := range planes {
			planes[i].takeInk(m, i)
		}
	default:
		return nil, errors.New("the JPEG file names its colours again after its first scan")
	}
	return planes, nil
}

// takeInk recovers a stored component, which package jpeg has inverted and repeated for each pixel.
func (p *plane) takeInk(m *image.CMYK, channel int) {
	p.stride = (m.Rect.Dx() + p.across - 1) / p.across
	p.samples = make([]byte, 0, p.stride*(m.Rect.Dy()/p.down+1))
	for y := 0; y < m.Rect.Dy(); y += p.down {
		for x := 0; x < m.Rect.Dx(); x += p.across {
			p.samples = append(p.samples, 255-m.Pix[m.PixOffset(x, y)+channel])
		}
	}
}

// libjpegRounding returns how libjpeg-turbo interpolates a plane, or nil where it repeats samples.
// It rounds up and down by turns, so that a picture gets no brighter.
func libjpegRounding(p plane, width int) *rounding {
	switch wide := width > 4; {
	case p.across == 2 && p.down == 2 && wide:
		return &rounding{{8, 7}, {8, 7}}
	case p.across == 2 && p.down == 1 && wide:
		return &rounding{{4, 8}, {4, 8}}
	case p.across == 1 && p.down == 2:
		return &rounding{{4, 4}, {8, 8}}
	}
	return nil
}
