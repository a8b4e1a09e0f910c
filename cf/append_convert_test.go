package cf_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/metadata"
)

func TestAppendTransposesAndRepeatsCoordinates(t *testing.T) {
	spec := func(steps []int, variables ...cf.VariableSpec) cf.Spec {
		step := cf.VariableSpec{Name: "step", Dimensions: []string{"step"}, Data: cf.DataOf(steps)}
		return cf.Spec{Dimensions: []cf.Dimension{{Name: "y", Len: 2}, {Name: "x", Len: 2}}, Variables: append(variables, step)}
	}
	variable := func(name string, data cf.Data, dims ...string) cf.VariableSpec {
		return cf.VariableSpec{Name: name, Dimensions: dims, Data: data, Auxiliary: name != "v"}
	}
	src := inMemory(spec([]int{1, 2, 3},
		variable("v", cf.DataOf([]int{100, 110, 200, 210, 300, 310, 101, 111, 201, 211, 301, 311}), "x", "step", "y"),
		variable("area", cf.DataOf([]int{0, 10, 1, 11}), "x", "y"),
		variable("expver", cf.DataOf([]string{"0005"})),
		variable("depth", cf.DataOf([]int16{7, 8}), "x")))
	for _, memory := range []int{0, 1} {
		st := blobstore.NewMemory()
		noError(cf.Create(t.Context(), st, "", spec([]int{0},
			variable("v", cf.DataOf([]int{0, 1, 10, 11}), "step", "y", "x"),
			variable("area", cf.DataOf([]int{0, 1, 10, 11}), "y", "x"),
			variable("expver", cf.DataOf([]string{"0001"}), "step"),
			variable("depth", cf.DataOf([]int{5, 6}), "x", "step"))))
		for _, added := range []int{3, 0} {
			if got := noError(cf.Append(t.Context(), st, "", "step", src, cf.WithMaxMemory(memory))); got.Added != added {
				t.Errorf("%+v", got)
			}
		}
		wantContent(t, st, "", spec([]int{0, 1, 2, 3},
			variable("v", cf.DataOf([]int{0, 1, 10, 11, 100, 101, 110, 111, 200, 201, 210, 211, 300, 301, 310, 311}), "step", "y", "x"),
			variable("area", cf.DataOf([]int{0, 1, 10, 11}), "y", "x"),
			variable("expver", cf.DataOf([]string{"0001", "0005", "0005", "0005"}), "step"),
			variable("depth", cf.DataOf([]int{5, 7, 7, 7, 6, 8, 8, 8}), "x", "step")))
	}
}

func TestAppendComparesWhatNumbersMean(t *testing.T) {
	flags := func(key string, values ...int) cf.VariableSpec {
		return cf.VariableSpec{Attributes: noError(metadata.NewAttributes(map[string]any{"flag_meanings": "land sea", key: values}))}
	}
	in := func(units string) cf.VariableSpec { return cf.VariableSpec{Units: units} }
	for _, c := range []struct {
		dst, src cf.VariableSpec
		kind     error
		words    string
	}{
		{dst: in("K"), src: in("Kelvin")},
		{dst: in("m s**-1"), src: in("m s-1")},
		{dst: in("degrees_north"), src: in("degree_N")},
		{in("degrees_north"), in("degrees_east"), gozarr.ErrInvalid, "its units are"},
		{in("mPa"), in("MPa"), gozarr.ErrInvalid, "its units are"},
		{in("kelvin"), in("Celsius"), gozarr.ErrInvalid, "its units are"},
		{dst: flags("flag_values", 1, 2), src: flags("flag_values", 1, 2)},
		{flags("flag_values", 1, 2), flags("flag_values", 2, 1), gozarr.ErrInvalid, "flag_values differ"},
		{flags("flag_masks", 1, 2), flags("flag_masks", 1, 4), gozarr.ErrInvalid, "flag_masks differ"},
		{cf.VariableSpec{Encoding: cf.Encoding{Type: dtype.Int8, Bool: true}}, in(""), gozarr.ErrType, "2 does not fit bool"},
	} {
		holding := func(v cf.VariableSpec, values ...int) cf.Spec {
			v.Name, v.Dimensions, v.Data = "v", []string{"obs"}, cf.DataOf(values)
			return cf.Spec{Variables: []cf.VariableSpec{v}}
		}
		st := blobstore.NewMemory()
		noError(cf.Create(t.Context(), st, "", holding(c.dst, 1)))
		_, err := cf.Append(t.Context(), st, "", "obs", inMemory(holding(c.src, 2)))
		if c.kind != nil {
			wantError(t, c.words, err, c.kind, c.words)
			continue
		}
		noError(0, err)
		wantContent(t, st, "", holding(c.dst, 1, 2))
	}
}

