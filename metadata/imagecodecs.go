package metadata

import (
	"slices"
	"strings"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/jsondoc"
)

// The codecs of Python's imagecodecs have one name in both Zarr versions, but not the same settings.
const (
	imagecodecsPrefix = "imagecodecs_"
	tiffDelta         = imagecodecsPrefix + "delta"
	tiffFloatpred     = imagecodecsPrefix + "floatpred"
)

// withoutTIFFDialects respells the v3 chains that VirtualiZarr and virtual-tiff make of a TIFF file
// as the imagecodecs package would.
func withoutTIFFDialects(chain []extension) (respelled []extension) {
	for _, e := range chain {
		if id, _ := e.numcodecsID(); strings.HasPrefix(id, imagecodecsPrefix) {
			e.name = id
		}
		switch strings.TrimPrefix(e.name, "virtual_tiff.") {
		case "HorizontalDeltaCodec":
			e = extension{name: tiffDelta}
		case "ChunkyCodec": // the codec bytes, in order F
			respelled = append(respelled, named("transpose", "order", jsondoc.Text("F")))
			e = extension{"bytes", e.config}.withDefault("endian", jsondoc.Text("little"))
		case "bytes":
			// They take floatpred for a filter. It is a serializer, with a byte order of its own.
			if n := len(respelled); n > 0 && respelled[n-1].name == tiffFloatpred {
				continue
			}
		}
		respelled = append(respelled, e)
	}
	return respelled
}

// isPredictor reports whether the codec with this id is one of TIFF's two predictors.
func (e extension) isPredictor() bool { return e.name == tiffDelta || e.name == tiffFloatpred }

// translateImagecodecs gives imagecodecs' codecs in a layout the settings that the package wants
// in the format that s is not in.
func (s ArraySpec) translateImagecodecs(l v2Layout) error {
	for i, e := range l.codecs {
		if !strings.HasPrefix(e.name, imagecodecsPrefix) {
			continue
		}
		if l.order == "F" && (e.isPredictor() || e.compressesElements()) {
			return unsupportedf("codec %q does not work in order F of Zarr v2", e.name)
		}
		e.config = e.config.Without("squeeze") // Only encoding in v2 needs it.
		var err error
		switch {
		case e.isPredictor():
			if i > 0 && !l.codecs[i-1].isPredictor() || !s.fitsChunk(e) {
				return unsupportedf("codec %q works on another shape or data type than the chunk's", e.name)
			}
			e, err = s.describingChunk(e, l.byteOrder)
		case e.name == imagecodecsPrefix+"pcodec":
			if i > 0 && s.Format == 3 { // In v2 it must be told the shape and type that the filter gives.
				return unsupportedf("codec %q follows a filter", e.name)
			}
			e, err = s.describingChunk(e, dtype.LittleEndian)
		case e.name == imagecodecsPrefix+"zfp":
			e, err = s.translateZFP(e, i > 0)
		}
		if err != nil {
			return err
		}
		l.codecs[i] = e
	}
	return nil
}

// describingChunk adds the chunk's shape and type to a codec on its way to v2, and removes them on its way to v3.
func (s ArraySpec) describingChunk(e extension, order dtype.ByteOrder) (extension, error) {
	if e.config = e.config.Without("shape", "dtype"); s.Format == 2 {
		return e, nil
	}
	numpy, err := compacted(s.Type.NumPy(order))
	return e.with("shape", lengthsValue(s.Grid.Chunks)).with("dtype", numpy), err
}

// fitsChunk reports whether the shape and the type that a codec states, if any, are the chunk's.
func (s ArraySpec) fitsChunk(e extension) bool {
	v, stated := e.config.Get("dtype"), e.config.Get("shape")
	if shape, _ := parseLengths("shape", stated); !slices.Equal(shape, s.Grid.Chunks) {
		return stated.IsNull() && v.IsNull()
	}
	t, order, _ := dtype.ParseNumPy(v.Raw())
	return v.IsNull() || t == s.Type && (order == s.ByteOrder || s.Format == 3 || !t.HasByteOrder())
}

// translateZFP gives imagecodecs' zfp the settings that the package wants in the format that s
// is not in. Only in v2 does it have shape, dtype and strides, which matter if the header lacks them.
func (s ArraySpec) translateZFP(e extension, afterFilter bool) (extension, error) {
	headerless := string(e.config.Get("header")) == "false"
	if headerless && (afterFilter || !s.fitsChunk(e) || !e.config.Get("strides").IsNull()) {
		return e, unsupportedf("codec %q has no header, and works on another layout or data type than the chunk's", e.name)
	}
	if e.config = e.config.Without("shape", "dtype", "strides"); !headerless {
		return e, nil
	}
	return s.describingChunk(e, dtype.LittleEndian)
}
