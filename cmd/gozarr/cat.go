package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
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

In --select, an integer drops its axis, and each index list applies to its own axis.

` + selHelp + `

--coords gives CSV a header, and then a line for each value with its coordinates,
which are always decoded.`,
		Example: `  gozarr cat era5.zarr/t2m
  gozarr cat era5.zarr/t2m --select '0:10, ::2, [4,1]' --format json
  gozarr cat s3://bucket/era5.zarr/t2m --select=-1 --format npy > last.npy
  gozarr cat era5.zarr/t2m --sel lat=51.5 --sel lon=-0.1 --sel time=2024-02 --decode --format csv --coords`,
		Args: exactArgs("URL"),
	}
	f := &catFlags{viewFlags: newViewFlags(cmd, "the part to print"), format: choice{"text", []string{"text", "json", "csv", "npy", "raw"}}}
	flags := cmd.Flags()
	flags.Var(&f.format, "format", "text, json, csv, npy or raw")
	completeWith(cmd, "format", f.format.among...)
	flags.BoolVar(&f.needCoordinates, "coords", false, "with --format csv, print a header, and each value with its coordinates")
	flags.BoolVar(&f.all, "all", false, "print every value on a terminal too")
	flags.Var(&f.maxMemory, "max-memory", "memory for the values that are read (default: as the chunks need, up to 128MiB)")
	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error { return a.cat(ctx, st, f) })
	return cmd
}

type catFlags struct {
	*viewFlags
	format    choice
	all       bool
	maxMemory byteSize
}

func (a *app) cat(ctx context.Context, st *blobstore.Store, f *catFlags) error {
	format := f.format.value
	binary := format == "npy" || format == "raw"
	switch {
	case f.needCoordinates && format != "csv":
		return usagef("--coords needs --format csv")
	case binary && a.columns > 0:
		return usagef("--format %s is binary; redirect it to a file or a pipe", format)
	}
	view, err := f.open(ctx, st)
	if err != nil {
		return err
	}
	defer view.close()
	if f.decode {
		a.warnOfUndecoded(view.variable)
	}
	if a.columns > 0 && format == "text" && !f.all {
		return a.preview(ctx, view, f.decode)
	}
	if f.maxMemory == 0 && !binary && !st.Cost("").Waits {
		f.maxMemory = textMemory
	}
	var bar *progress.Bar
	if a.redirected {
		bar = a.startProgress("reading", view.bytes(), progress.Bytes)
	}
	if format == "npy" && !f.decode {
		a.noteWidening(view.array.Type())
		return npy.Export(ctx, a.stdout, view.array, view.selectors, npy.WithMaxMemory(int(f.maxMemory)), npy.WithProgress(bar.Report))
	}

	values := storedValues(ctx, view, int(f.maxMemory), bar)
	switch {
	case f.decode && binary:
		if values, err = decodeToExport(ctx, view.variable, values); err != nil {
			return err
		}
		a.noteDecodedType(view, values.Type, format)
		values = a.warnOfRounding(view.variable, values)
	case f.decode || f.needCoordinates && joinsCharacters(view.variable):
		values = a.warnOfRounding(view.variable, decodeToPrint(ctx, view.variable, values))
	}
	if f.needCoordinates {
		columns, err := a.coordinateColumns(ctx, view.variable)
		if err != nil {
			return err
		}
		return render.WriteRecords(ctx, a.stdout, columns, cmp.Or(view.variable.Name(), "value"), values, a.columns > 0)
	}
	return a.writeValues(ctx, values, format)
}

func (a *app) preview(ctx context.Context, v view, decode bool) error {
	shape := v.shape
	if decode {
		shape = v.variable.Shape()
	}
	corners := render.Corners(shape)
	sample, err := v.sample(ctx, corners)
	if err != nil {
		return err
	}
	values := render.Values{Type: sample.Type, Shape: v.shape, Pieces: func(yield func(dtype.Buffer, error) bool) { yield(sample, nil) }}
	if decode {
		values = a.warnOfRounding(v.variable, decodeToPrint(ctx, v.variable, values))
	}
	text, err := render.Preview(values, corners, a.columns)
	if err != nil {
		return err
	}
	a.printf("%s", text)
	if what := values.Type.String(); corners != nil {
		if values.Spelled {
			what = v.variable.Kind().String()
		}
		a.notef("%s %s, abbreviated (see --select and --all)", what, wording.Shape(shape))
	}
	return nil
}

func (a *app) noteWidening(t dtype.Type) {
	if npy.Widened(t) != t {
		a.notef("NumPy has no %s, so the values are written as %s, exactly", t, npy.Widened(t))
	}
}

// noteDecodedType says what the reader of a binary format could not tell or would not expect.
func (a *app) noteDecodedType(v view, t dtype.Type, format string) {
	switch {
	case v.variable.Kind() == cf.KindDate && t == dtype.String:
		a.notef("no datetime64 holds these dates of the %s calendar, so they are written as text", v.variable.Calendar())
	case format == "npy":
		a.noteWidening(t)
	case t != v.array.Type():
		a.notef("the decoded values are written as %s", t)
	}
}

// storedValues streams a view. Progress starts again each time that the pieces are ranged over.
func storedValues(ctx context.Context, v view, maxMemory int, bar *progress.Bar) render.Values {
	t := v.array.Type()
	return render.Values{Type: t, Shape: v.shape, Pieces: func(yield func(dtype.Buffer, error) bool) {
		var done int64
		// A stream holds two pieces.
		for piece, err := range v.array.Stream(ctx, shapes.CeilDiv(maxMemory, 2), v.selectors...) {
			if !yield(piece, err) || err != nil {
				return
			}
			done += int64(piece.Len() * shapes.Width(t))
			bar.Report(done, v.bytes())
		}
	}}
}

func (a *app) writeValues(ctx context.Context, values render.Values, format string) error {
	switch format {
	case "json":
		return render.WriteJSON(ctx, a.stdout, values)
	case "csv":
		return render.WriteCSV(ctx, a.stdout, values, a.columns > 0)
	case "npy":
		return npy.ExportStream(a.stdout, values.Type, values.Shape, values.Pieces)
	case "raw":
		return render.WriteRaw(a.stdout, values.Pieces)
	}
	return render.WriteText(ctx, a.stdout, values)
}