func TestAnAppendThatCannotBeFinishedWithdraws(t *testing.T) {
	ctx, st := t.Context(), folderStore(t, t.TempDir())
	g := noError(group.Create(ctx, st, "", group.Spec{}))
	codecs := noError(metadata.ParseCodecs([]byte(`[{"name":"numcodecs.fixedscaleoffset","configuration":{"offset":0,"scale":1,"dtype":"<f8","astype":"|i1"}},{"name":"bytes"}]`)))
	noError(g.CreateArray(ctx, "x", array.Spec{Shape: []int{0}, Chunks: []int{1}, Type: dtype.Int64, DimensionNames: []string{"x"}}))
	noError(g.CreateArray(ctx, "y", array.Spec{Shape: []int{0}, Chunks: []int{1}, Type: dtype.Float64, Codecs: codecs, DimensionNames: []string{"x"}}))
	noError(0, g.Consolidate(ctx))
	source := func(y float64) *cf.Dataset {
		return inMemory(cf.Spec{Variables: []cf.VariableSpec{
			{Name: "x", Dimensions: []string{"x"}, Data: cf.DataOf([]int{1})},
			{Name: "y", Dimensions: []string{"x"}, Data: cf.DataOf([]float64{y})},
		}})
	}
	before := objectsIn(t, st)
	_, err := cf.Append(ctx, st, "", "x", source(300))
	wantError(t, "a value that a codec refuses", err, gozarr.ErrType, "does not fit in int8")
	changing := source(1)
	_, err = cf.Append(ctx, st, "", "x", changing, cf.WithProgress(func(p cf.AppendProgress) {
		if p.Writing {
			noError(0, cf.Write(ctx, noError(changing.Variable("y")), []int{2}))
		}
	}))
	wantError(t, "a source that changes", err, gozarr.ErrConflict, "has changed")
	after := objectsIn(t, st)
	if delete(after, "x/c/0"); !maps.Equal(before, after) { // That chunk now holds the fill value.
		t.Errorf("the destination now has %q", slices.Sorted(maps.Keys(after)))
	}
	noError(cf.Append(ctx, st, "", "x", source(3)))
	if got := fmt.Sprint(noError(array.Read[float64](ctx, noError(array.Open(ctx, st, "y")))).Data); got != "[3]" {
		t.Errorf("y is %s", got)
	}
}

func TestCreateReplacesADatasetInTheGroupAbove(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	root, sub := folderStore(t, dir), folderStore(t, filepath.Join(dir, "sub"))
	noError(0, noError(group.Create(ctx, root, "", group.Spec{})).Consolidate(ctx))
	noError(cf.Create(ctx, sub, "", days(0, 0)))
	fewer := cf.Spec{Variables: days(0, 1).Variables[:2]}
	noError(cf.Create(ctx, sub, "", fewer, group.WithOverwrite()))
	if got := fmt.Sprint(noError(group.Open(ctx, root, "")).Metadata().Consolidated().Paths()); got != "[sub sub/lat sub/time]" {
		t.Errorf("the root lists %s", got)
	}
}

func TestAppendConvertsAndComparesLongVariables(t *testing.T) {
	const length = 40_000
	field := func(e cf.Encoding, step int, values []float64) cf.Spec {
		return cf.Spec{Dimensions: []cf.Dimension{{Name: "x", Len: length}}, Variables: []cf.VariableSpec{
			{Name: "step", Dimensions: []string{"step"}, Data: cf.DataOf([]int{step})},
			{Name: "v", Dimensions: []string{"step", "x"}, Data: cf.DataOf(values), Encoding: e},
		}}
	}
	ctx, st, values, want := t.Context(), blobstore.NewMemory(), make([]float64, length), make([]int32, length)
	noError(cf.Create(ctx, st, "", field(cf.Encoding{Type: dtype.Int32, ScaleFactor: 0.5}, 0, values)))
	for i := range values {
		values[i], want[i] = float64(i), int32(2*i)
	}
	noError(cf.Append(ctx, st, "", "step", inMemory(field(cf.Encoding{}, 1, values))))
	if got := noError(array.Read[int32](ctx, noError(array.Open(ctx, st, "v")), array.At(1))).Data; !slices.Equal(got, want) {
		t.Error("other values were stored")
	}
	values[length-1]++
	_, err := cf.Append(ctx, st, "", "step", inMemory(field(cf.Encoding{}, 1, values)))
	wantError(t, "another last value", err, gozarr.ErrInvalid, "has 40000.0 where the destination has 39999.0, at index [1 39999]")
}
