package rechunk

import (
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/metadata"
)

var (
	northward  = []cf.Axis{cf.AxisLatitude, cf.AxisY}
	eastward   = []cf.Axis{cf.AxisLongitude, cf.AxisX}
	horizontal = slices.Concat(northward, eastward)
)

// extentAttributes has the attributes that tell a dataset's extent along some axes. They come from
// the Attribute Convention for Data Discovery, GDAL and GeoZarr.
var extentAttributes = map[string][]cf.Axis{
	"geospatial_lat_min": northward, "geospatial_lat_max": northward,
	"geospatial_lon_min": eastward, "geospatial_lon_max": eastward,
	"geospatial_vertical_min": {cf.AxisVertical}, "geospatial_vertical_max": {cf.AxisVertical},
	"time_coverage_start": {cf.AxisTime}, "time_coverage_end": {cf.AxisTime}, "time_coverage_duration": {cf.AxisTime},
	"geospatial_bounds": horizontal, "GeoTransform": horizontal,
	"spatial:transform": horizontal, "spatial:bbox": horizontal, "spatial:shape": horizontal,
	"proj:transform": horizontal, "proj:bbox": horizontal, "proj:shape": horizontal,
}

// warnOfOutdated tells of the attributes that a subset keeps, as xarray does, though they describe
// the whole dataset.
func warnOfOutdated(kept []*plannedNode, whole, part *cf.Dataset) {
	narrowed := narrowedAxes(kept, whole)
	isLeftOut := func(name string) bool {
		_, inWhole := whole.Variable(name)
		_, inPart := part.Variable(name)
		return inWhole == nil && inPart != nil
	}
	anyChange := len(narrowed) > 0 || len(part.Variables()) < len(whole.Variables())
	for _, n := range kept {
		attributes := n.source.Attributes()
		outdated := slices.DeleteFunc(attributes.Keys(), func(key string) bool {
			switch key {
			case "actual_range", "modulo": // Ferret's modulo says that the axis is one whole period.
				return n.Selection == nil
			case "ancillary_variables":
				return !slices.ContainsFunc(wordsOf(attributes, key), isLeftOut)
			case "multiscales", "ome":
				return !anyChange
			}
			return !slices.ContainsFunc(extentAttributes[key], func(axis cf.Axis) bool { return narrowed[axis] })
		})
		if len(outdated) > 0 {
			n.warnf(gozarr.WarnMeaningChanged, "these attributes are kept as they were, and may not be true of the subset: %s", strings.Join(outdated, ", "))
		}
	}
}

// narrowedAxes returns what the coordinates along the selected dimensions measure. A dimension
// that nothing places in space or time may lie along any axis but time.
func narrowedAxes(kept []*plannedNode, whole *cf.Dataset) map[cf.Axis]bool {
	narrowed, dimensions := map[cf.Axis]bool{}, map[string]bool{}
	for _, n := range kept {
		if s := n.Selection; s != nil {
			for axis, name := range s.stored.DimensionNames() {
				if !s.axes[axis].isWhole(s.stored.Shape()[axis]) {
					dimensions[name] = true
				}
			}
		}
	}
	for name := range dimensions {
		described := false
		for _, c := range whole.Coordinates() {
			if slices.Contains(c.Dimensions(), name) {
				narrowed[c.Axis()], described = true, true
			}
		}
		if !described {
			narrowed[cf.AxisX], narrowed[cf.AxisY], narrowed[cf.AxisVertical] = true, true, true
		}
	}
	return narrowed
}

func wordsOf(attributes metadata.Attributes, key string) []string {
	var text string
	_ = attributes.Get(key, &text) // What is absent, or not text, has no words.
	return strings.Fields(text)
}

// referencesOf returns the names or paths of the variables that a node needs.
func referencesOf(attributes metadata.Attributes) (words []string) {
	for _, key := range []string{"coordinates", "bounds", "climatology", "grid_mapping", "formula_terms", "cell_measures"} {
		words = append(words, wordsOf(attributes, key)...)
	}
	return words
}

// refersInto reports whether a node names a variable that it needs by a path through a subgroup.
func refersInto(attributes metadata.Attributes, group string) bool {
	return slices.ContainsFunc(referencesOf(attributes), func(path string) bool { return strings.Contains("/"+path, "/"+group+"/") })
}

// forgetNetCDF removes netCDF's own records of a store, which list its variables and the lengths
// of its dimensions. netCDF would believe them, and reads a store without them as plain Zarr.
func forgetNetCDF(kept []*plannedNode) error {
	anyMarked := false
	for _, n := range kept {
		plain, marked, err := withoutNetCDF(n.source)
		if err != nil {
			return n.wrap(err)
		}
		n.source, anyMarked = plain, anyMarked || marked
	}
	if anyMarked {
		kept[0].warnf(gozarr.WarnLeftOut, "left out: netCDF's own records (_nczarr_*), which describe the whole source; netCDF reads the subset as plain Zarr")
	}
	return nil
}

func withoutNetCDF(n metadata.Node) (plain metadata.Node, marked bool, err error) {
	documents, err := staging.DocumentsOf(n)
	if err != nil || n.Format() != 2 {
		return n, false, err
	}
	for name, text := range documents {
		value, _ := jsondoc.Parse([]byte(text)) // It has just been encoded.
		document, _ := value.Object()
		for key := range document.All() {
			if strings.HasPrefix(strings.ToLower(key), "_nczarr_") {
				document, marked = document.Without(key), true
			}
		}
		if name == node.Zarray {
			document = document.With("fill_value", jsondoc.Null)
		}
		documents[name] = string(document.Value())
	}
	if !marked {
		return n, false, nil
	}
	if plain, err = documents.Parse(); err != nil || n.Array == nil {
		return plain, true, err
	}
	// The records bear on how these are read, so they are spelled anew.
	from, to := n.Array.Spec(), plain.Array.Spec()
	to.Fill, to.Codecs, to.DimensionNames = from.Fill, from.Codecs, from.DimensionNames
	plain.Array, err = metadata.NewArray(to)
	return plain, true, err
}
