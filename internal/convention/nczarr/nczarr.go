// Package nczarr holds what the netCDF library adds to a Zarr v2 store. It lies beneath package
// metadata.
package nczarr

import (
	"strings"

	"github.com/gozarr/gozarr/internal/jsondoc"
)

// Mark returns netCDF's description of an array, or nil if it has none. netCDF-C 4.8 stores it in
// .zarray under a name in upper case, 4.9 there in lower case, and 4.9.3 and later in .zattrs.
func Mark(zarray, zattrs jsondoc.Object) jsondoc.Value {
	for _, doc := range []jsondoc.Object{zattrs, zarray} {
		for _, name := range []string{"_nczarr_array", "_NCZARR_ARRAY"} {
			if v := doc.Get(name); v != nil {
				return v
			}
		}
	}
	return nil
}

// Dimensions returns the list of dimension names in a [Mark], or nil. netCDF stores each as a
// path, such as /group/time, of which the name is the last part.
func Dimensions(mark jsondoc.Value) jsondoc.Value {
	o, _ := mark.Object()
	paths, ok := o.Get("dimension_references").List()
	if !ok {
		if paths, ok = o.Get("dimrefs").List(); !ok {
			return nil
		}
	}
	names := make([]string, len(paths))
	for i, v := range paths {
		path, _ := v.Text()
		if names[i] = path[strings.LastIndexByte(path, '/')+1:]; names[i] == "" {
			return nil
		}
	}
	return jsondoc.List(names, jsondoc.Text)
}

// IsScalar reports whether a [Mark] is that of a scalar, which netCDF stores with the shape [1].
func IsScalar(mark jsondoc.Value) bool {
	o, _ := mark.Object()
	return string(o.Get("scalar")) == "1"
}

// Declares reports whether netCDF's record of types, among an array's attributes, lists an attribute.
func Declares(zattrs jsondoc.Object, attribute string) bool {
	record, _ := zattrs.Get("_nczarr_attr").Object()
	types, _ := record.Get("types").Object()
	return types.Get(attribute) != nil
}
