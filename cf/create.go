package cf

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf/internal/grow"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/metadata"
)

// A Spec describes a new dataset.
type Spec struct {
	// Format is the Zarr version, 2 or 3. Zero means 3.
	Format int
	// Dimensions gives the lengths that no variable of one dimension gives by its Data. A
	// dimension that is to grow by [Append] may have the length 0.
	Dimensions []Dimension
	Variables  []VariableSpec
	Attributes metadata.Attributes
}

// A VariableSpec describes a variable of a new dataset. One that is named after its only dimension
// is that dimension's coordinate.
type VariableSpec struct {
	Name       string
	Dimensions []string
	// Data has all the values. Without it they are missing, until [Write] stores some.
	Data Data
	// Auxiliary makes it a coordinate of every variable that has all its dimensions.
	Auxiliary bool

	// Units are such as "K", or for dates "hours since 2024-01-01". The default for Data of dates is
	// "seconds since 1970-01-01", and of durations "seconds", or a finer unit if the values need one.
	Units string
	// Calendar is that of the dates. If it is Standard, Data that it cannot hold brings its own.
	Calendar Calendar
	// Bounds names the variable with the edges of this one's cells. Bounds of dates have this one's
	// Units and Calendar. GridMapping names the variable that describes the projection.
	Bounds, GridMapping string

	// Encoding says how the values are stored. Its Type is by default that of Data, int64 for times
	// that are whole numbers, and otherwise float64. Its FillValue may be of any numeric type. The
	// default is NaN for floats. Integers get their lowest value, or the highest if unsigned, unless
	// they are not packed and Data leaves none of them missing.
	Encoding Encoding
	// Chunks, Shards and Compression are as in [array.Spec]. By default, dates of one dimension get
	// a chunk with room for appends.
	Chunks, Shards []int
	Compression    string
	// Attributes are the others, such as long_name. Those that the fields above stand for are refused.
	Attributes metadata.Attributes
}

// Create stores a new dataset as xarray would, with consolidated metadata, and returns it. Beneath a
// group that has consolidated metadata, it is added to that instead. In an Icechunk repository it gets none.
//
// The whole spec is checked, and all its values encoded, before anything is written. If the path
// holds a node the error is [gozarr.ErrExists], unless [group.WithOverwrite] is given. A Create that
// is cut short leaves some of the variables, and must be run again with that option.
func Create(ctx context.Context, st *blobstore.Store, path string, spec Spec, opts ...group.Option) (*Dataset, error) {
	variables, attrs, err := spec.plan(ctx)
	if err != nil {
		return nil, failure("create", st, path, err)
	}
	g, err := group.Create(ctx, st, path, group.Spec{Format: spec.Format, Attributes: attrs}, opts...)
	if err != nil {
		return nil, err
	}
	arrays := map[string]*metadata.Array{}
	for _, v := range variables {
		a, err := g.CreateArray(ctx, v.name, v.spec)
		if err == nil && v.stored.Type.Known() {
			err = a.With(array.WithSoleWriter()).WriteBuffer(ctx, v.stored)
		}
		if err != nil {
			return nil, err
		}
		arrays[v.name] = a.Metadata()
	}
	listed, err := grow.Announce(ctx, st, g.Path(), arrays)
	if err == nil && !listed && !node.InRepository(st) {
		err = g.Consolidate(ctx)
	}
	if err != nil {
		return nil, err
	}
	return FromGroup(ctx, g)
}

// A newVariable is ready to be stored.
type newVariable struct {
	name   string
	spec   array.Spec
	stored dtype.Buffer // of no type if there is no Data
}

// plan returns the variables and the group's attributes.
func (spec Spec) plan(ctx context.Context) (variables []newVariable, attrs metadata.Attributes, err error) {
	lengths, err := spec.lengths()
	if err != nil {
		return nil, attrs, err
	}
	specs := slices.Clone(spec.Variables)
	spec.shareTimeUnits(specs)
	unlisted := spec.auxiliaries(nil)
	for i, v := range specs {
		coordinates := namesIn(v.Attributes, attrCoordinates)
		if !v.Auxiliary && !slices.Equal(v.Dimensions, []string{v.Name}) && !spec.isCompanion(v.Name) {
			coordinates = append(coordinates, spec.auxiliaries(&v)...)
		}
		v.Attributes = withCoordinates(v.Attributes, slices.Compact(slices.Sorted(slices.Values(coordinates))))
		unlisted = slices.DeleteFunc(unlisted, func(name string) bool { return slices.Contains(coordinates, name) })
		planned, err := spec.planVariable(ctx, i, v, lengths)
		if err != nil {
			return nil, attrs, fmt.Errorf("variable %q: %w", v.Name, err)
		}
		variables = append(variables, planned)
	}
	return variables, withCoordinates(spec.Attributes, append(namesIn(spec.Attributes, attrCoordinates), unlisted...)), nil
}

