package describe

import (
	"cmp"
	"context"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/node"
)

// Labels are the part of a [Description] that only a group of labelled data has.
type Labels struct {
	Dimensions []Dimension `json:"dimensions"`
	Variables  []*Variable `json:"variables"`
}

// A Dimension is a named axis that variables share.
type Dimension struct {
	Name   string `json:"name"`
	Length int    `json:"length"`
}

// The roles of variables.
const (
	RoleCoordinate  = "coordinate"
	RoleData        = "data"
	RoleBounds      = "bounds"
	RoleGridMapping = "grid_mapping"
	// RoleUnreadable is for a member whose metadata cannot be read. It has only a name and an error.
	RoleUnreadable = "unreadable"
)

// A Variable is an array as a member of labelled data.
type Variable struct {
	Name       string   `json:"name"`
	Role       string   `json:"role"`
	Dimensions []string `json:"dimensions"`
	Shape      []int    `json:"shape"`
	DataType   string   `json:"data_type"`
	Packed     bool     `json:"packed"`
	Units      string   `json:"units,omitempty"`
	Calendar   string   `json:"calendar,omitempty"`
	LongName   string   `json:"long_name,omitempty"`
	Axis       string   `json:"axis,omitempty"`
	Extent
	// Error says why the metadata, or a coordinate's values, could not be read.
	Error string `json:"error,omitempty"`
}

// AddLabels describes a group as labelled data, if its arrays are that. It reads a little of
// each coordinate, and no metadata. The description must still have its children.
func (d *Description) AddLabels(ctx context.Context, st *blobstore.Store) error {
	if d.GroupFacts == nil || d.Dataset {
		return nil
	}
	var arrays []*array.Array
	var unreadable []*Variable
	for _, child := range d.Children {
		reason := child.Error
		if child.ArrayFacts != nil {
			if a, err := array.FromMetadata(st, child.Path, child.Node.Array, array.WithMaxChunkBytes(maxChunkBytes)); err == nil {
				arrays = append(arrays, a)
			} else {
				reason = render.Reword(err.Error())
			}
		}
		if reason != "" {
			unreadable = append(unreadable, &Variable{Name: child.Path, Role: RoleUnreadable, Error: reason})
		}
	}
	ds := cf.FromArrays(d.Attributes, arrays...)
	if !isLabelled(ds) {
		return nil
	}
	d.Labels = &Labels{}
	for _, dim := range ds.Dimensions() {
		d.Dimensions = append(d.Dimensions, Dimension{dim.Name, dim.Len})
	}
	roles, variables := rolesOf(ds), ds.Variables()
	var coordinates []int
	for i, v := range variables {
		d.Variables = append(d.Variables, describeVariable(v, roles[v.Name()]))
		if roles[v.Name()] == RoleCoordinate {
			coordinates = append(coordinates, i)
		}
	}
	d.Variables = append(d.Variables, unreadable...)
	return node.Each(ctx, st, len(coordinates), func(ctx context.Context, i int) (err error) {
		described := d.Variables[coordinates[i]]
		if described.Extent, err = readExtent(ctx, variables[coordinates[i]]); err != nil {
			described.Error = render.Reword(err.Error())
		}
		return ctx.Err()
	})
}

// isLabelled reports whether there is a coordinate, or else arrays that agree about named dimensions.
// The levels of an image pyramid have names too, but no length in common.
func isLabelled(ds *cf.Dataset) bool {
	if len(ds.Coordinates()) > 0 {
		return true
	}
	lengths := map[string]int{}
	for _, v := range ds.Variables() {
		for axis, dim := range v.Dimensions() {
			if length, seen := lengths[dim]; seen && length != v.Shape()[axis] {
				return false
			}
			if dim != "" {
				lengths[dim] = v.Shape()[axis]
			}
		}
	}
	return len(lengths) > 0
}

func rolesOf(ds *cf.Dataset) map[string]string {
	roles := map[string]string{}
	for _, v := range ds.Variables() {
		roles[v.Name()] = cmp.Or(roles[v.Name()], RoleGridMapping) // unless it turns out to be anything else
		if bounds := v.Bounds(); bounds != nil {
			roles[bounds.Name()] = RoleBounds
		}
	}
	for _, v := range ds.DataVariables() {
		roles[v.Name()] = RoleData
	}
	for _, v := range ds.Coordinates() {
		roles[v.Name()] = RoleCoordinate
	}
	return roles
}

func describeVariable(v *cf.Variable, role string) *Variable {
	encoding, err := v.Encoding()
	described := &Variable{
		Name: v.Name(), Role: role, Dimensions: v.Dimensions(), Shape: v.Shape(),
		DataType: v.Array().Type().String(), Packed: err == nil && encoding.Packed(), Units: v.Units(),
	}
	for _, key := range []string{"long_name", "standard_name"} {
		raw, _ := v.Attributes().Raw(key)
		text, _ := jsondoc.Value(raw).Text()
		described.LongName = cmp.Or(described.LongName, text)
	}
	if v.Kind() == cf.KindDate {
		described.Calendar = v.Calendar().String()
	}
	if role == RoleCoordinate && v.Axis() != cf.AxisNone {
		described.Axis = v.Axis().String()
	}
	return described
}
