package conformance

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/metadata"
)

// A recipe describes an array, so that its metadata comes from our own writer and
// not from the fixture's document.
type recipe struct {
	Format int
	Type   json.RawMessage
	Chunks []int
	Edges  [][]int // nil for a regular grid
	Fill   *string // one raw element in hex; nil for v2's null
	Codecs []struct {
		Name          string
		Configuration json.RawMessage
	}
	Region [][2]int // start and stop of what is written; nil if nothing is
}

func (f *fixture) elementType() (dtype.Type, error) {
	if f.Recipe.Format == 3 {
		return dtype.ParseV3(f.Recipe.Type)
	}
	// v2 has one name for these three.
	objects := map[string]dtype.Type{"string": dtype.String, "bytes": dtype.Bytes, "vlen-array": dtype.VarArray(dtype.Int32)}
	if t, ok := objects[f.Levels["type"]]; ok {
		return t, nil
	}
	t, _, err := dtype.ParseNumPy(f.Recipe.Type)
	return t, err
}

func (f *fixture) metadata() (*metadata.Array, error) {
	r, keys := f.Recipe, f.Levels["keys"]
	t, err := f.elementType()
	if err != nil {
		return nil, err
	}
	spec := metadata.ArraySpec{
		Format:      r.Format,
		Shape:       f.Shape,
		Type:        t,
		Grid:        r.grid(),
		KeyEncoding: metadata.KeyEncoding{Name: keys[:len(keys)-1], Separator: keys[len(keys)-1:]},
	}
	if r.Fill != nil {
		raw, err := hex.DecodeString(*r.Fill)
		if err != nil {
			return nil, err
		}
		spec.Fill = bufferOf(t, raw).At(0)
	}
	for _, c := range r.Codecs {
		spec.Codecs = append(spec.Codecs, metadata.Codec{Name: c.Name, Config: c.Configuration})
	}
	return metadata.NewArray(spec)
}

func (r *recipe) grid() metadata.Grid {
	if r.Edges == nil {
		return metadata.Grid{Chunks: r.Chunks}
	}
	edges := make([][]metadata.Run, len(r.Edges))
	for axis, lengths := range r.Edges {
		if slices.Min(lengths) == slices.Max(lengths) {
			edges[axis] = []metadata.Run{{Length: lengths[0]}}
			continue
		}
		for _, length := range lengths {
			edges[axis] = append(edges[axis], metadata.Run{Length: length, Count: 1})
		}
	}
	return metadata.Grid{Edges: edges}
}

// passCounts are the ways of writing a fixture: at once, and in two passes that each
// take every other index of the last axis, and so change a part of every chunk.
var passCounts = []int{1, 2}

// write creates the fixture's array at the root of a store and writes its values.
func (f *fixture) write(ctx context.Context, st *blobstore.Store, passes int) error {
	m, err := f.metadata()
	if err != nil {
		return err
	}
	a, err := array.CreateFromMetadata(ctx, st, "", m)
	if err != nil || f.Recipe.Region == nil {
		return err
	}
	region, values := f.Recipe.Region, bufferOf(a.Type(), f.written)
	for pass := range passes {
		var selectors []array.Selector
		shape, indices := make([]int, len(region)), make([][]int, len(region))
		for axis, bounds := range region {
			skip, step := 0, 1
			if axis == len(region)-1 {
				skip, step = pass, passes
			}
			shape[axis] = bounds[1] - bounds[0]
			indices[axis] = sequence(skip, shape[axis], step)
			selectors = append(selectors, array.Range(bounds[0]+skip, bounds[1]).Step(step))
		}
		if err := a.WriteBuffer(ctx, gather(values, outer(shape, indices)), selectors...); err != nil {
			return err
		}
	}
	return nil
}

func (tr trial) checkWriting(t *testing.T) {
	for _, passes := range share(tr, passCounts) {
		if err := tr.roundTrip(t.Context(), tr.store.Sub(fmt.Sprintf("%s-in-%d", tr.Name, passes)), passes); err != nil {
			t.Fatalf("in %d passes: %v", passes, err)
		}
	}
}

func (f *fixture) roundTrip(ctx context.Context, st *blobstore.Store, passes int) error {
	if err := f.write(ctx, st, passes); err != nil {
		return err
	}
	_, whole, err := readWhole(ctx, st, "")
	if err != nil {
		return err
	}
	if err := difference(whole, f.Shape, f.expected); err != nil || !f.hasOneEncoding() {
		return err
	}
	for key, want := range f.objects {
		if key == "zarr.json" || strings.HasPrefix(key, ".z") {
			continue
		}
		got, err := st.Get(ctx, key, 1<<30)
		if err == nil {
			err = rawDifference(got, want)
		}
		if err != nil {
			return fmt.Errorf("chunk %s is not as %s wrote it: %w", key, f.Writer, err)
		}
	}
	return nil
}

// hasOneEncoding reports whether the formats leave a writer no choice about the chunks' bytes.
func (f *fixture) hasOneEncoding() bool {
	unusedBits := slices.Contains([]string{"int2", "int4"}, f.Levels["type"]) && f.Levels["serializer"] == "plain"
	// Without a fill value, zarr-python pads a chunk of times with NaT.
	freePadding := f.Levels["fill"] == "null" && strings.HasPrefix(f.Levels["type"], "numpy.")
	return f.Levels["compressor"] == "none" && f.Levels["sharding"] == "none" && !unusedBits && !freePadding
}
