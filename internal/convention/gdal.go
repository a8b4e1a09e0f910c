package convention

import (
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// gdalRasters is GDAL's reading of an array as a raster, whose nodata value is the fill value in
// both versions of Zarr. Where that differs from what xarray needs, xarray's meaning is kept.
type gdalRasters struct{ None }

func (gdalRasters) Convert(c *Conversion) error {
	from, to := c.From.Array, c.To.Array
	if from == nil || from.Format() == to.Format() || !isRaster(from) {
		return nil
	}
	before, after := noData(from), noData(to)
	// A raster loses nothing when GDAL begins to mask what its attributes call missing.
	agreed := before == noNoData && to.Format() == 2 && xarray.SameMask(maskOf(from), to.Fill())
	if before == after || agreed {
		return nil
	}
	reason := "xarray takes the fill value of a v2 array for a mask, and masks other values in the source"
	if to.Format() == 3 {
		reason = "Zarr v3 requires a fill value"
	}
	c.Warnf(gozarr.WarnMeaningChanged, "GDAL finds %s in the source, but %s in the result: %s", before, after, reason)
	return nil
}

// document returns an array's zarr.json or .zarray.
func document(m *metadata.Array) jsondoc.Object {
	documents, err := m.Documents()
	if err != nil {
		return jsondoc.Object{}
	}
	v, _ := jsondoc.Parse(documents[len(documents)-1].Data)
	o, _ := v.Object()
	return o
}

const noNoData = "no nodata value"

// noData describes a raster's nodata value. GDAL writes a null fill value in v3 too. NaN counts as
// none, since it is no data either way, and GDAL gives it to v3 floats that have none.
func noData(m *metadata.Array) string {
	if document(m).Get("fill_value").IsEmpty() || xarray.IsNaN(m.Fill()) {
		return noNoData
	}
	return "the nodata value " + m.Fill().String()
}

// isRaster reports whether an array is georeferenced, or looks like GDAL's own. GDAL can open any
// array of numbers, but a warning about each would bury those that matter.
func isRaster(m *metadata.Array) bool {
	rank := len(m.Shape())
	if rank < 2 || !m.Type().Numeric() {
		return false
	}
	var plane string
	if names := m.DimensionNames(); names != nil {
		plane = names[rank-2] + "," + names[rank-1]
	}
	georeferences := func(name string) bool {
		return name == "_CRS" || name == "grid_mapping" || name == "AREA_OR_POINT" ||
			strings.HasPrefix(name, "proj:") || strings.HasPrefix(name, "spatial:")
	}
	if plane == "Y,X" || slices.ContainsFunc(m.Attributes().Keys(), georeferences) {
		return true
	}
	doc := document(m)
	if m.Format() == 3 { // GDAL's JSON library escapes slashes.
		return strings.Contains(string(doc.Get("chunk_key_encoding")), `\/`) || doc.Get("fill_value").IsNull()
	}
	// In v2 GDAL sorts the keys, but so does zarr-python 2. Only arrays that lie on a map count.
	var keys []string
	for key := range doc.All() {
		keys = append(keys, key)
	}
	return slices.IsSorted(keys) && slices.Contains([]string{"y,x", "lat,lon", "latitude,longitude"}, strings.ToLower(plane))
}
