package main

import (
	"cmp"
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/describe"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/node/intent"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// describeFlags are shared by info and tree.
type describeFlags struct{ asJSON, size, noConsolidated *bool }

func newDescribeFlags(cmd *cobra.Command) describeFlags {
	return describeFlags{
		asJSON:         jsonFlag(cmd),
		size:           cmd.Flags().Bool("size", false, "add the stored size and the compression ratio, which lists every object"),
		noConsolidated: cmd.Flags().Bool("no-consolidated", false, "read each node's own metadata on a remote store too"),
	}
}

func (f describeFlags) describe(ctx context.Context, st *blobstore.Store) (*describe.Description, error) {
	d, err := describe.Tree(ctx, st, describe.Options{TrustCopies: st.Cost("").Waits && !*f.noConsolidated, Sizes: *f.size})
	if err == nil {
		d.Version, d.Snapshot = address.VersionIn(st.URL()), address.VersionIn(st.PinnedURL())
	}
	return d, err
}

// versionShown says which version of a repository a description is of, or is "".
func versionShown(d *describe.Description) string {
	switch d.Version {
	case "":
		return ""
	case d.Snapshot:
		return "snapshot " + d.Snapshot
	}
	kind, name, _ := strings.Cut(d.Version, ".")
	return fmt.Sprintf("%s %q at snapshot %s", kind, name, d.Snapshot)
}

func newInfoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "info URL",
		Short: "Describe an array or a group",
		Long: `Describe an array or a group from its metadata: shape, type, layout, codecs and attributes.

Of a group of labelled data, such as xarray writes, it also shows the dimensions, the
variables with their units, and the range of each coordinate, for which it reads a few chunks.`,
		Example: "  gozarr info era5.zarr\n  gozarr info era5.zarr/t2m --size --json",
		Args:    exactArgs("URL"),
	}
	flags := newDescribeFlags(cmd)
	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error {
		d, err := flags.describe(ctx, st)
		if node.CannotList(st, err) && !*flags.size { // a web server lists no members
			d, err = describe.Root(ctx, st)
		}
		if err != nil {
			return err
		}
		if err := d.AddLabels(ctx, st); err != nil {
			return err
		}
		if d.GroupFacts != nil && d.Labels != nil {
			// A record that cannot be read is for verify to report.
			if in, _ := intent.Read(ctx, st); in.State != intent.None {
				a.notef("warning: %s", render.Reword(in.Describe()))
			}
		}
		if d.Children = nil; *flags.asJSON {
			return a.printJSON(d)
		}
		var fields [][2]string
		if d.ArrayFacts != nil {
			fields = arrayFields(d)
		} else {
			fields = [][2]string{{"Group", fmt.Sprintf("Zarr v%d%s", d.ZarrFormat, groupTraits(d))}}
			if d.Contents != nil {
				fields = append(fields, [2]string{"Holds", wording.Count(d.Arrays, "array") + " and " + wording.Count(d.Groups, "group")})
			}
		}
		if version := versionShown(d); version != "" {
			fields = slices.Insert(fields, 1, [2]string{"Version", version})
		}
		if d.Labels != nil {
			fields = append(fields, labelFields(d.Labels)...)
		}
		if d.Stored != nil {
			fields = append(fields, [2]string{"Stored", storedSummary(d.Stored)})
		}
		a.printFields(append(fields, listed("Attributes", attributeLines(d.Attributes, cmp.Or(a.columns, 120)-len("Attributes  ")))...)...)
		return nil
	})
	return cmd
}

// listed puts several lines under one name.
func listed(name string, lines []string) (fields [][2]string) {
	for _, line := range lines {
		fields, name = append(fields, [2]string{name, line}), ""
	}
	return fields
}

func arrayFields(d *describe.Description) [][2]string {
	m := d.Node.Array
	dataType, fill := d.DataType, "none"
	if m.Format() == 2 && m.Type().HasByteOrder() && m.ByteOrder().String() != "little" {
		dataType += ", stored " + m.ByteOrder().String() + "-endian"
	}
	if m.HasFill() {
		fill = render.Shorten(render.Value(m.Fill()), 200)
	}
	var chunks, shards, size string
	if d.Chunks != nil {
		chunks = wording.Shape(d.Chunks) + blockSize(m, d.Chunks)
	}
	if d.Shards != nil {
		shards = wording.Shape(d.Shards) + blockSize(m, d.Shards)
	}
	if d.Bytes != nil {
		size = bigSize(d.Bytes)
	}
	object := "chunk"
	if d.Shards != nil || d.Edges != nil && d.Chunks != nil {
		object = "shard"
	}
	if count := shapes.ExactCount(d.Grid); count.Cmp(big.NewInt(1)) != 0 {
		object = humanize.BigComma(count) + " " + object + "s"
	} else {
		object = "1 " + object
	}
	return slices.Concat([][2]string{
		{"Array", fmt.Sprintf("Zarr v%d", d.ZarrFormat)},
		{"Shape", wording.Shape(d.Shape)},
		{"Dimensions", dimensionList(d.DimensionNames)},
		{"Data type", dataType},
		{"Fill value", fill},
		{"Chunks", chunks},
		{"Shards", shards},
		{"Grid", wording.Shape(d.Grid) + ": " + object + ", with keys like " + m.ChunkKey(make([]int, len(d.Shape)))},
	}, listed("Edges", edgeLines(d.Edges)), listed("Codecs", render.CodecLines(d.Codecs)), [][2]string{
		{"Unreadable", d.Unsupported},
		{"Size", size},
	})
}

func bigSize(bytes *big.Int) string {
	if bytes.IsInt64() {
		return wording.Size(bytes.Int64())
	}
	return fmt.Sprintf("%.3g bytes", new(big.Float).SetInt(bytes))
}

func blockSize(m *metadata.Array, shape []int) string {
	if m.Type().Size() == 0 {
		return ""
	}
	return ", " + bigSize(shapes.ExactCount(append(slices.Clone(shape), m.Type().Size()))) + " each"
}

func dimensionList(names []string) string {
	if !slices.ContainsFunc(names, func(name string) bool { return name != "" }) {
		return ""
	}
	shown := make([]string, len(names))
	for i, name := range names {
		shown[i] = cmp.Or(name, "_")
	}
	return "(" + strings.Join(shown, ", ") + ")"
}

func edgeLines(edges [][][2]int) (lines []string) {
	for axis, runs := range edges {
		parts := make([]string, len(runs))
		for i, run := range runs {
			switch parts[i] = fmt.Sprint(run[0]); {
			case run[1] == 0:
				parts[i] += " repeating"
			case run[1] > 1:
				parts[i] += fmt.Sprintf(" (%d times)", run[1])
			}
		}
		lines = append(lines, render.Shorten(fmt.Sprintf("axis %d: %s", axis, strings.Join(parts, ", ")), 200))
	}
	return lines
}

func layoutSummary(chunks, shards []int) string {
	switch {
	case chunks == nil:
		return "chunks vary"
	case shards == nil:
		return "chunks " + wording.Shape(chunks)
	}
	return "chunks " + wording.Shape(chunks) + ", shards " + wording.Shape(shards)
}

func groupTraits(d *describe.Description) (traits string) {
	if d.Dataset {
		traits += ", dataset"
	}
	if d.Consolidated {
		traits += ", consolidated"
	}
	return traits
}

func storedSummary(u *describe.Usage) string {
	summary := wording.Size(u.Bytes) + " in " + wording.Count(u.Objects, "object")
	if u.Ratio > 0 {
		summary += fmt.Sprintf(", ratio %.2f", u.Ratio)
	}
	return summary
}
