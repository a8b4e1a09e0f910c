package picture

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
)

// The markers of ITU T.81, table B.1.
const (
	markerBaseline     = 0xc0
	markerHuffman      = 0xc4
	markerLastFrame    = 0xcf
	markerEnd          = 0xd9
	markerScan         = 0xda
	markerQuantization = 0xdb
	markerRestarts     = 0xdd
	markerJFIF         = 0xe0
	markerAdobe        = 0xee
	markerJPEGLS       = 0xf7

	jpegStart, jpegEnd = "\xff\xd8", "\xff\xd9"
)

var errJPEGTruncated = errors.New("the JPEG header ends too soon")

// A jpegHeader is what the segments before the first scan say.
type jpegHeader struct {
	height, width int
	components    []component
	restarts      bool
	jfif          bool
	adobe         []byte // the segment, if there is one
	quantizers    [16]bool
	// kept has the segments that decoding needs, without those that speak of colours.
	kept []byte
}

type component struct {
	id, quantizer byte
	// across and down are its sampling factors: the more, the finer.
	across, down int
}

// read takes in a file's segments, and returns the rest of it from the first scan on. That is
// nothing for a file that holds only tables.
func (h *jpegHeader) read(file []byte) (scans []byte, _ error) {
	rest, ok := bytes.CutPrefix(file, []byte(jpegStart))
	if !ok {
		return nil, errors.New("no JPEG header")
	}
	for len(rest) >= 2 {
		marker := rest[1]
		switch {
		case rest[0] != 0xff || marker == 0xff || marker == 0: // padding between segments
			rest = rest[1:]
			continue
		case marker == markerScan:
			return rest, nil
		case marker == markerEnd:
			return nil, nil
		case len(rest) < 4:
			return nil, errJPEGTruncated
		}
		end := 2 + int(binary.BigEndian.Uint16(rest[2:]))
		if end < 4 || end > len(rest) {
			return nil, errJPEGTruncated
		}
		if err := h.readSegment(marker, rest[:end]); err != nil {
			return nil, err
		}
		rest = rest[end:]
	}
	return nil, errJPEGTruncated
}

func (h *jpegHeader) readSegment(marker byte, segment []byte) (err error) {
	switch body := segment[4:]; {
	case marker == markerJFIF && bytes.HasPrefix(body, []byte("JFIF\x00")):
		h.jfif = true
		return nil
	case marker == markerAdobe && bytes.HasPrefix(body, []byte("Adobe")) && len(body) >= 12:
		h.adobe = body
		return nil
	case marker == markerJPEGLS:
		return unsupportedError("JPEG-LS")
	case marker == markerQuantization:
		// Each table has a byte for its precision and number, and 64 values of one or two bytes.
		for i := 0; i < len(body); i += 1 + 64*(1+int(body[i]>>4)) {
			h.quantizers[body[i]&15] = true
		}
	case marker == markerRestarts:
		h.restarts = !bytes.Equal(body, []byte{0, 0})
	case marker == markerHuffman:
	case markerBaseline <= marker && marker <= markerLastFrame:
		err = h.readFrame(marker, body)
	default:
		return nil
	}
	h.kept = append(h.kept, segment...)
	return err
}

func (h *jpegHeader) readFrame(marker byte, body []byte) error {
	switch {
	case marker&3 == 3:
		return unsupportedError("lossless JPEG")
	case marker&8 != 0:
		return unsupportedError("JPEG with arithmetic coding")
	case marker&4 != 0:
		return unsupportedError("hierarchical JPEG")
	case h.components != nil || len(body) < 9 || len(body) != 6+3*int(body[5]):
		return errors.New("the JPEG frame header is malformed or repeated")
	case body[0] != 8:
		return unsupportedError(fmt.Sprintf("%d-bit JPEG", body[0]))
	}
	h.height, h.width = int(binary.BigEndian.Uint16(body[1:])), int(binary.BigEndian.Uint16(body[3:]))
	for c := body[6:]; len(c) > 0; c = c[3:] {
		h.components = append(h.components, component{id: c[0], across: int(c[1] >> 4), down: int(c[1] & 15), quantizer: c[2] & 15})
	}
	return nil
}

// colorSpace tells what the components are, by libjpeg's rules.
func (h *jpegHeader) colorSpace() ColorSpace {
	c := h.components
	transformed := h.adobe != nil && h.adobe[11] != 0
	switch {
	case len(c) == 1:
		return Gray
	case len(c) == 4 && transformed:
		return YCCK
	case len(c) == 4:
		return CMYK
	case h.jfif || transformed:
		return YCbCr
	case h.adobe != nil || c[0].id == 'R' && c[1].id == 'G' && c[2].id == 'B':
		return RGB
	}
	return YCbCr
}
