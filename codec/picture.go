package codec

import (
	"encoding/json"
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

// A pictureFormat is a kind of picture file.
type pictureFormat struct {
	decode      func(dst picture.Chunk, src []byte) error
	sampleBytes int // the most that a sample has
	// copies is about how many times a chunk's size Go's library allocates. It gives most pixels four
	// channels, and keeps four bytes more for each sample of a progressive JPEG file.
	copies int
}

func newPNG(_ *settings, in Spec) (Codec, error) {
	return bindPicture(in, pictureFormat{decode: picture.DecodePNG, sampleBytes: 2, copies: 2})
}

func newWebP(s *settings, in Spec) (Codec, error) {
	dropAlpha := !s.boolean("hasalpha", true)
	decode := func(dst picture.Chunk, src []byte) error { return picture.DecodeWebP(dst, src, dropAlpha) }
	return bindPicture(in, pictureFormat{decode: decode, sampleBytes: 1, copies: 2})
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
	return bindPicture(in, pictureFormat{decode: j.Decode, sampleBytes: 1, copies: 5})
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

// bindPicture returns a codec for chunks that are one picture file each. Where it follows the serializer,
// as in v2, samples are little-endian whatever the array's byte order, since Python hands them over so.
func bindPicture(in Spec, format pictureFormat) (Codec, error) {
	// A TIFF file may say that a picture's samples are signed.
	integer := slices.Contains([]dtype.Type{dtype.Uint8, dtype.Uint16, dtype.Int8, dtype.Int16}, in.Type)
	if !integer || in.Type.Size() > format.sampleBytes {
		return nil, fmt.Errorf("%w data type %s: such a picture holds integers of at most %d bits", gozarr.ErrUnsupported, in.Type, 8*format.sampleBytes)
	}
	if err := checkOrderC(in); err != nil {
		return nil, err
	}
	return decoder{
		decode: func(dst dtype.Buffer, src []byte) error {
			return format.decode(picture.Chunk{Shape: in.Shape, SampleBytes: in.Type.Size(), Bytes: dst.Bytes}, src)
		},
		// JPEG can double the size of noise, pads thin pictures to whole blocks, and may carry a colour profile.
		maxBytes:  shapes.Add(shapes.Mul(in.decodedBytes(), 16), 4<<20),
		workspace: shapes.Mul(in.decodedBytes(), format.copies),
	}.bind(in)
}
