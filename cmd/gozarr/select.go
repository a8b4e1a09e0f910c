package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
)

// selection is the value of --select.
type selection struct {
	text      string
	selectors []array.Selector
}

func selectFlag(cmd *cobra.Command, usage string) *selection {
	s := &selection{}
	cmd.Flags().Var(s, "select", usage+", as in '0:10, ::2, [4,1], -1'")
	completeWith(cmd, "select")
	return s
}

func (s *selection) Type() string   { return "selection" }
func (s *selection) String() string { return s.text }

func (s *selection) Set(text string) (err error) {
	s.text = text
	s.selectors, err = array.ParseSelection(text)
	return err
}

// A view is a selection of an array whose data can be read.
type view struct {
	array     *array.Array
	selectors []array.Selector
	shape     []int // of the stored values that are selected

	// variable is the same selection with its coordinates, or nil: see [viewFlags.open].
	variable *cf.Variable
	// The variable reads through parent, the folder of its group, or through those above it.
	parent       *blobstore.Store
	releaseAbove func()
}

func (v view) close() {
	if v.releaseAbove != nil {
		v.releaseAbove()
	}
	if v.parent != nil {
		_ = v.parent.Close() // Nothing was written through it.
	}
}

// open selects from the array at the root of a store.
func (s *selection) open(ctx context.Context, st *blobstore.Store) (view, error) {
	arr, err := array.Open(ctx, st, "")
	if err == nil {
		err = arr.Supported()
	}
	if err != nil {
		return view{}, err
	}
	shape, err := arr.SelectionShape(s.selectors...)
	return view{array: arr, selectors: s.selectors, shape: shape}, err
}

// bytes returns about how much memory all of the view's values would take.
func (v view) bytes() int64 {
	return int64(shapes.Mul(shapes.Count(v.shape), shapes.Width(v.array.Type())))
}

// sample reads the given positions along the first axes of the view's shape, and all of the others.
func (v view) sample(ctx context.Context, positions [][]int) (dtype.Buffer, error) {
	picks, err := v.array.Resolve(v.selectors...)
	if err != nil {
		return dtype.Buffer{}, err
	}
	sel := make([]array.Selector, len(picks))
	for axis, pick := range picks {
		if len(positions) == 0 || pick.Dropped {
			sel[axis] = pick.Selector()
			continue
		}
		indices := make([]int, len(positions[0]))
		for i, position := range positions[0] {
			indices[i] = pick.Index(position)
		}
		sel[axis], positions = array.Indices(indices...), positions[1:]
	}
	return v.array.ReadBuffer(ctx, sel...)
}
