package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
)

const (
	datasetRowsPerRead = 64
	shownElements      = 16 // of a sample, in text
)

type datasetRows struct {
	spec      string
	columns   []string
	indices   []int
	addresses datasetAddresses
	limit     *int
	locations []string
	asJSON    *bool
}

func newDatasetRowsCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rows URL",
		Short: "Print rows of a dataset",
		Long: `Print rows in the order asked, repeats included: by index in the selection, by address,
or else from its start. Text shows the first elements of a large sample, and --json all of them.

Links are printed as they are stored, unless --allow-links says where they may be opened.`,
		Example: `  gozarr dataset rows pictures.zarr --columns label,caption
  gozarr dataset rows pictures.zarr --split 'test[50%:]' --index 9,2,9 --json
  gozarr dataset rows pictures.zarr --at train:3:17,test:0:0`,
		Args: exactArgs("URL"),
	}
	r := datasetRows{asJSON: jsonFlag(cmd)}
	flags := cmd.Flags()
	flags.StringVar(&r.spec, "split", "all", "the selection, as a split spec")
	flags.StringSliceVar(&r.columns, "columns", nil, "the columns to print (default: all but the linked ones)")
	flags.IntSliceVar(&r.indices, "index", nil, "indices in the selection")
	flags.Var(&r.addresses, "at", "addresses, each as SPLIT:SHARD:ROW")
	r.limit = quantityFlag(cmd, "limit", 10, 0, "how many rows to print from the start; 0 is all")
	flags.StringArrayVar(&r.locations, "allow-links", nil, "open links beneath this folder or `URL`; NAME=URL for those that name a credential")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		ways := slices.DeleteFunc([]string{"index", "at", "limit"}, func(name string) bool { return !flags.Changed(name) })
		if len(ways) > 1 {
			return usagef("--%s cannot be combined", strings.Join(ways, " and --"))
		}
		return nil
	}
	cmd.RunE = a.onDataset(cmd, r.options, func(ctx context.Context, ds *dataset.Dataset) error {
		err := r.print(ctx, a, ds)
		if errors.Is(err, fs.ErrPermission) && r.locations != nil {
			return advise(err, "--allow-links names the locations that links may be opened from")
		}
		return err
	})
	return cmd
}

