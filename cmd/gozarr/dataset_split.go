package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dataset/split"
	"github.com/gozarr/gozarr/internal/wording"
)

type datasetPart struct {
	Rows         int                  `json:"rows"`
	Instructions []datasetInstruction `json:"instructions"`
	Keys         []string             `json:"keys,omitempty"`
}

type datasetInstruction struct {
	Split string `json:"split"`
	Shard int    `json:"shard"`
	Skip  int    `json:"skip"`
	Take  int    `json:"take"`
}

func newDatasetSplitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "split URL SPEC",
		Short: "Resolve a split spec into the parts of shards that it selects",
		Long: `Resolve a split spec into (split, shard, skip, take) instructions.

A spec is terms joined by +. A term is all, a split's name, or a name and a slice in rows
(train[100:-100]), percent (train[75%:]) or shards (train[1shard:], train[-1shard]).`,
		Example: `  gozarr dataset split pictures.zarr 'train[75%:]+test[:10]'
  gozarr dataset split pictures.zarr train --parts 8 --keys --columns image --json`,
		Args: exactArgs("URL", "SPEC"),
	}
	count := quantityFlag(cmd, "parts", 1, 1, "divide the rows into this many even parts")
	dropRemainder := cmd.Flags().Bool("drop-remainder", false, "make the parts equal by leaving out the last rows of each term")
	withKeys := cmd.Flags().Bool("keys", false, "also list the stored objects behind each part")
	columns := cmd.Flags().StringSlice("columns", nil, "the columns for --keys (default: all but the linked ones)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.onDataset(cmd, nil, func(ctx context.Context, ds *dataset.Dataset) error {
		spec := cmd.Flags().Arg(1)
		divided, err := split.Even(spec, ds.Splits(), *count, *dropRemainder)
		if err := a.reportSpec(ds, spec, err); err != nil {
			return err
		}
		parts := make([]datasetPart, len(divided))
		for i, instructions := range divided {
			view, err := ds.SelectInstructions(instructions, *columns...)
			if err == nil && *withKeys {
				parts[i].Keys, err = view.Keys(ctx)
			}
			if err != nil {
				return err
			}
			parts[i].Rows, parts[i].Instructions = view.Len(), []datasetInstruction{}
			for _, in := range instructions {
				parts[i].Instructions = append(parts[i].Instructions, datasetInstruction(in))
			}
		}
		if *asJSON {
			return a.printJSON(struct {
				Spec  string        `json:"spec"`
				Parts []datasetPart `json:"parts"`
			}{spec, parts})
		}
		a.printParts(parts)
		return nil
	})
	return cmd
}

// reportSpec prints a spec's warnings, and turns an error in its syntax into wrong usage.
func (a *app) reportSpec(ds *dataset.Dataset, spec string, err error) error {
	if bad, ok := errors.AsType[*split.SpecError](err); ok && errors.Is(bad, gozarr.ErrInvalid) {
		return usageError{err}
	}
	for _, warning := range split.Warnings(spec, ds.Splits()) {
		a.notef("warning: %s", warning)
	}
	return err
}

func (a *app) printParts(parts []datasetPart) {
	for i, part := range parts {
		if i > 0 {
			a.printf("\n")
		}
		if len(parts) > 1 {
			a.printf("part %d: ", i)
		}
		a.printf("%s\n", wording.Count(part.Rows, "row"))
		table := [][]string{{"SPLIT", "SHARD", "SKIP", "TAKE"}}
		for _, in := range part.Instructions {
			table = append(table, []string{in.Split, fmt.Sprint(in.Shard), fmt.Sprint(in.Skip), fmt.Sprint(in.Take)})
		}
		if part.Rows > 0 {
			a.printf("%s", render.Table(table))
		}
		for _, key := range part.Keys {
			a.printf("%s\n", render.Escape(key))
		}
	}
}
