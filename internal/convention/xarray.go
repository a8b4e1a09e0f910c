package convention

import (
	"context"
	"encoding/base64"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/convention/xarray"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/metadata"
)

// The kinds of problem for which xarray refuses a group.
const (
	DimensionProblem = "dimension"
	AttributeProblem = "attribute"
)

// xarrayDatasets is xarray's reading of a group as a dataset, and of its arrays as variables.
type xarrayDatasets struct{ None }

func (xarrayDatasets) Check(_ context.Context, h *Hierarchy, n Node) (problems []Problem, _ error) {
	if n.Group != nil {
		return checkDimensions(h, n), nil
	}
	for _, fault := range []string{faultOfNames(n.Array), faultOfFillValue(n.Array), faultOfPacking(n.Array), faultOfTimes(n.Array)} {
		if fault != "" {
			problems = append(problems, Problem{Kind: AttributeProblem, Path: n.Path, Message: "xarray refuses the array: " + fault})
		}
	}
	return problems, nil
}

// A use is one length that a dimension has, with the arrays that give it.
type use struct {
	length int
	arrays []string
}

func checkDimensions(h *Hierarchy, group Node) (problems []Problem) {
	refuse := func(format string, args ...any) {
		problems = append(problems, Problem{Kind: DimensionProblem, Path: group.Path, Message: "xarray refuses the group: " + fmt.Sprintf(format, args...)})
	}
	var dimensions, unnamed, scalars []string
	uses, hasCoordinate, isLevel := map[string][]use{}, false, pyramidLevels(h, group)
	for _, child := range h.Children(group) {
		m, name := child.Array, path.Base(child.Path)
		if m == nil || isLevel(child.Path) {
			continue
		}
		names, shape := m.DimensionNames(), m.Shape()
		hasCoordinate = hasCoordinate || slices.Equal(names, []string{name})
		if len(shape) == 0 {
			scalars = append(scalars, name)
		}
		if lacksNames(m) {
			unnamed = append(unnamed, name)
		}
		for axis, dimension := range names {
			if dimension == "" {
				continue
			}
			if uses[dimension] == nil {
				dimensions = append(dimensions, dimension)
			}
			uses[dimension] = addUse(uses[dimension], shape[axis], name)
		}
	}
	for _, dimension := range dimensions {
		if len(uses[dimension]) > 1 {
			var lengths []string
			for _, u := range uses[dimension] {
				lengths = append(lengths, fmt.Sprintf("%d in %s", u.length, firstFew(u.arrays, ", ")))
			}
			refuse("the dimension %q has the length %s", dimension, firstFew(lengths, ", but "))
		}
		if slices.Contains(scalars, dimension) {
			refuse("%q is both a scalar and a dimension of %s", dimension, uses[dimension][0].arrays[0])
		}
	}
	// Many groups are not meant for xarray. One with a coordinate is.
	if hasCoordinate && len(unnamed) > 0 {
		refuse("there are no dimension names on %s", firstFew(unnamed, ", "))
	}
	return problems
}

// lacksNames is false for a scalar in v3, which needs none, and for names that are merely wrong.
func lacksNames(m *metadata.Array) bool {
	if m.Format() == 3 {
		return m.DimensionNames() == nil && len(m.Shape()) > 0
	}
	return m.DimensionNames() == nil && attribute(m, xarray.Dimensions).IsNull()
}

func addUse(uses []use, length int, array string) []use {
	i := slices.IndexFunc(uses, func(u use) bool { return u.length == length })
	if i < 0 {
		return append(uses, use{length, []string{array}})
	}
	uses[i].arrays = append(uses[i].arrays, array)
	return uses
}

func firstFew(items []string, separator string) string {
	const most = 3
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], separator), len(items)-most)
}

// The functions below say why xarray cannot read an array, or return "".

func faultOfNames(m *metadata.Array) string {
	names := attribute(m, xarray.Dimensions)
	if m.Format() == 3 || names.IsNull() || m.DimensionNames() != nil {
		return ""
	}
	return fmt.Sprintf("the attribute %s (%s) does not name its %d dimensions", xarray.Dimensions, names, len(m.Shape()))
}

func faultOfFillValue(m *metadata.Array) string {
	v := attribute(m, xarray.FillValue)
	if m.Format() == 2 || v == nil {
		return ""
	}
	var need string
	switch t := m.Type(); t.Kind() {
	case dtype.KindBool:
	case dtype.KindInt, dtype.KindUint:
		if !isFinite(v) && string(v) != "true" && string(v) != "false" {
			need = "be a number"
		}
	case dtype.KindFloat:
		if !isPacked(v) {
			need = "be the base64 of a float64"
		}
	case dtype.KindComplex:
		if parts, _ := v.List(); len(parts) != 2 || !isPacked(parts[0]) || !isPacked(parts[1]) {
			need = "be a pair, each the base64 of a float64"
		}
	default:
		return fmt.Sprintf("in Zarr v3 it reads no attribute %s on an array of %s", xarray.FillValue, t)
	}
	if need == "" {
		return ""
	}
	if right := xarray.EncodeMask(maskOf(m), 3); right != nil {
		need += fmt.Sprintf(", here %s", right)
	}
	return fmt.Sprintf("in Zarr v3 the attribute %s (%s) of an array of %s must %s", xarray.FillValue, v, m.Type(), need)
}

func isFinite(v jsondoc.Value) bool {
	digits := strings.TrimPrefix(string(v), "-")
	return digits != "" && '0' <= digits[0] && digits[0] <= '9'
}

func isPacked(v jsondoc.Value) bool {
	text, _ := v.Text()
	b, err := base64.StdEncoding.DecodeString(text)
	return err == nil && len(b) == 8
}

func faultOfPacking(m *metadata.Array) string {
	if m.DimensionNames() == nil {
		return ""
	}
	for _, name := range []string{"scale_factor", "add_offset"} {
		v := attribute(m, name)
		_, isText := v.Text()
		if items, isList := v.List(); isText || isList && len(items) != 1 {
			return fmt.Sprintf("the attribute %s (%s) is not one number", name, v)
		}
	}
	return ""
}
