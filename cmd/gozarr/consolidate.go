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
	cmd.RunE = onStoreToRewrite(func(ctx context.Context, st *blobstore.Store) error {
		var warnings []gozarr.Warning
		g, err := group.Open(ctx, st, "", a.collectWarnings(&warnings))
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
		if err != nil {
			return err
		}
		paths := []string{}
		if copied := g.Metadata().Consolidated(); copied != nil {
			paths = append(paths, copied.Paths()...)
		}
		if *asJSON {
			return a.printJSON(struct {
				Consolidated []string         `json:"consolidated"`
				Warnings     []gozarr.Warning `json:"warnings,omitempty"`
			}{paths, warnings})
		}
		a.notef("consolidated the metadata of %s", wording.Count(len(paths), "node"))
		return nil
	})
	return cmd
}

// collectWarnings prints each warning, and keeps it for --json.
func (a *app) collectWarnings(into *[]gozarr.Warning) group.Option {
	return group.WithWarnings(func(w gozarr.Warning) {
		*into = append(*into, w)
		a.warn(w)
	})
}
