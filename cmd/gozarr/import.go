package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/ingest"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/npy"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

type importFlags struct {
	layout            layoutFlags
	dimensionNames    []string
	overwrite, append bool
	axis              int
	sel               *selection
	intoExisting      bool
}

func newImportCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FILE.npy URL",
		Short: "Make an array from a .npy file, or write one into an array",
		Long: `Make an array from a .npy file, in bounded memory. The array appears only when it
is whole. A URL that ends in .zip is a new archive. The file - is stdin.

--append and --select write into an existing array, whose data type must be the
file's. Any number of appenders may run at once.`,
		Example: `  gozarr import t2m.npy t2m.zarr
  gozarr import t2m.npy t2m.zarr --chunks 1,64,64 --shards 24,512,512 --codec zstd:5
  gozarr import today.npy t2m.zarr --append
  gozarr import patch.npy t2m.zarr --select '-1, :64, :64'`,
		Args: exactArgs("FILE.npy", "URL"),
	}
	var f importFlags
	f.layout.register(cmd, "64,64 or -1,16 for a whole axis")
	flags := cmd.Flags()
	flags.StringSliceVar(&f.dimensionNames, "dimension-names", nil, "a name for each axis, as in time,y,x")
	flags.BoolVar(&f.overwrite, "overwrite", false, "first delete the array, group or archive at URL")
	flags.BoolVar(&f.append, "append", false, "add the file at the end of an existing array")
	flags.IntVar(&f.axis, "axis", 0, "the axis that --append extends")
	f.sel = selectFlag(cmd, "the part of an existing array to replace")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.check(cmd); err != nil {
			return err
		}
		file, release, err := a.openNPY(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		defer release()
		bar := a.startProgress("importing", int64(shapes.Count(file.Shape)*file.Type.Size()), progress.Bytes)
		source := ingest.Source{File: file, Progress: bar.Add}
		if args[0] != "-" {
			source.Path = args[0]
		}
		if f.intoExisting {
			return onStore(func(ctx context.Context, st *blobstore.Store) error { return a.importInto(ctx, st, source, &f) })(cmd, args[1:])
		}
		return a.importNew(cmd.Context(), args[1], source, &f)
	}
	return cmd
}

func (f *importFlags) check(cmd *cobra.Command) error {
	given := cmd.Flags().Changed
	switch {
	case f.append && given("select"):
		return usagef("give --append or --select, not both")
	case f.layout.chunks.ByName != nil || f.layout.shards.ByName != nil:
		return usagef("import takes lengths by position, as in 64,64")
	case given("axis") && !f.append:
		return usagef("--axis needs --append")
	}
	f.intoExisting = f.append || given("select")
	for _, name := range append([]string{"dimension-names", "overwrite"}, layoutFlagNames...) {
		if f.intoExisting && given(name) {
			return usagef("--%s is for a new array, and --append and --select write into an existing one", name)
		}
	}
	return nil
}

func (a *app) openNPY(ctx context.Context, name string) (_ *npy.File, release func(), err error) {
	input := io.NopCloser(a.stdin)
	if name == "-" {
		name = "stdin"
	} else if input, err = os.Open(name); err != nil {
		return nil, nil, err
	}
	file, releaseFile, err := npy.Open(ctx, input)
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("%s: %w", name, err), input.Close())
	}
	return file, func() { releaseFile(); _ = input.Close() }, nil
}

func (a *app) importNew(ctx context.Context, address string, source ingest.Source, f *importFlags) error {
	spec, err := source.Fit(array.Spec{
		Chunks: f.layout.chunks.ByPosition, Shards: f.layout.shards.ByPosition, Compression: f.layout.codec, Format: f.layout.format,
		DimensionNames: f.dimensionNames,
	}, f.layout.shards.none())
	if err != nil {
		return err
	}
	st, finish, err := openDestination(ctx, address, f.overwrite)
	var arr *array.Array
	if err == nil {
		arr, err = source.Create(ctx, st, spec, f.overwrite)
		err = finish(err)
	}
	if errors.Is(err, gozarr.ErrExists) && !errors.Is(err, ingest.ErrNotZarr) && !f.overwrite {
		return advise(err, "--overwrite replaces it")
	} else if err != nil {
		return err
	}
	a.reportf("imported %s %s, %s", arr.Type(), wording.Shape(arr.Shape()), layoutSummary(arr.Chunks(), arr.Shards()))
	return nil
}

func (a *app) importInto(ctx context.Context, st *blobstore.Store, source ingest.Source, f *importFlags) error {
	arr, err := array.Open(ctx, st, "")
	if err != nil {
		return err
	}
	if !f.append {
		return source.Write(ctx, arr, f.sel.selectors...)
	}
	axis := f.axis
	if axis < 0 && axis >= -len(arr.Shape()) {
		axis += len(arr.Shape())
	}
	start, err := source.Append(ctx, arr, axis)
	if start < 0 {
		return err
	}
	reserved := fmt.Sprintf("%s%d:%d", strings.Repeat(":, ", axis), start, start+source.File.Shape[axis])
	if err == nil {
		a.reportf("appended at [%s]; the shape is now %s", reserved, wording.Shape(arr.Shape()))
	}
	return advise(err, "the array has grown, so finish with --select '%s' in place of --append", reserved)
}
