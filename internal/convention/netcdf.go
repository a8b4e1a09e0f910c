package convention

import (
	"strings"

	"github.com/gozarr/gozarr"
)

// netCDFStores is the netCDF library's reading of the stores that it wrote.
type netCDFStores struct{ None }

func (netCDFStores) Convert(c *Conversion) error {
	if c.From.Group == nil || c.From.Format() != 2 || c.To.Format() != 3 || c.KeepsV2 {
		return nil
	}
	// netCDF signs the root of a store, also in its pure Zarr mode.
	var properties string
	_ = c.From.Attributes().Get("_NCProperties", &properties) // Without it there is no signature.
	if strings.Contains(properties, "nczarr=") {
		c.Warnf(gozarr.WarnIncompatible, "netCDF wrote the source, and cannot open the result: as of version 4.10 it reads only Zarr v2")
	}
	return nil
}
