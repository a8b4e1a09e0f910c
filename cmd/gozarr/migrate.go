package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/wording"
)

func newMigrateCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate URL",
		Short: "Convert Zarr v2 metadata to v3 in place",
		Long: `Give an array, or every node of a hierarchy, Zarr v3 metadata. No chunk is touched,
and if any node cannot be converted nothing is written. Run it again to finish
one that was cut short.

The v2 documents stay for older readers, but are no longer kept up to date.
A warning tells where the result means something else to xarray, GDAL or netCDF.`,
		Example: "  gozarr migrate era5.zarr --dry-run\n  gozarr migrate era5.zarr --remove-v2",
		Args:    exactArgs("URL"),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "list the nodes to convert, and write nothing")
	removeV2 := cmd.Flags().Bool("remove-v2", false, "delete the v2 documents once all the v3 ones are stored")
	asJSON := jsonFlag(cmd)
	commitsToBranches(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		warnings := []gozarr.Warning{}
		opts := []group.Option{a.collectWarnings(&warnings)}
		if *dryRun {
			opts = append(opts, group.WithDryRun())
		}
		if *removeV2 {
			opts = append(opts, group.WithV2Removed())
		}
		var paths []string
		// A repository has only v3, so on a branch this finds nothing to commit.
		_, err := rewrite(cmd, args[0], func(ctx context.Context, st *blobstore.Store) (err error) {
			paths, err = group.Migrate(ctx, st, "", opts...)
			return err
		})
		switch {
		case err != nil:
			return err
		case *asJSON:
			return a.printJSON(struct {
				Migrated []string         `json:"migrated"`
				DryRun   bool             `json:"dry_run"`
				Warnings []gozarr.Warning `json:"warnings"`
			}{append([]string{}, paths...), *dryRun, warnings})
		case len(paths) == 0:
			a.notef("every node has v3 metadata already")
		case *dryRun:
			for _, path := range paths {
				a.printf("/%s\n", render.Escape(path))
			}
			a.notef("would migrate %s to Zarr v3", wording.Count(len(paths), "node"))
		default:
			a.notef("migrated %s to Zarr v3", wording.Count(len(paths), "node"))
		}
		return nil
	}
	return cmd
}
