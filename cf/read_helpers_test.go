package cf_test

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
)

func noError[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parseSelectors(texts ...string) (selectors []cf.Selector) {
	for _, text := range texts {
		selectors = append(selectors, noError(cf.ParseSelector(text)))
	}
	return selectors
}

func variableNames(variables []*cf.Variable) string {
	var names []string
	for _, v := range variables {
		names = append(names, v.Name())
	}
	return strings.Join(names, " ")
}

// addArray stores an array in one chunk, as another writer would. With no shape it has one dimension.
func addArray[T any](g *group.Group, name, dims, attributes string, values []T, shape ...int) {
	spec := array.Spec{Type: noError(dtype.Of[T]()), DimensionNames: strings.Fields(dims), Shape: shape}
	if len(spec.DimensionNames) == 1 {
		spec.Shape = []int{len(values)}
	}
	for _, length := range spec.Shape {
		spec.Chunks = append(spec.Chunks, max(length, 1))
	}
	ctx := context.Background()
	noError(0, json.Unmarshal([]byte("{"+attributes+"}"), &spec.Attributes))
	noError(0, array.Write(ctx, noError(g.CreateArray(ctx, name, spec)), values))
}

func memoryStore() *blobstore.Store { return noError(blobstore.Open(context.Background(), "mem://")) }

func memoryGroup() *group.Group {
	return noError(group.Create(context.Background(), memoryStore(), "", group.Spec{}))
}

func evenly[T int16 | int32 | float32 | float64](first, step T, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = first + T(i)*step
	}
	return values
}

// addWeather stores 60 days of packed temperatures on a global grid of 30 degrees. The stored value
// is the cell's place in C order, except that 0 is missing.
func addWeather(g *group.Group) {
	addArray(g, "time", "time", `"units": "days since 2024-01-01", "bounds": "time_bnds"`, evenly[int32](0, 1, 60))
	addArray(g, "time_bnds", "time nv", "", evenly(0, 0.5, 120), 60, 2)
	addArray(g, "lat", "lat", `"units": "degrees_north"`, evenly[float32](90, -30, 7))
	addArray(g, "lon", "lon", `"units": "degrees_east"`, evenly[float32](0, 30, 12))
	addArray(g, "height", "", `"units": "m", "positive": "up"`, []float64{2})
	addArray(g, "crs", "", `"grid_mapping_name": "latitude_longitude"`, []int32{0})
	addArray(g, "area", "lat lon", "", evenly(1.0, 1, 7*12), 7, 12)
	addArray(g, "land", "lat lon", `"coordinates": "area"`, make([]bool, 7*12), 7, 12)
	addArray(g, "t2m", "time lat lon",
		`"units": "K", "scale_factor": 0.01, "add_offset": 250, "_FillValue": 0, "coordinates": "height", "grid_mapping": "crs"`,
		evenly[int16](0, 1, 60*7*12), 60, 7, 12)
}

func weatherDataset() *cf.Dataset {
	g := memoryGroup()
	addWeather(g)
	return noError(cf.FromGroup(context.Background(), g))
}