func (spec Spec) lengths() (map[string]int, error) {
	lengths := map[string]int{}
	for _, d := range spec.Dimensions {
		if _, twice := lengths[d.Name]; twice || d.Len < 0 {
			return nil, fmt.Errorf("%w: the dimension %q needs one length, of 0 or more", gozarr.ErrInvalid, d.Name)
		}
		lengths[d.Name] = d.Len
	}
	for _, v := range spec.Variables {
		if len(v.Dimensions) != 1 || !v.Data.given {
			continue
		}
		if _, known := lengths[v.Dimensions[0]]; !known {
			lengths[v.Dimensions[0]] = v.Data.len
		}
	}
	return lengths, nil
}

func (spec Spec) find(name string) int {
	return slices.IndexFunc(spec.Variables, func(v VariableSpec) bool { return v.Name == name })
}

// isCompanion reports whether a variable is another's bounds or grid mapping.
func (spec Spec) isCompanion(name string) bool {
	return slices.ContainsFunc(spec.Variables, func(v VariableSpec) bool { return v.Bounds == name || v.GridMapping == name })
}

// auxiliaries returns the auxiliary coordinates of a variable, or of any if that is nil.
func (spec Spec) auxiliaries(of *VariableSpec) (names []string) {
	for _, c := range spec.Variables {
		outside := of != nil && slices.ContainsFunc(c.Dimensions, func(dim string) bool { return !slices.Contains(of.Dimensions, dim) })
		if c.Auxiliary && !outside && !slices.Equal(c.Dimensions, []string{c.Name}) {
			names = append(names, c.Name)
		}
	}
	return names
}

// shareTimeUnits gives times their default units and calendar, and their bounds the same.
func (spec Spec) shareTimeUnits(specs []VariableSpec) {
	for i := range specs {
		v := &specs[i]
		data := []Data{v.Data}
		b := spec.find(v.Bounds)
		if b >= 0 {
			data = append(data, specs[b].Data)
		}
		if !spec.isCompanion(v.Name) {
			v.chooseTimeUnits(data...)
		}
		if _, _, isDate := splitTimeUnits(v.Units); b >= 0 && (isDate || v.Data.kind == KindDuration) && specs[b].Units == "" {
			specs[b].Units, specs[b].Calendar = v.Units, v.Calendar
		}
	}
}

func (spec Spec) planVariable(ctx context.Context, i int, v VariableSpec, lengths map[string]int) (_ newVariable, err error) {
	switch {
	case !isMemberName(v.Name) || node.IsDocument(v.Name) || strings.HasPrefix(v.Name, "__") || strings.Trim(v.Name, ".") == "":
		return newVariable{}, fmt.Errorf("%w: that cannot be the name of an array in a group", gozarr.ErrInvalid)
	case spec.find(v.Name) != i:
		return newVariable{}, fmt.Errorf("%w: two variables have that name", gozarr.ErrInvalid)
	case (v.Auxiliary || spec.isCompanion(v.Name)) && len(strings.Fields(v.Name)) != 1:
		return newVariable{}, fmt.Errorf("%w: attributes cannot refer to a name with a space", gozarr.ErrInvalid)
	}
	for _, name := range []string{v.Bounds, v.GridMapping} {
		if name != "" && spec.find(name) < 0 {
			return newVariable{}, fmt.Errorf("%w: it refers to %q, which is not among the variables", gozarr.ErrInvalid, name)
		}
	}
	if _, isDimension := lengths[v.Name]; isDimension && len(v.Dimensions) == 0 {
		return newVariable{}, fmt.Errorf("%w: a scalar cannot have the name of a dimension", gozarr.ErrInvalid)
	}
	shape := make([]int, len(v.Dimensions))
	for axis, dim := range v.Dimensions {
		var known bool
		if shape[axis], known = lengths[dim]; !known || dim == "" {
			return newVariable{}, fmt.Errorf("%w: the dimension %q has no length: list it, or give its coordinate values", gozarr.ErrInvalid, dim)
		}
	}
	if v.Data.given && v.Data.len != shapes.Count(shape) {
		return newVariable{}, fmt.Errorf("%w: %d values for the shape %v", gozarr.ErrBounds, v.Data.len, shape)
	}
	planned := newVariable{name: v.Name}
	if planned.spec, err = v.arraySpec(shape, spec.Format); err != nil {
		return planned, err
	}
	m, err := planned.spec.Metadata()
	if err != nil || !v.Data.given {
		return planned, err
	}
	a, err := array.FromMetadata(blobstore.NewMemory(), v.Name, m)
	if err == nil {
		planned.stored, err = FromArray(a).encode(ctx, v.Data)
	}
	return planned, err
}
