package main

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/describe"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/internal/wording"
)

func newTreeCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tree URL",
		Short: "List the arrays and groups in a hierarchy",
		Long: `List the arrays and groups in a hierarchy. A node whose metadata or data cannot be
read is listed too, with the reason.`,
		Example: "  gozarr tree era5.zarr\n  gozarr tree s3://bucket/era5.zarr --depth 1 --size",
		Args:    exactArgs("URL"),
	}
	flags := newDescribeFlags(cmd)
	depth := quantityFlag(cmd, "depth", 0, 0, "levels to show below the root (default: all)")
	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error {
		root, err := flags.describe(ctx, st)
		if err != nil {
			return err
		}
		if *depth > 0 {
			prune(root, *depth)
		}
		if *flags.asJSON {
			return a.printJSON(root)
		}
		a.printf("%s", render.Table(treeRows(nil, root, "", "")))
		return nil
	})
	return cmd
}

func prune(d *describe.Description, levels int) {
	if levels == 0 {
		d.Children = nil
	}
	for _, child := range d.Children {
		prune(child, levels-1)
	}
}

// treeRows adds a node's row, which starts with branch, and its children's, with trunk.
func treeRows(rows [][]string, d *describe.Description, branch, trunk string) [][]string {
	name := branch + path.Base("/"+d.Path)
	var row []string
	switch {
	case d.ArrayFacts != nil:
		row = []string{name, render.Shorten(d.DataType, 40), namedShape(d), layoutSummary(d.Chunks, d.Shards)}
		if d.Stored != nil {
			row = append(row, storedSummary(d.Stored))
		}
		if d.Unsupported != "" {
			row = append(row, d.Unsupported)
		}
	case d.GroupFacts != nil:
		facts := groupTraits(d)
		if d.Path == "" {
			facts = fmt.Sprintf("Zarr v%d%s", d.ZarrFormat, facts)
		} else {
			name += "/"
		}
		if d.Path == "" || d.Children == nil {
			facts += ", " + wording.Count(d.Arrays, "array")
		}
		if d.Stored != nil {
			facts += ", " + storedSummary(d.Stored)
		}
		row = []string{name, strings.TrimPrefix(facts, ", ")}
	default:
		row = []string{name, d.Error}
	}
	if version := versionShown(d); version != "" {
		row[len(row)-1] += ", " + version
	}
	rows = append(rows, row)
	for i, child := range d.Children {
		if i < len(d.Children)-1 {
			rows = treeRows(rows, child, trunk+"├── ", trunk+"│   ")
		} else {
			rows = treeRows(rows, child, trunk+"└── ", trunk+"    ")
		}
	}
	return rows
}

func namedShape(d *describe.Description) string {
	if dimensionList(d.DimensionNames) == "" {
		return wording.Shape(d.Shape)
	}
	parts := make([]string, len(d.Shape))
	for axis, length := range d.Shape {
		parts[axis] = strings.TrimPrefix(fmt.Sprintf("%s: %d", d.DimensionNames[axis], length), ": ")
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
