package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/wording"
)

func newDiffCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two arrays or hierarchies by value",
		Long: `Compare two arrays or hierarchies by structure, shape, data type and values.
Chunks, shards, codecs, byte order and the Zarr version do not count. NaN equals
NaN, and -0.0 equals 0.0. OME/METADATA.ome.xml and a dataset's linked files are
compared byte for byte. The exit code is 1 if they differ, or cannot be compared.

Between two versions of an Icechunk repository, only chunks that were rewritten are read.`,
		Example: "  gozarr diff era5.zarr s3://bucket/era5.zarr\n  gozarr diff old.zarr/t2m new.zarr/t2m --attrs --json\n" +
			"  gozarr diff 'weather|icechunk://tag.v1' 'weather|icechunk://branch.main'",
		Args: exactArgs("A", "B"),
	}
	attributes := cmd.Flags().Bool("attrs", false, "compare attributes, dimension names and files such as a README too")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		var sides [2]source
		for i, address := range args {
			side, err := openSource(ctx, address, storeOptions(cmd))
			if err != nil {
				return err
			}
			defer side.Close()
			sides[i] = side
		}
		err := a.diff(ctx, [2]*blobstore.Store{sides[0].Store, sides[1].Store}, *attributes, *asJSON)
		// Of two findings the outer is shown, and the first side is the first to fail.
		return sides[0].explain(ctx, sides[1].explain(ctx, err))
	}
	return cmd
}

func (a *app) diff(ctx context.Context, sides [2]*blobstore.Store, attributes, asJSON bool) error {
	differences := []difference{}
	bar := a.startProgress("comparing", 0, progress.Bytes)
	opts := []inspect.Option{inspect.WithProgress(bar.Report), inspect.WithDifferences(func(found inspect.Difference) {
		d := newDifference(found)
		differences = append(differences, d)
		if !asJSON {
			a.printf("%s\n", render.Escape("/"+d.Path+": "+d.String()))
		}
	})}
	if attributes {
		opts = append(opts, inspect.WithAttributes())
	}
	result, err := inspect.Diff(ctx, sides[0], sides[1], opts...)
	bar.Close()
	for _, w := range result.Warnings {
		a.warn(w)
	}
	if err == nil && asJSON {
		err = a.printJSON(struct {
			Equal       bool             `json:"equal"`
			Arrays      int              `json:"arrays_compared"`
			Files       int              `json:"files_compared"`
			Listed      bool             `json:"listed"`
			Differences []difference     `json:"differences"`
			Warnings    []gozarr.Warning `json:"warnings,omitempty"`
		}{result.Equal, result.Arrays, result.Files, result.Listed, differences, a.withStoreWarnings(result.Warnings)})
	} else if err == nil && !result.Listed {
		a.reportf("a store cannot be listed, so files that only it has were not looked for")
	}
	switch {
	case err != nil:
		return err
	case !result.Equal:
		return errReported
	case !asJSON:
		a.reportf("equal: compared %s", wording.Count(result.Arrays, "array"))
	}
	return nil
}

// A difference is an [inspect.Difference] in words, as --json prints it.
type difference struct {
	Path  string                 `json:"path"`
	Kind  inspect.DifferenceKind `json:"kind"`
	A     string                 `json:"a"`
	B     string                 `json:"b"`
	Name  string                 `json:"name,omitempty"`
	Count int64                  `json:"count,omitempty"`
	Index []int                  `json:"index,omitzero"`
	Error string                 `json:"error,omitempty"`
}

func newDifference(d inspect.Difference) difference {
	if d.Kind == inspect.NotCompared {
		return difference{Path: d.Path, Kind: d.Kind, Error: render.Reword(d.Err.Error())}
	}
	return difference{
		Path: d.Path, Kind: d.Kind, A: sideText(d.Kind, d.A), B: sideText(d.Kind, d.B),
		Name: d.Attribute, Count: d.Count, Index: d.Index,
	}
}

// sideText says what one side has of the thing that differs.
func sideText(kind inspect.DifferenceKind, side inspect.Side) string {
	m := side.Node.Array
	switch kind {
	case inspect.DifferentShape:
		return wording.Shape(m.Shape())
	case inspect.DifferentType:
		return m.Type().String()
	case inspect.DifferentValues:
		return render.Value(side.Value)
	case inspect.DifferentFile:
		if side.HasFile {
			return "a file of " + wording.Count(side.FileSize, "byte")
		}
	case inspect.DifferentAttribute:
		return cmp.Or(string(side.Attribute), "absent")
	case inspect.DifferentDimensionNames:
		names := make([]string, len(m.Shape()))
		copy(names, m.DimensionNames())
		return fmt.Sprintf("%q", names)
	}
	switch {
	case side.Err != nil:
		return "unreadable"
	case m != nil:
		return "array"
	case side.Node.Group != nil:
		return "group"
	}
	return "absent"
}

func (d difference) String() string {
	sides := render.Shorten(d.A, 200) + " in A, " + render.Shorten(d.B, 200) + " in B"
	switch d.Kind {
	case inspect.NotCompared:
		return "cannot compare: " + d.Error
	case inspect.DifferentNode:
		return sides
	case inspect.DifferentFile:
		if d.A == d.B {
			return d.A + " in both, with different content"
		}
		return sides
	case inspect.DifferentValues:
		return fmt.Sprintf("%s, the first at [%s]: %s", wording.Count(d.Count, "different value"), wording.Ints(d.Index), sides)
	case inspect.DifferentAttribute:
		return fmt.Sprintf("attribute %q: %s", d.Name, sides)
	}
	return strings.ReplaceAll(string(d.Kind), "_", " ") + ": " + sides
}
