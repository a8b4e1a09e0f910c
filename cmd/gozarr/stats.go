package main

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/unsafecast"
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
		bar := a.startProgress("reading", view.bytes(), progress.Bytes)
		markers := inspect.NoDataValues(view.array.Metadata())
		opts := []inspect.Option{inspect.WithProgress(bar.Report)}
		if *masking {
			opts = append(opts, inspect.WithMask(markers...))
		}
		s, err := inspect.Summarize(ctx, view.array, view.selectors, opts...)
		if bar.Close(); err != nil {
			return err
		}
		mean, std := moments(s)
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
			}{s.Count, s.NaN, s.Infinite, s.Masked, render.ValueJSON(s.Min), render.ValueJSON(s.Max), render.ValueJSON(mean), render.ValueJSON(std)})
		}
		fields := [][2]string{{"Count", humanize.Comma(s.Count)}}
		switch view.array.Type().Kind() {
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
		for i, v := range []dtype.Value{s.Min, s.Max, mean, std} {
			if v.Type().Known() {
				fields = append(fields, [2]string{[]string{"Min", "Max", "Mean", "Std"}[i], v.String()})
			}
		}
		a.printFields(fields...)
		if slices.Contains(markers, s.Min) || slices.Contains(markers, s.Max) {
			a.notef("an extreme is the array's marker for missing data; --mask leaves those out")
		}
		return nil
	})
	return cmd
}

// moments returns the mean and the standard deviation, or zero Values if there are no numbers
// to take them of.
func moments(s inspect.Stats) (mean, std dtype.Value) {
	if math.IsNaN(s.Mean) && s.Infinite == 0 {
		return mean, std
	}
	both := dtype.Buffer{Type: dtype.Float64, Bytes: unsafecast.Bytes([]float64{s.Mean, s.Std})}
	return both.At(0), both.At(1)
}
