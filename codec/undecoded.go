package codec

import (
	"fmt"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/codectraits"
)

// undecodedFormats says what the codecs are that published data has and gozarr lacks, by their v2 ids.
var undecodedFormats = map[string]string{
	"grib":               "GRIB messages",
	"gribberish":         "GRIB messages",
	"imagecodecs_jpeg2k": "JPEG 2000 pictures",
	"imagecodecs_htj2k":  "JPEG 2000 pictures",
	"imagecodecs_jpegxl": "JPEG XL pictures",
	"imagecodecs_jpegxr": "JPEG XR pictures",
	"imagecodecs_jpegls": "JPEG-LS pictures",
	"imagecodecs_ljpeg":  "lossless JPEG pictures",
	"imagecodecs_lerc":   "LERC rasters",
}

func unknownCodecError(name string) error {
	if format, ok := undecodedFormats[strings.TrimPrefix(name, codectraits.NumcodecsPrefix)]; ok {
		return fmt.Errorf("%w codec %q: the chunks are %s, which gozarr does not decode", gozarr.ErrUnsupported, name, format)
	}
	return fmt.Errorf("%w codec %q", gozarr.ErrUnsupported, name)
}
