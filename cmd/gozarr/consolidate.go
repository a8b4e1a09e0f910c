package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/wording"
)

func newConsolidateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consolidate URL",
		Short: "Copy a hierarchy's metadata into its root",
		Long: `Copy the metadata of every node beneath a group into the group's own, so that the
hierarchy opens at once and can be browsed over HTTP. Run it again after adding,
resizing or changing a node. On a dataset it first finishes an interrupted commit.
It warns of what xarray would refuse, such as a dimension with two lengths.`,
		Example: "  gozarr consolidate era5.zarr",
		Args:    exactArgs("URL"),
	}
	asJSON := jsonFlag(cmd)
	commitsToBranches(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var warnings []gozarr.Warning
		var paths []string
		change, err := rewrite(cmd, args[0], func(ctx context.Context, st *blobstore.Store) (err error) {
			paths, err = consolidate(ctx, st, a.collectWarnings(&warnings))
			return err
		})
		if err != nil {
			return err
		}
		defer a.reportCommit(change, *asJSON)
		if *asJSON {
			return a.printJSON(struct {
				Consolidated []string         `json:"consolidated"`
				Warnings     []gozarr.Warning `json:"warnings,omitempty"`
				committed
			}{append([]string{}, paths...), warnings, change.committed()})
		}
		a.notef("consolidated the metadata of %s", wording.Count(len(paths), "node"))
		return nil
	}
	return cmd
}

// consolidate returns the paths of the nodes whose metadata the group at the root of a store then has.
func consolidate(ctx context.Context, st *blobstore.Store, opts ...group.Option) ([]string, error) {
	g, err := group.Open(ctx, st, "", opts...)
	switch {
	case err != nil:
	case dataset.Is(g.Metadata()):
		err = dataset.Consolidate(ctx, st, "")
	default:
		err = g.Consolidate(ctx)
	}
	if err == nil {
		err = g.Refresh(ctx)
	}
	if err != nil || g.Metadata().Consolidated() == nil {
		return nil, err
	}
	return g.Metadata().Consolidated().Paths(), nil
}

// collectWarnings prints each warning, and keeps it for --json.
func (a *app) collectWarnings(into *[]gozarr.Warning) group.Option {
	return group.WithWarnings(func(w gozarr.Warning) {
		*into = append(*into, w)
		a.warn(w)
	})
}
