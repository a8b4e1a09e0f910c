package convention

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/codectraits"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// gdalRasters is GDAL's reading of an array as a raster, whose nodata value is the fill value in
// both versions of Zarr. Where that differs from what xarray needs, xarray's meaning is kept.
type gdalRasters struct{ None }

func (gdalRasters) Convert(c *Conversion) error {
	from, to := c.From.Array, c.To.Array
	if from == nil || !isRaster(from) {
		return nil
	}
	if obstacle := gdalObstacle(to); obstacle != "" && gdalObstacle(from) == "" {
		c.Warnf(gozarr.WarnIncompatible, "GDAL can open the source but not the result, since it does not read %s", obstacle)
	} else if isGDALs(from) && needsRecentGDAL(to) && !needsRecentGDAL(from) {
		c.Warnf(gozarr.WarnIncompatible, "GDAL before 3.13 cannot open the result, since it reads neither shards nor crc32c; a codec such as zstd:nocrc32c has no crc32c")
	}
	if from.Format() == to.Format() {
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

// gdalCodecs are those that GDAL 3.13 reads in each version of Zarr.
var gdalCodecs = map[int][]string{
	2: {"bytes", "transpose", "blosc", "gzip", "zstd", "zlib", "lz4", "lzma", "delta", "shuffle", "quantize", "fixedscaleoffset"},
	3: {"bytes", "transpose", "blosc", "gzip", "zstd", "crc32c"},
}

// gdalObstacle returns what keeps GDAL from opening a raster, or "".
func gdalObstacle(m *metadata.Array) string {
	if _, isPair := document(m).Get("fill_value").List(); isPair && m.Format() == 2 {
		return "a complex fill value in Zarr v2"
	}
	for chain := m.Codecs(); len(chain) > 0; chain = chain[1:] {
		name := chain[0].Name
		if m.Format() == 2 {
			name = strings.TrimPrefix(name, codectraits.NumcodecsPrefix)
		}
		if name == metadata.ShardingName {
			shards, _ := metadata.ParseSharding(chain[0].Config) // A bad configuration is reported elsewhere.
			chain = append(chain, shards.Codecs...)
		} else if !slices.Contains(gdalCodecs[m.Format()], name) {
			return fmt.Sprintf("the codec %s in Zarr v%d; it reads zstd, gzip and blosc in both versions", name, m.Format())
		}
	}
	return ""
}

func needsRecentGDAL(m *metadata.Array) bool {
	return slices.ContainsFunc(m.Codecs(), func(c metadata.Codec) bool { return c.Name == "crc32c" || c.Name == metadata.ShardingName })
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

// isRaster reports whether an array is GDAL's own or lies on a map. GDAL can open any array of
// numbers, but a warning about each would bury those that matter.
func isRaster(m *metadata.Array) bool {
	if len(m.Shape()) < 2 || !m.Type().Numeric() {
		return false
	}
	georeferences := func(name string) bool {
		return name == "grid_mapping" || name == "AREA_OR_POINT" || strings.HasPrefix(name, "proj:") || strings.HasPrefix(name, "spatial:")
	}
	if isGDALs(m) || slices.ContainsFunc(m.Attributes().Keys(), georeferences) {
		return true
	}
	// In v2 GDAL sorts the keys, but so does zarr-python 2.
	var keys []string
	for key := range document(m).All() {
		keys = append(keys, key)
	}
	return m.Format() == 2 && slices.IsSorted(keys) && slices.Contains([]string{"y,x", "lat,lon", "latitude,longitude"}, strings.ToLower(plane(m)))
}

// isGDALs reports whether an array has a sign that GDAL wrote it, such as the escaped slashes of its JSON library.
func isGDALs(m *metadata.Array) bool {
	doc := document(m)
	return plane(m) == "Y,X" || attribute(m, "_CRS") != nil ||
		m.Format() == 3 && (strings.Contains(string(doc.Get("chunk_key_encoding")), `\/`) || doc.Get("fill_value").IsNull())
}

// plane returns the names of the last two dimensions, with a comma between them.
func plane(m *metadata.Array) string {
	names := m.DimensionNames()
	return strings.Join(names[max(len(names)-2, 0):], ",")
}
