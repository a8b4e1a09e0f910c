package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image/png"
	"math"
	"os"
	"path"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/plot"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/node/address"
)

func newPlotCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plot URL",
		Short: "Draw one or two dimensions as a PNG",
		Long: `Draw one dimension as a line, or two as a heat map with a colour bar. Axes of length
1 do not count. Where values share a pixel, a heat map shows their mean and a line
their whole range. NaN, infinities and markers of missing data leave gaps.

Every selected value counts; a step in --select skips some.`,
		Example: `  gozarr plot era5.zarr/t2m --select 0 -o map.png
  gozarr plot era5.zarr/t2m --select ':, 120, 40' > series.png
  gozarr plot era5.zarr/t2m --select '-1, ::-1' --min 250 --max 310 -o map.png --overwrite`,
		Args: exactArgs("URL"),
	}
	sel := selectFlag(cmd, "the part to draw")
	var low, high limit
	flags := cmd.Flags()
	output := flags.StringP("output", "o", "", "the `file` to write (default: stdout)")
	overwrite := flags.Bool("overwrite", false, "replace the file if it exists")
	title := flags.String("title", "", "the `text` above the picture (default: the array's name and the selection)")
	noMask := flags.Bool("no-mask", false, "draw _FillValue, missing_value and a non-zero v2 fill value too")
	flags.Var(&low, "min", "the low end of the value scale (default: the least shown)")
	flags.Var(&high, "max", "the high end of the value scale (default: the greatest shown)")

	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error {
		toStdout := *output == "" || *output == "-"
		switch _, err := os.Lstat(*output); {
		case toStdout && a.columns > 0:
			return usagef("a PNG is binary; give -o FILE, or redirect it")
		case low.value != nil && high.value != nil && *low.value >= *high.value:
			return usagef("--min must be less than --max")
		case !toStdout && err == nil && !*overwrite:
			return advise(fmt.Errorf("%s %w", *output, gozarr.ErrExists), "--overwrite replaces it")
		}
		view, err := sel.open(ctx, st)
		if err != nil {
			return err
		}
		bar := a.startProgress("reading", view.bytes(), progress.Bytes)
		var mask []dtype.Value
		if !*noMask {
			mask = inspect.NoDataValues(view.array.Metadata())
		}
		figure, err := plot.Read(ctx, view.array, view.selectors, mask, bar.Add)
		if bar.Close(); err != nil {
			return err
		}
		if !flags.Changed("title") {
			*title = defaultTitle(st, sel)
		}
		picture, err := figure.Draw(plot.Style{
			Title: render.Escape(*title), ValueLabel: plot.ValueLabel(view.array.Attributes()), Min: low.value, Max: high.value,
		})
		if err != nil {
			return err
		}
		if toStdout {
			return png.Encode(a.stdout, picture)
		}
		var encoded bytes.Buffer
		if err := png.Encode(&encoded, picture); err != nil {
			return err
		}
		return os.WriteFile(*output, encoded.Bytes(), 0o666)
	})
	return cmd
}

// defaultTitle names a node from the nearest folder or archive that looks like a store.
func defaultTitle(st *blobstore.Store, sel *selection) string {
	title := st.URL()
	if u, err := address.Flatten(title); err == nil {
		title = path.Base(u.Path)
		for dir := u.Path; len(dir) > 1; dir = path.Dir(dir) {
			if path.Ext(dir) == ".zarr" || address.IsArchive(dir) {
				title = path.Base(dir) + u.Path[len(dir):]
				break
			}
		}
	}
	if sel.text != "" {
		title += " [" + sel.text + "]"
	}
	return title
}

// limit is a flag value that is a finite number, or nil if not given.
type limit struct{ value *float64 }

func (l *limit) Type() string { return "number" }

func (l *limit) String() string {
	if l.value == nil {
		return ""
	}
	return fmt.Sprint(*l.value)
}

func (l *limit) Set(text string) error {
	v, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
		return errors.New("want a finite number")
	}
	l.value = &v
	return nil
}
