package main

import (
	"context"
	"encoding/json"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/inspect"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
)

func newStatsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "stats URL",
		Short: "Print an array's minimum, maximum, mean and NaN count",
		Long: `Print the minimum, maximum, mean and standard deviation of an array of real numbers,
in one pass and bounded memory. NaN is counted and left out. Values are taken as
stored: the fill value counts, and no attribute scales them. For times, there is
the minimum, the maximum and the count of NaT.`,
		Example: "  gozarr stats era5.zarr/t2m\n  gozarr stats era5.zarr/t2m --select=-1 --json",
		Args:    exactArgs("URL"),
	}
	sel := selectFlag(cmd, "the part to summarise")
	masking := cmd.Flags().Bool("mask", false, "leave out _FillValue, missing_value and a non-zero v2 fill value")
	asJSON := jsonFlag(cmd)
	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error {
		view, err := sel.open(ctx, st)
		if err != nil {
			return err
		}
		bar := a.startProgress("reading", view.Bytes(), progress.Bytes)
		var mask inspect.Mask
		if *masking {
			mask = inspect.MaskOf(view.Array.Metadata())
		}
		s, err := inspect.Summarize(ctx, view, mask, bar.Add)
		if bar.Close(); err != nil {
			return err
		}
		if *asJSON {
			return a.printJSON(struct {
				Count    int64           `json:"count"`
				NaN      int64           `json:"nan_count"`
				Infinite int64           `json:"inf_count"`
				Masked   int64           `json:"masked_count"`
				Min      json.RawMessage `json:"min"`
				Max      json.RawMessage `json:"max"`
				Mean     json.RawMessage `json:"mean"`
				Std      json.RawMessage `json:"std"`
			}{s.Count, s.NaN, s.Infinite, s.Masked, render.ValueJSON(s.Min), render.ValueJSON(s.Max), render.ValueJSON(s.Mean), render.ValueJSON(s.Std)})
		}
		fields := [][2]string{{"Count", humanize.Comma(s.Count)}}
		switch view.Array.Type().Kind() {
		case dtype.KindFloat:
			fields = append(fields, [2]string{"NaN", humanize.Comma(s.NaN)})
		case dtype.KindDateTime, dtype.KindTimeDelta:
			fields = append(fields, [2]string{"NaT", humanize.Comma(s.NaN)})
		}
		if s.Infinite > 0 {
			fields = append(fields, [2]string{"Infinite", humanize.Comma(s.Infinite)})
		}
		if *masking {
			fields = append(fields, [2]string{"Masked", humanize.Comma(s.Masked)})
		}
		for i, v := range []dtype.Value{s.Min, s.Max, s.Mean, s.Std} {
			if v.Type().Known() {
				fields = append(fields, [2]string{[]string{"Min", "Max", "Mean", "Std"}[i], v.String()})
			}
		}
		a.printFields(fields...)
		if mask := inspect.MaskOf(view.Array.Metadata()); mask.Has(s.Min) || mask.Has(s.Max) {
			a.notef("an extreme is the array's marker for missing data; --mask leaves those out")
		}
		return nil
	})
	return cmd
}
