package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/npy"
)

// textMemory is less than the chunks may call for. Printing numbers costs far more than
// decoding a local chunk again, and the first line comes sooner.
const textMemory = 64 << 20

func newCatCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cat URL",
		Short: "Print an array's values",
		Long: `Print an array's values in C order, in bounded memory.

  text  a row to a line; on a terminal aligned, and abbreviated if over 1,000 values
  json  nested lists; NaN and infinities are "NaN", "Infinity" and "-Infinity"
  csv   a row to a line; text that a spreadsheet would evaluate gets a leading '
  npy   a file for numpy.load
  raw   packed and little-endian; a variable-length value follows its uint32 length

In --select, an integer drops its axis, and each index list applies to its own axis.`,
		Example: `  gozarr cat era5.zarr/t2m
  gozarr cat era5.zarr/t2m --select '0:10, ::2, [4,1]' --format json
  gozarr cat s3://bucket/era5.zarr/t2m --select=-1 --format npy > last.npy`,
		Args: exactArgs("URL"),
	}
	sel := selectFlag(cmd, "the part to print")
	format := choice{"text", []string{"text", "json", "csv", "npy", "raw"}}
	cmd.Flags().Var(&format, "format", "text, json, csv, npy or raw")
	completeWith(cmd, "format", format.among...)
	all := cmd.Flags().Bool("all", false, "print every value on a terminal too")
	var maxMemory byteSize
	cmd.Flags().Var(&maxMemory, "max-memory", "memory for decoded values (default: as the chunks need, up to 128MiB)")

	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error {
		binary := format.value == "npy" || format.value == "raw"
		if binary && a.columns > 0 {
			return usagef("--format %s is binary; redirect it to a file or a pipe", format.value)
		}
		view, err := sel.open(ctx, st)
		if err != nil {
			return err
		}
		if a.columns > 0 && format.value == "text" && !*all {
			return a.preview(ctx, view)
		}
		if maxMemory == 0 && !binary && !st.Cost("").Waits {
			maxMemory = textMemory
		}
		var bar *progress.Bar
		if a.redirected {
			bar = a.startProgress("reading", view.bytes(), progress.Bytes)
		}
		if format.value == "npy" {
			return a.export(ctx, view, int(maxMemory), bar)
		}
		return a.stream(ctx, view, format.value, int(maxMemory), bar)
	})
	return cmd
}

func (a *app) preview(ctx context.Context, v view) error {
	corners := render.Corners(v.shape)
	values, err := v.sample(ctx, corners)
	if err != nil {
		return err
	}
	a.printf("%s", render.Preview(values, v.shape, corners, a.columns))
	if corners != nil {
		a.notef("%s %s, abbreviated (see --select and --all)", v.array.Type(), wording.Shape(v.shape))
	}
	return nil
}

func (a *app) export(ctx context.Context, v view, maxMemory int, bar *progress.Bar) error {
	if t := v.array.Type(); npy.Widened(t) != t {
		a.notef("NumPy has no %s, so the values are written as %s, exactly", t, npy.Widened(t))
	}
	return npy.Export(ctx, a.stdout, v.array, v.selectors, npy.WithMaxMemory(maxMemory), npy.WithProgress(bar.Report))
}

func (a *app) stream(ctx context.Context, v view, format string, maxMemory int, bar *progress.Bar) error {
	t, shape := v.array.Type(), v.shape
	pieces := func(yield func(dtype.Buffer, error) bool) {
		// A stream holds two pieces.
		for piece, err := range v.array.Stream(ctx, shapes.CeilDiv(maxMemory, 2), v.selectors...) {
			if !yield(piece, err) || err != nil {
				return
			}
			bar.Add(int64(piece.Len() * shapes.Width(t)))
		}
	}
	switch format {
	case "json":
		return render.WriteJSON(ctx, a.stdout, shape, pieces)
	case "csv":
		return render.WriteCSV(ctx, a.stdout, shape, pieces, a.columns > 0)
	case "raw":
		return render.WriteRaw(a.stdout, pieces)
	}
	return render.WriteText(ctx, a.stdout, shape, pieces)
}