func (r *datasetRows) options() []dataset.Option {
	if r.locations == nil {
		return []dataset.Option{dataset.WithLinksUnresolved()}
	}
	var opts []dataset.Option
	for _, text := range r.locations {
		location := dataset.Location{URL: text}
		if name, url, ok := strings.Cut(text, "="); ok && !strings.ContainsAny(name, `/\`) {
			location = dataset.Location{URL: url, Credential: name}
		}
		opts = append(opts, dataset.WithLocations(location))
	}
	return opts
}

// chosen returns the indices that were asked for, all valid, or nil for rows from the start.
func (r *datasetRows) chosen(view *dataset.View) ([]int, error) {
	indices := r.indices
	for _, at := range r.addresses {
		index, err := view.Index(at)
		if err != nil {
			return nil, err
		}
		indices = append(indices, index)
	}
	for _, index := range indices {
		if _, err := view.Address(index); err != nil {
			return nil, err
		}
	}
	return indices, nil
}

func (r *datasetRows) print(ctx context.Context, a *app, ds *dataset.Dataset) error {
	view, err := ds.Select(r.spec, r.columns...)
	if err := a.reportSpec(ds, r.spec, err); err != nil {
		return err
	}
	chosen, err := r.chosen(view)
	if err != nil {
		return err
	}
	n, indexOf := len(chosen), func(i int) int { return chosen[i] }
	if chosen == nil {
		if n, indexOf = view.Len(), func(i int) int { return i }; *r.limit > 0 {
			n = min(n, *r.limit)
		}
	}
	for from := 0; from < n && a.stdout.failure() == nil; from += datasetRowsPerRead {
		indices := make([]int, min(datasetRowsPerRead, n-from))
		for i := range indices {
			indices[i] = indexOf(from + i)
		}
		rows, err := view.Rows(ctx, indices)
		if err != nil {
			return err
		}
		for i, row := range rows {
			if err := r.printRow(a, view, indices[i], row, from+i == 0); err != nil {
				return err
			}
		}
	}
	switch {
	case *r.asJSON && n == 0:
		a.printf("[]\n")
	case *r.asJSON:
		a.printf("\n]\n")
	}
	if chosen == nil && n < view.Len() {
		a.notef("%d of %s; --limit 0 prints all", n, wording.Count(view.Len(), "row"))
	}
	return nil
}

func (r *datasetRows) printRow(a *app, view *dataset.View, index int, row dataset.Row, first bool) error {
	at, err := view.Address(index)
	if err != nil {
		return err
	}
	if !*r.asJSON {
		var fields [][2]string
		for _, c := range view.Columns() {
			fields = append(fields, [2]string{"  " + render.Escape(c.Name), sampleText(row[c.Name])})
		}
		a.printf("row %d (%s:%d:%d)\n", index, render.Escape(at.Split), at.Shard, at.Row)
		a.printFields(fields...)
		return nil
	}
	values := map[string]json.RawMessage{}
	for name, sample := range row {
		values[name] = appendNested(nil, sample, sample.Shape, 0, render.AppendJSON)
	}
	line, err := json.Marshal(struct {
		Index  int                        `json:"index"`
		Split  string                     `json:"split"`
		Shard  int                        `json:"shard"`
		Row    int                        `json:"row"`
		Values map[string]json.RawMessage `json:"values"`
	}{index, at.Split, at.Shard, at.Row, values})
	if err != nil {
		return err
	}
	before := ",\n"
	if first {
		before = "[\n"
	}
	a.printf("%s%s", before, render.EscapeJSON(line))
	return nil
}

func sampleText(sample dtype.Buffer) string {
	if sample.Len() > 0 && sample.Len() <= shownElements {
		return string(appendNested(nil, sample, sample.Shape, 0, render.AppendText))
	}
	head := appendNested(nil, sample, []int{min(sample.Len(), shownElements/2)}, 0, render.AppendText)
	if sample.Len() > 0 {
		head = append(head[:len(head)-1], ", ...]"...)
	}
	return fmt.Sprintf("%s %s %s", sample.Type, wording.Shape(sample.Shape), head)
}

// appendNested appends the elements from an offset on, as nested lists of a shape. A shape
// without elements is one empty list, however long its other axes claim to be.
func appendNested(dst []byte, b dtype.Buffer, shape []int, offset int, element func([]byte, dtype.Buffer, int) []byte) []byte {
	if len(shape) == 0 {
		return element(dst, b, offset)
	}
	dst = append(dst, '[')
	for i, stride := 0, shapes.Count(shape[1:]); i < shape[0] && stride > 0; i++ {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = appendNested(dst, b, shape[1:], offset+i*stride, element)
	}
	return append(dst, ']')
}

// datasetAddresses is the value of --at.
type datasetAddresses []dataset.Address

func (d *datasetAddresses) Type() string   { return "addresses" }
func (d *datasetAddresses) String() string { return "" }

func (d *datasetAddresses) Set(list string) error {
	for text := range strings.SplitSeq(list, ",") {
		name, numbers, _ := strings.Cut(strings.TrimSpace(text), ":")
		shardText, rowText, _ := strings.Cut(numbers, ":")
		shard, shardErr := strconv.Atoi(shardText)
		row, rowErr := strconv.Atoi(rowText)
		if shardErr != nil || rowErr != nil {
			return fmt.Errorf("%q is not SPLIT:SHARD:ROW, as in train:3:17", text)
		}
		*d = append(*d, dataset.Address{Split: name, Shard: shard, Row: row})
	}
	return nil
}
