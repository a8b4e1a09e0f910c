package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/inspect"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/internal/wording"
)

func newDiffCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two arrays or hierarchies by value",
		Long: `Compare two arrays or hierarchies by structure, shape, data type and values. Chunks,
shards, codecs, byte order and the Zarr version do not count. NaN equals NaN, and
-0.0 equals 0.0. The exit code is 1 if they differ, or cannot be compared.`,
		Example: "  gozarr diff era5.zarr s3://bucket/era5.zarr\n  gozarr diff old.zarr/t2m new.zarr/t2m --attrs --json",
		Args:    exactArgs("A", "B"),
	}
	attributes := cmd.Flags().Bool("attrs", false, "compare attributes and dimension names too")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var sides [2]*inspect.Hierarchy
		for i, address := range args {
			st, err := blobstore.Open(cmd.Context(), address)
			if err != nil {
				return err
			}
			defer st.Close()
			if sides[i], err = inspect.Load(cmd.Context(), st, true); err != nil {
				return err
			}
		}
		return a.diff(cmd.Context(), sides, *attributes, *asJSON)
	}
	return cmd
}

func (a *app) diff(ctx context.Context, sides [2]*inspect.Hierarchy, attributes, asJSON bool) error {
	differences := []inspect.Difference{}
	bar := a.startProgress("comparing", 0, progress.Bytes)
	compared, err := inspect.Diff(ctx, sides[0], sides[1], inspect.DiffOptions{
		Attributes: attributes,
		Progress:   func(done, total int64) { bar.SetTotal(total); bar.Set(done) },
		Report: func(d inspect.Difference) {
			if differences = append(differences, d); !asJSON {
				a.printf("%s\n", render.Escape("/"+d.Path+": "+describeDifference(d)))
			}
		},
	})
	if bar.Close(); err == nil && asJSON {
		err = a.printJSON(struct {
			Equal       bool                 `json:"equal"`
			Arrays      int                  `json:"arrays_compared"`
			Differences []inspect.Difference `json:"differences"`
		}{len(differences) == 0, compared, differences})
	}
	switch {
	case err != nil:
		return err
	case len(differences) > 0:
		return errReported
	case !asJSON:
		a.reportf("equal: compared %s", wording.Count(compared, "array"))
	}
	return nil
}

func describeDifference(d inspect.Difference) string {
	sides := render.Shorten(d.A, 200) + " in A, " + render.Shorten(d.B, 200) + " in B"
	switch d.Kind {
	case inspect.Unreadable:
		return "cannot compare: " + d.Error
	case "node":
		return sides
	case "values":
		return fmt.Sprintf("%s, the first at [%s]: %s", wording.Count(d.Count, "different value"), wording.Ints(d.Index), sides)
	case "attribute":
		return fmt.Sprintf("attribute %q: %s", d.Name, sides)
	}
	return strings.ReplaceAll(d.Kind, "_", " ") + ": " + sides
}
