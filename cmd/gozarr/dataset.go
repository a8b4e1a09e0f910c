package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dataset/split"
	"github.com/gozarr/gozarr/metadata"
)

func newDatasetCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dataset",
		Short: "Look at a dataset's columns, rows and splits",
		Long: `Look at a dataset: a group of splits whose columns are arrays that share their first
axis. A plain group of such arrays opens too, as one split named "train".`,
		Example: `  gozarr dataset info pictures.zarr
  gozarr dataset rows pictures.zarr --split test --index 9,2
  gozarr dataset split pictures.zarr 'train[75%:]+test[:10]'`,
		Args: noSuchCommand,
		RunE: showHelp,
	}
	cmd.AddCommand(newDatasetInfoCommand(a), newDatasetRowsCommand(a), newDatasetSplitCommand(a))
	return cmd
}

// onDataset returns a RunE that calls f with the dataset that the first argument names.
func (a *app) onDataset(cmd *cobra.Command, options func() []dataset.Option, f func(context.Context, *dataset.Dataset) error) func(*cobra.Command, []string) error {
	arrays := cmd.Flags().StringSlice("arrays", nil, "the arrays that are the columns of a plain group (default: all)")
	return onStore(func(ctx context.Context, st *blobstore.Store) error {
		opts := []dataset.Option{dataset.WithArrays(*arrays...)}
		if options != nil {
			opts = append(opts, options()...)
		}
		ds, err := dataset.Open(ctx, st, "", opts...)
		if err != nil {
			return err
		}
		if update, ok := ds.Unfinished(); ok {
			a.notef("warning: %s", update)
		}
		return errors.Join(f(ctx, ds), ds.Close())
	})
}

type datasetReport struct {
	ID         string              `json:"id"`
	Version    int                 `json:"version"`
	Rows       int                 `json:"rows"`
	Columns    []datasetColumn     `json:"columns"`
	Splits     []datasetSplit      `json:"splits"`
	Attributes metadata.Attributes `json:"attributes"`
	Unfinished *datasetUpdate      `json:"unfinished_update,omitempty"`
}

type datasetColumn struct {
	Name      string `json:"name"`
	Type      string `json:"data_type"`
	Shape     []int  `json:"shape"`
	Link      bool   `json:"link,omitempty"`
	Transform string `json:"transform,omitempty"`
	Follows   string `json:"follows,omitempty"`
}

type datasetSplit struct {
	Name         string `json:"name"`
	Rows         int    `json:"rows"`
	ShardLengths []int  `json:"shard_lengths"`
}

type datasetUpdate struct {
	Split   string   `json:"split"`
	Rows    []int    `json:"rows"`
	Columns []string `json:"columns"`
}

func newDatasetInfoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "info URL",
		Short:   "Show a dataset's columns, splits and shard lengths",
		Example: "  gozarr dataset info pictures.zarr\n  gozarr dataset info s3://bucket/pictures.zarr --json",
		Args:    exactArgs("URL"),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = a.onDataset(cmd, nil, func(_ context.Context, ds *dataset.Dataset) error {
		if *asJSON {
			return a.printJSON(reportDataset(ds))
		}
		a.printDataset(ds)
		return nil
	})
	return cmd
}

func reportDataset(ds *dataset.Dataset) datasetReport {
	r := datasetReport{ID: ds.ID(), Version: ds.Version(), Rows: split.Total(ds.Splits()), Attributes: ds.Attributes()}
	for _, c := range ds.Columns() {
		r.Columns = append(r.Columns, datasetColumn{c.Name, c.Type.String(), append([]int{}, c.Shape...), c.Link, c.Transform, c.Follows})
	}
	for _, s := range ds.Splits() {
		r.Splits = append(r.Splits, datasetSplit{s.Name, s.Rows(), append([]int{}, s.ShardLengths...)})
	}
	if update, ok := ds.Unfinished(); ok {
		r.Unfinished = new(datasetUpdate(update))
	}
	return r
}

func (a *app) printDataset(ds *dataset.Dataset) {
	version := fmt.Sprint(ds.Version())
	if ds.Version() == 0 {
		version = "none (a plain group)"
	}
	a.printFields([2]string{"id", ds.ID()}, [2]string{"version", version}, [2]string{"rows", fmt.Sprint(split.Total(ds.Splits()))},
		[2]string{"attributes", strings.Join(ds.Attributes().Keys(), ", ")})

	columns := [][]string{{}, {"COLUMN", "SAMPLE", "LINKED"}}
	for _, c := range ds.Columns() {
		linked := c.Transform
		if c.Follows != "" {
			linked += " of " + c.Follows
		}
		columns = append(columns, []string{c.Name, c.String(), linked})
	}
	a.printf("%s", render.Table(columns))

	splits := [][]string{{}, {"SPLIT", "ROWS", "SHARDS", "SHARD LENGTHS"}}
	for _, s := range ds.Splits() {
		splits = append(splits, []string{s.Name, fmt.Sprint(s.Rows()), fmt.Sprint(len(s.ShardLengths)), repeatedLengths(s.ShardLengths)})
	}
	a.printf("%s", render.Table(splits))
}

// repeatedLengths writes a run of one length as "16384 x 7".
func repeatedLengths(lengths []int) string {
	var runs []string
	for len(lengths) > 0 {
		n := 1
		for n < len(lengths) && lengths[n] == lengths[0] {
			n++
		}
		run := fmt.Sprint(lengths[0])
		if n > 1 {
			run += fmt.Sprintf(" x %d", n)
		}
		runs, lengths = append(runs, run), lengths[n:]
	}
	return strings.Join(runs, ", ")
}
