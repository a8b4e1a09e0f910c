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
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/plot"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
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

An array with coordinates is drawn by them: north up, depth and pressure downwards,
and dates in their own calendar. Any other has indices, and its first row on top.

Every selected value counts; a step in --select skips some.

` + selHelp,
		Example: `  gozarr plot era5.zarr/t2m --sel time=2024-02-29T12 --decode -o map.png
  gozarr plot era5.zarr/t2m --sel lat=51.5 --sel lon=-0.1 --decode > series.png
  gozarr plot era5.zarr/u10 --select -1 --decode --cmap diverging --max 20 -o wind.png
  gozarr plot scan.zarr/0 --select '0, 0, 40' --cmap grey -o slice.png --overwrite`,
		Args: exactArgs("URL"),
	}
	sel := newViewFlags(cmd, "the part to draw")
	var low, high limit
	var colours plot.ColourMap
	flags := cmd.Flags()
	output := flags.StringP("output", "o", "", "the `file` to write (default: stdout)")
	overwrite := flags.Bool("overwrite", false, "replace the file if it exists")
	title := flags.String("title", "", "the `text` above the picture (default: the name and the selection)")
	noMask := flags.Bool("no-mask", false, "draw _FillValue, missing_value and a non-zero v2 fill value too")
	flags.Var(&low, "min", "the low end of the value scale (default: the least shown)")
	flags.Var(&high, "max", "the high end of the value scale (default: the greatest shown)")
	flags.Var(&colours, "cmap", "the colours of a heat map: viridis (default), grey, or diverging about zero; NAME_r reverses")
	completeWith(cmd, "cmap", plot.ColourMapNames...)

	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error {
		toStdout := *output == "" || *output == "-"
		switch _, err := os.Lstat(*output); {
		case toStdout && a.columns > 0:
			return usagef("a PNG is binary; give -o FILE, or redirect it")
		case low.value != nil && high.value != nil && *low.value >= *high.value:
			return usagef("--min must be less than --max")
		case *noMask && sel.decode:
			return usagef("--decode leaves out missing values, so it cannot go with --no-mask")
		case !toStdout && err == nil && !*overwrite:
			return advise(fmt.Errorf("%s %w", *output, gozarr.ErrExists), "--overwrite replaces it")
		}
		view, err := a.openToPlot(ctx, st, sel)
		if err != nil {
			return err
		}
		defer view.close()
		bar := a.startProgress("reading", view.bytes(), progress.Bytes)
		opts := plot.Options{Decode: sel.decode, Progress: bar.Add, Unused: func(name string, err error) {
			a.warn(gozarr.Warning{Kind: gozarr.WarnLeftOut, Message: fmt.Sprintf("the picture does without the coordinate %q: %v", name, err)})
		}}
		if !*noMask {
			opts.Mask = inspect.NoDataValues(view.array.Metadata())
		}
		figure, style, err := plot.Read(ctx, view.variable, opts)
		if bar.Close(); err != nil {
			return err
		}
		if flags.Changed("title") {
			style.Title, style.Details = *title, nil
		} else if style.Title == "" {
			style.Title = defaultTitle(st, sel)
		}
		style.Min, style.Max, style.Colours = low.value, high.value, colours
		picture, err := figure.Draw(style)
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

// openToPlot gives a view that has a variable. Where the flags do not ask for coordinates, it looks for
// them only if the array names some, and does without them if the group above cannot be read.
func (a *app) openToPlot(ctx context.Context, st *blobstore.Store, sel *viewFlags) (view, error) {
	if len(sel.labels) > 0 {
		return sel.open(ctx, st)
	}
	alone, err := sel.selection.open(ctx, st)
	if err != nil {
		return view{}, err
	}
	_, listed := alone.array.Attributes().Raw("coordinates")
	if listed || slices.ContainsFunc(alone.array.Metadata().DimensionNames(), func(name string) bool { return name != "" }) {
		sel.needCoordinates = true
		labelled, err := sel.open(ctx, st)
		if err == nil || ctx.Err() != nil {
			return labelled, err
		}
		a.warn(gozarr.Warning{Kind: gozarr.WarnLeftOut, Message: fmt.Sprintf("the axes show indices: %v", err)})
	}
	alone.variable, err = cf.FromArray(alone.array).Slice(alone.selectors...)
	return alone, err
}

// defaultTitle names a node from the nearest folder or archive that looks like a store.
func defaultTitle(st *blobstore.Store, sel *viewFlags) string {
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
	for _, text := range []string{sel.text, sel.labels.String()} {
		if text != "" {
			title += " [" + text + "]"
		}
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
