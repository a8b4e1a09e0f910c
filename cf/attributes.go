package cf

import (
	"slices"
	"strings"

	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// The attributes to which the conventions give a meaning.
const (
	attrAddOffset   = "add_offset"
	attrBounds      = "bounds"
	attrCalendar    = "calendar"
	attrCoordinates = "coordinates"
	attrDataType    = "dtype" // xarray's mark on numbers that stand for bools or durations
	attrGridMapping = "grid_mapping"
	attrScaleFactor = "scale_factor"
	attrUnits       = "units"
	attrUnsigned    = "_Unsigned"
)

// textOf returns an attribute, or "" if it is absent or not a string.
func textOf(attrs metadata.Attributes, key string) string {
	raw, ok := attrs.Raw(key)
	if !ok {
		return ""
	}
	text, _ := jsondoc.Value(raw).Text()
	return text
}

// itemsOf returns the items of an attribute that is a list, or else the attribute itself. One that
// is absent or null has none.
func itemsOf(attrs metadata.Attributes, key string) []jsondoc.Value {
	raw, ok := attrs.Raw(key)
	if !ok || jsondoc.Value(raw).IsNull() {
		return nil
	}
	if items, isList := jsondoc.Value(raw).List(); isList {
		return items
	}
	return []jsondoc.Value{jsondoc.Value(raw)}
}

// namesIn returns the words of an attribute.
func namesIn(attrs metadata.Attributes, key string) []string {
	return strings.Fields(textOf(attrs, key))
}

// rolesIn reads an attribute such as "a: hyam b: hybm", and returns the words with a colon and the others.
func rolesIn(attrs metadata.Attributes, key string) (roles, names []string) {
	for word := range strings.FieldsSeq(strings.ReplaceAll(textOf(attrs, key), " :", ":")) {
		if role, ok := strings.CutSuffix(word, ":"); ok {
			roles = append(roles, role)
		} else {
			names = append(names, word)
		}
	}
	return roles, names
}

// withCoordinates makes the attribute "coordinates" hold these names. It keeps their order if it does already.
func withCoordinates(attrs metadata.Attributes, names []string) metadata.Attributes {
	if slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(namesIn(attrs, attrCoordinates)))) {
		return attrs
	}
	if len(names) == 0 {
		return attrs.Without(attrCoordinates)
	}
	attrs, _ = attrs.With(attrCoordinates, strings.Join(names, " ")) // Every string encodes.
	return attrs
}
