package codectraits

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
)

// v2Only are the ids in numcodecs for which zarr-python has no v3 codec.
var v2Only = []string{"base64", "categorize", "json2", "vlen-array"}

// CheckKnownInV3 refuses a codec of a v2 array whose name in v3 only gozarr would read.
func CheckKnownInV3(name string) error {
	if id := strings.TrimPrefix(name, NumcodecsPrefix); slices.Contains(v2Only, id) {
		return fmt.Errorf("%w: other readers know the codec %s only in Zarr v2", gozarr.ErrUnsupported, id)
	}
	return nil
}
