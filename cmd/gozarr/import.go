package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/interrupt"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/npy"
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
--codec auto tries a few lossless codecs on a sample, and prints the one it picks.
Inside a hierarchy, as at a.zarr/train/image, the array gets the groups above it,
and by default the hierarchy's version of Zarr.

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
	commitsToBranches(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := f.check(cmd); err != nil {
			return err
		}
		change, err := beginChange(cmd, args[1])
		if err != nil {
			return err
		}
		defer change.close()
		file, err := a.openNPY(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		defer file.Close()
		bar := a.startProgress("importing", int64(shapes.Count(file.Shape())*file.Type().Size()), progress.Bytes)
		opts := []npy.Option{npy.WithProgress(bar.Report), npy.WithWarnings(a.warn)}
		if f.intoExisting {
			err = change.write(cmd.Context(), args[1], storeOptions(cmd), func(ctx context.Context, st *blobstore.Store) error {
				return a.importInto(ctx, st, file, &f, opts)
			})
		} else {
			err = a.importNew(cmd.Context(), args[1], change, file, &f, opts)
		}
		if err == nil {
			a.reportCommit(change, false)
		}
		return err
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

func (a *app) openNPY(ctx context.Context, name string) (*npy.File, error) {
	if name != "-" {
		return npy.Open(ctx, name)
	}
	file, err := npy.Spool(ctx, interrupt.Reader(ctx, a.stdin))
	if err != nil {
		return nil, fmt.Errorf("stdin: %w", err)
	}
	return file, nil
}

func (a *app) importNew(ctx context.Context, address string, change *change, file *npy.File, f *importFlags, opts []npy.Option) error {
	to, err := parseDestination(address, &f.layout)
	if err != nil {
		return err
	}
	to.change = change
	spec, err := f.spec(file)
	if err != nil {
		return err
	}
	st, finish, err := to.open(ctx, f.overwrite)
	if errors.Is(err, gozarr.ErrExists) && !f.overwrite { // It is an archive.
		return advise(err, "--overwrite replaces it")
	} else if err != nil {
		return err
	}
	if f.overwrite {
		opts = append(opts, npy.WithOverwrite())
	}
	var arr *array.Array
	auto := f.layout.codec == array.AutoCompression
	if auto {
		spec.Compression, err = chooseCompression(ctx, file, st, spec)
	}
	if err == nil {
		arr, err = npy.Import(ctx, file, st, spec, opts...)
	}
	if err = finish(err); err != nil {
		return withoutFlagAdvice(err)
	}
	if auto {
		a.notef("%s", describeChoice("", spec.Compression, lacksChecksum(spec.Compression, arr.Metadata().Format())))
	}
	a.reportf("imported %s %s, %s", arr.Type(), wording.Shape(arr.Shape()), layoutSummary(arr.Chunks(), arr.Shards()))
	return nil
}

// chooseCompression chooses for the version of Zarr that the array will have. Only v3 has shards.
func chooseCompression(ctx context.Context, file *npy.File, st *blobstore.Store, spec array.Spec) (_ string, err error) {
	if spec.Format == 0 && spec.Shards == nil {
		if spec.Format, err = staging.FormatAbove(ctx, st); err != nil {
			return "", err
		}
	}
	return file.ChooseCompression(ctx, spec)
}

func (a *app) importInto(ctx context.Context, st *blobstore.Store, file *npy.File, f *importFlags, opts []npy.Option) error {
	arr, err := array.Open(ctx, st, "")
	if err != nil {
		return err
	}
	if !f.append {
		return npy.Write(ctx, file, arr, f.sel.selectors, opts...)
	}
	axis := f.axis
	if axis < 0 && axis >= -len(arr.Shape()) {
		axis += len(arr.Shape())
	}
	start, err := npy.Append(ctx, file, arr, axis, opts...)
	if start < 0 {
		return err
	}
	reserved := fmt.Sprintf("%s%d:%d", strings.Repeat(":, ", axis), start, start+file.Shape()[axis])
	if err == nil {
		a.reportf("appended at [%s]; the shape is now %s", reserved, wording.Shape(arr.Shape()))
	}
	return advise(err, "the array has grown, so finish with --select '%s' in place of --append", reserved)
}
