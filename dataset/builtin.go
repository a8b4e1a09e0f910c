package dataset

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"image"
	_ "image/gif" // the formats that TransformInfo knows in every program
	_ "image/jpeg"
	_ "image/png"
	"math/rand/v2"
	"unicode/utf8"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dtype"
)

// The names of the built-in transforms.
const (
	// TransformID gives each row a random uint64, which updates keep. It need not follow a column.
	TransformID = "id"
	// TransformShape gives the followed sample's shape, as int64s.
	TransformShape = "shape"
	// TransformLength gives the followed sample's length as an int64: along its first axis,
	// or in characters of a string, or in bytes of a byte string.
	TransformLength = "length"
	// TransformInfo describes an encoded image, as a string that holds an [ImageInfo] in JSON.
	// It knows PNG, JPEG, GIF and the formats that the program registers with package image.
	TransformInfo = "info"
)

// ImageInfo is what [TransformInfo] stores.
type ImageInfo struct {
	Format string `json:"format"` // empty if the bytes are no known image
	Width  int    `json:"width"`
	Height int    `json:"height"`
	Bytes  int    `json:"bytes"`
	// Modified is set once [Patch] has changed the sample. The other fields then describe
	// it as it was last written whole.
	Modified bool `json:"modified"`
}

var builtIn = map[string]Transform{
	TransformID: {
		Describe: func(Column) (dtype.Type, []int, error) { return dtype.Uint64, nil, nil },
		Apply: func(c Change) (dtype.Buffer, bool, error) {
			return integers(dtype.Uint64, nil, int(rand.Uint64())), c.Kind == Appended, nil
		},
		blind: true,
	},
	TransformShape: {
		Describe: func(c Column) (dtype.Type, []int, error) {
			return dtype.Int64, []int{len(c.Shape)}, needs(len(c.Shape) > 0, "a column with axes")
		},
		Apply: func(c Change) (dtype.Buffer, bool, error) {
			return integers(dtype.Int64, []int{len(c.Sample.Shape)}, c.Sample.Shape...), c.Kind != Patched, nil
		},
	},
	TransformLength: {
		Describe: func(c Column) (dtype.Type, []int, error) {
			return dtype.Int64, nil, needs(len(c.Shape) > 0 || c.Type == dtype.String || c.Type == dtype.Bytes, "a column with axes, of strings or of bytes")
		},
		Apply: func(c Change) (dtype.Buffer, bool, error) {
			return integers(dtype.Int64, nil, lengthOf(c.Sample)), true, nil
		},
	},
	TransformInfo: {
		Describe: func(c Column) (dtype.Type, []int, error) {
			encoded := c.Type == dtype.Uint8 && len(c.Shape) == 1 || c.Type == dtype.Bytes && len(c.Shape) == 0
			return dtype.String, nil, needs(encoded, "a column of encoded images: uint8 with one axis, bytes or links")
		},
		Apply: applyInfo,
	},
}

func needs(met bool, what string) error {
	if met {
		return nil
	}
	return fmt.Errorf("%w: it must follow %s", gozarr.ErrType, what)
}

func integers(t dtype.Type, shape []int, values ...int) dtype.Buffer {
	b := dtype.NewBuffer(t, shape)
	for i, v := range values {
		binary.LittleEndian.PutUint64(b.Bytes[8*i:], uint64(v))
	}
	return b
}

func lengthOf(sample dtype.Buffer) int {
	switch {
	case len(sample.Shape) > 0:
		return sample.Shape[0]
	case len(sample.Items) == 0:
		return 0
	case sample.Type == dtype.String:
		return utf8.RuneCountInString(sample.Items[0])
	default:
		return len(sample.Items[0])
	}
}

func applyInfo(c Change) (dtype.Buffer, bool, error) {
	var info ImageInfo
	if c.Kind == Patched {
		if len(c.Previous.Items) != 1 || json.Unmarshal([]byte(c.Previous.Items[0]), &info) != nil {
			return dtype.Buffer{}, false, fmt.Errorf("%w: the stored info is not JSON", gozarr.ErrCorrupt)
		}
		if info.Modified {
			return dtype.Buffer{}, false, nil
		}
		info.Modified = true
	} else {
		encoded := c.Sample.Bytes
		if len(c.Sample.Items) > 0 {
			encoded = []byte(c.Sample.Items[0])
		}
		info.Bytes = len(encoded)
		if config, format, err := image.DecodeConfig(bytes.NewReader(encoded)); err == nil {
			info.Format, info.Width, info.Height = format, config.Width, config.Height
		}
	}
	text, err := json.Marshal(info)
	return dtype.Buffer{Type: dtype.String, Items: []string{string(text)}}, true, err
}
