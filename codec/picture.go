package codec

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/compress/picture"
	"github.com/gozarr/gozarr/internal/shapes"
)

func init() {
	registerImagecodec("png", newPNG, ArrayToBytes)
	registerImagecodec("jpeg", newJPEG, ArrayToBytes)
	registerImagecodec("webp", newWebP, ArrayToBytes)
}

func newPNG(_ *settings, in Spec) (Codec, error) { return bindPicture(in, 2, picture.DecodePNG) }

func newWebP(s *settings, in Spec) (Codec, error) {
	dropAlpha := !s.boolean("hasalpha", true)
	return bindPicture(in, 1, func(dst picture.Chunk, src []byte) error { return picture.DecodeWebP(dst, src, dropAlpha) })
}

func newJPEG(s *settings, in Spec) (Codec, error) {
	if s.boolean("lossless", false) {
		return nil, fmt.Errorf("%w: lossless JPEG", gozarr.ErrUnsupported)
	}
	if in.Type == dtype.Uint16 {
		return nil, fmt.Errorf("%w: 12-bit JPEG and lossless JPEG, one of which holds data type %s", gozarr.ErrUnsupported, in.Type)
	}
	// The setting fancyupsampling is passed over, since it has no effect in imagecodecs either.
	j := picture.JPEG{Stored: takeColorSpace(s, "colorspace_jpeg", "")}
	j.Wanted = takeColorSpace(s, "colorspace_data", j.Stored)
	var err error
	if j.Tables, err = takeBase64(s, "tables"); err != nil {
		return nil, err
	}
	if j.Header, err = takeBase64(s, "header"); err != nil {
		return nil, err
	}
	return bindPicture(in, 1, j.Decode)
}

func takeBase64(s *settings, name string) (data []byte, _ error) {
	if raw := s.take(name); raw != nil && json.Unmarshal(raw, &data) != nil {
		return nil, invalidf("%s is not base64", name)
	}
	return data, nil
}

// jpegColorSpaces has libjpeg's numbers and names for colour spaces, and TIFF's names.
var jpegColorSpaces = map[string]picture.ColorSpace{
	"1": picture.Gray, "GRAY": picture.Gray, "GRAYSCALE": picture.Gray, "MINISBLACK": picture.Gray, "MINISWHITE": picture.Gray,
	"2": picture.RGB, "RGB": picture.RGB, "RGBA": picture.RGBA,
	"3": picture.YCbCr, "YCBCR": picture.YCbCr,
	"4": picture.CMYK, "CMYK": picture.CMYK, "SEPARATED": picture.CMYK,
	"5": picture.YCCK, "YCCK": picture.YCCK,
}

// takeColorSpace reads a colour space. As in imagecodecs, one that is not listed, such as CIELAB or
// EXT_BGR, leaves the choice to the file.
func takeColorSpace(s *settings, name string, fallback picture.ColorSpace) picture.ColorSpace {
	raw := s.take(name)
	if raw == nil {
		return fallback
	}
	return jpegColorSpaces[strings.ToUpper(strings.Trim(string(raw), `"`))]
}

// pictureCodec reads a chunk that is one picture file.
type pictureCodec struct {
	base
	decode func(dst picture.Chunk, src []byte) error
}

// pictureFilter is the codec where it follows the serializer: in v2, and as virtual-tiff puts it in v3.
// Samples are little-endian whatever the array's byte order, since that is how Python hands them over.
type pictureFilter struct{ pictureCodec }

func bindPicture(in Spec, mostSampleBytes int, decode func(dst picture.Chunk, src []byte) error) (Codec, error) {
	// A TIFF file may say that a picture's samples are signed.
	integer := slices.Contains([]dtype.Type{dtype.Uint8, dtype.Uint16, dtype.Int8, dtype.Int16}, in.Type)
	if !integer || in.Type.Size() > mostSampleBytes {
		return nil, fmt.Errorf("%w data type %s: such a picture holds integers of at most %d bits", gozarr.ErrUnsupported, in.Type, 8*mostSampleBytes)
	}
	if err := checkKeepsShape(in); err != nil {
		return nil, err
	}
	// JPEG can double the size of noise, pads thin pictures to whole blocks, and may carry a colour profile.
	out := in
	out.Serialized, out.Exact, out.MaxBytes = true, false, shapes.Add(shapes.Mul(in.decodedBytes(), 16), 4<<20)
	c := pictureCodec{base{in: in, out: out}, decode}
	if in.Serialized {
		return &pictureFilter{c}, nil
	}
	return &c, nil
}

func (c *pictureCodec) Serialize([]byte, dtype.Buffer) ([]byte, error) { return nil, errOnlyDecodes }
func (c *pictureFilter) Encode(_, _ []byte) ([]byte, error)            { return nil, errOnlyDecodes }

func (c *pictureCodec) Deserialize(dst dtype.Buffer, src []byte) error {
	err := c.decode(picture.Chunk{Shape: c.in.Shape, SampleBytes: c.in.Type.Size(), Bytes: dst.Bytes}, src)
	if errors.Is(err, errors.ErrUnsupported) {
		return fmt.Errorf("%w: %v", gozarr.ErrUnsupported, err)
	}
	return asCorrupt(err)
}

func (c *pictureFilter) Decode(dst, src []byte) ([]byte, error) {
	if c.in.MaxBytes != c.in.decodedBytes() {
		return nil, corruptf("the picture takes %d bytes, want %d", c.in.decodedBytes(), c.in.MaxBytes)
	}
	dst = slices.Grow(dst, c.in.MaxBytes)[:c.in.MaxBytes]
	return dst, c.Deserialize(dtype.Buffer{Bytes: dst}, src)
}
