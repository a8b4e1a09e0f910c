package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/cmd/gozarr/internal/describe"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
)

// labelFields shows labelled data much as the header of a netCDF file.
func labelFields(l *describe.Labels) [][2]string {
	dims := make([]string, len(l.Dimensions))
	for i, dim := range l.Dimensions {
		dims[i] = fmt.Sprintf("%s: %d", dim.Name, dim.Length)
	}
	// The coordinates of the dimensions come first, in their order.
	variables := slices.Clone(l.Variables)
	place := func(v *describe.Variable) uint {
		return uint(slices.IndexFunc(l.Dimensions, func(dim describe.Dimension) bool { return dim.Name == v.Name }))
	}
	slices.SortStableFunc(variables, func(a, b *describe.Variable) int { return cmp.Compare(place(a), place(b)) })

	fields := [][2]string{{"Dimensions", strings.Join(dims, ", ")}}
	for _, section := range [][2]string{
		{"Coordinates", describe.RoleCoordinate}, {"Variables", describe.RoleData},
		{"Bounds", describe.RoleBounds}, {"Projection", describe.RoleGridMapping}, {"Unreadable", describe.RoleUnreadable},
	} {
		var rows [][]string
		for _, v := range variables {
			if v.Role == section[1] {
				rows = append(rows, variableRow(v))
			}
		}
		fields = append(fields, listed(section[0], strings.Split(render.Table(rows), "\n"))...)
	}
	return fields
}

func variableRow(v *describe.Variable) []string {
	const widest = 100
	dataType, units := render.Shorten(v.DataType, 40), render.Shorten(v.Units, widest)
	if v.Packed {
		dataType += ", packed"
	}
	if v.Calendar != "" && units != "" {
		units += ", " + v.Calendar + " calendar"
	}
	row := []string{v.Name + dimensionList(v.Dimensions), dataType}
	switch {
	case v.Role == describe.RoleUnreadable:
		return []string{v.Name, v.Error}
	case v.Error != "":
		return append(row, "unreadable: "+v.Error)
	case v.Role == describe.RoleCoordinate:
		return append(row, render.Shorten(extentText(v), widest), units)
	}
	return append(row, units, render.Shorten(v.LongName, widest))
}

// extentText goes from the first value to the last if those are the extremes, which shows the direction.
func extentText(v *describe.Variable) string {
	from, to := v.First, v.Last
	if v.Min != nil && !v.AcrossSeam && (!bytes.Equal(v.Min, to) || !bytes.Equal(v.Max, from)) {
		from, to = v.Min, v.Max
	}
	text := string(from)
	switch {
	case v.Min == nil && from != nil && len(v.Dimensions) == 1 && v.Dimensions[0] != v.Name:
		text = fmt.Sprintf("first %s, last %s", from, to) // Nothing says that an auxiliary coordinate is in order.
	case !bytes.Equal(from, to):
		text += " to " + string(to)
	}
	if v.Calendar != "" {
		return strings.ReplaceAll(text, `"`, "")
	}
	return text
}
