package convention

import (
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/convention/nczarr"
	"github.com/gozarr/gozarr/metadata"
)

// netCDFStores is the netCDF library's reading of the stores that it wrote.
type netCDFStores struct{ None }

func (netCDFStores) Convert(c *Conversion) error {
	switch from := c.From.Array; {
	case c.From.Format() != 2 || c.KeepsV2:
	case from == nil:
		if c.To.Format() == 3 && isSignedByNetCDF(c.From) {
			c.Warnf(gozarr.WarnIncompatible, "netCDF wrote the source, and cannot open the result: as of version 4.10 it reads only Zarr v2")
		}
	case c.To.Format() == 2 && isSignedByNetCDF(c.Source.At("")):
		if obstacle := netCDFObstacle(c.To.Array); obstacle != "" && netCDFObstacle(from) == "" {
			c.Warnf(gozarr.WarnIncompatible, "netCDF wrote the source, and cannot read the result: as of version 4.10 it does not read %s; it reads zstd", obstacle)
		}
	}
	return nil
}

// isSignedByNetCDF reports whether a node is the root of a store of netCDF's, which signs it also
// in its pure Zarr mode.
func isSignedByNetCDF(n Node) bool {
	var properties string
	return n.Group != nil && n.Attributes().Get("_NCProperties", &properties) == nil && strings.Contains(properties, "nczarr=")
}

// netCDFCodecs are those that netCDF-C 4.10 reads with its filter plugins.
var netCDFCodecs = []string{"bytes", "transpose", "blosc", "bz2", "fletcher32", "shuffle", "szip", "zlib", "zstd"}

// netCDFObstacle returns what keeps netCDF from reading a v2 array, or "".
func netCDFObstacle(m *metadata.Array) string {
	for _, codec := range m.Codecs() {
		switch name := strings.TrimPrefix(codec.Name, codectraits.NumcodecsPrefix); {
		case !slices.Contains(netCDFCodecs, name):
			return "the codec " + name
		case name == "blosc" && nczarr.IsScalar(attribute(m, "_nczarr_array")):
			return "a store in which a scalar has the codec blosc"
		}
	}
	return ""
}
