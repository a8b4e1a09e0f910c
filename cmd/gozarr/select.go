package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/tile"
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

// open selects from the array at the root of a store, if its data can be read.
func (s *selection) open(ctx context.Context, st *blobstore.Store) (tile.View, error) {
	arr, err := array.Open(ctx, st, "")
	if err == nil {
		err = arr.Supported()
	}
	if err != nil {
		return tile.View{}, err
	}
	return tile.Select(arr, s.selectors...)
}
