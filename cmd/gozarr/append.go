package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cf"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/internal/wording"
)

func newAppendCommand(a *app) *cobra.Command {
	c := appending{app: a}
	cmd := &cobra.Command{
		Use:   "append SRC DST --dim NAME",
		Short: "Add a labelled dataset to the end of another, along a dimension",
		Long: `Add every variable of the group SRC to the end of the one at DST, along a dimension.
Values are converted to DST's packing and time units. The other coordinates must be
the same, and steps that DST has already must have the same values. Everything is
checked before anything is written.

Readers see the old dataset or the new, even if the command is killed. Run it again
to finish it; after it has finished, that changes nothing. While one append is
unfinished a different one is refused, until --abandon gives the first one up.`,
		Example: `  gozarr append today.zarr s3://bucket/era5.zarr --dim time
  gozarr append today.zarr 'weather|icechunk://branch.main' --dim time --message 'Add today'
  gozarr append --abandon s3://bucket/era5.zarr`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case c.abandon && (len(args) > 1 || c.dimension != ""):
				return usagef("--abandon takes only DST")
			case c.abandon:
				return exactArgs("DST")(cmd, args)
			case c.dimension == "" && len(args) == 2:
				return usagef("missing --dim, as in --dim time")
			}
			return exactArgs("SRC", "DST")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if c.abandon {
				return c.giveUp(cmd, args[0])
			}
			return c.run(cmd, args[0], args[1])
		},
	}
	cmd.Flags().StringVar(&c.dimension, "dim", "", "the dimension to append along")
	cmd.Flags().BoolVar(&c.abandon, "abandon", false, "give up the unfinished append at DST, and append nothing")
	cmd.Flags().Var(&c.maxMemory, "max-memory", "memory for values (default 256MiB)")
	c.json = jsonFlag(cmd)
	commitsToBranches(cmd)
	completeWith(cmd, "dim", "time")
	completeWith(cmd, "max-memory")
	return cmd
}

// appending is one run of the append command.
type appending struct {
	*app
	dimension string
	abandon   bool
	maxMemory byteSize
	json      *bool

	phase    string // that of the progress bar
	meter    *progress.Bar
	warnings []gozarr.Warning
}

func (c *appending) run(cmd *cobra.Command, srcURL, dstURL string) error {
	ctx := cmd.Context()
	change, err := beginChange(cmd, dstURL)
	if err != nil {
		return err
	}
	defer change.close()
	from, err := openSource(ctx, srcURL, storeOptions(cmd))
	if err != nil {
		return err
	}
	defer from.Close()
	src, err := cf.Open(ctx, from.Store, "")
	if err != nil {
		return from.explain(ctx, err)
	}
	maxMemory := cmp.Or(int(c.maxMemory), 256<<20)
	defer limitHeap(maxMemory)()
	var result cf.Appended
	err = change.write(ctx, dstURL, nil, func(ctx context.Context, dst *blobstore.Store) (err error) {
		result, err = cf.Append(ctx, dst, "", c.dimension, src, cf.WithMaxMemory(maxMemory), cf.WithProgress(c.showProgress),
			cf.WithWarnings(func(w gozarr.Warning) { c.warnings = append(c.warnings, w) }))
		return err
	})
	if len(from.options) > 0 { // Then a 403 can only be the destination's.
		err = withoutFlagAdvice(err)
	}
	if c.phase == "appending" && change == nil && !errors.Is(err, gozarr.ErrConflict) && !errors.Is(err, gozarr.ErrType) {
		err = advise(err, "the append is unfinished: run the command again to finish it")
	}
	if err != nil {
		return err
	}
	return c.report(result, change)
}

func (c *appending) showProgress(p cf.AppendProgress) {
	phase := "checking"
	if p.Writing {
		phase = "appending"
	}
	if phase != c.phase {
		c.phase, c.meter = phase, c.startProgress(phase, int64(p.Total), progress.Bytes)
	}
	c.meter.Set(int64(p.Done))
}

func (c *appending) report(result cf.Appended, change *change) error {
	c.bar.Close()
	for _, w := range c.warnings {
		c.warn(w)
	}
	defer c.reportCommit(change, *c.json)
	if *c.json {
		return c.printJSON(struct {
			Dimension string `json:"dimension"`
			cf.Appended
			Warnings []gozarr.Warning `json:"warnings"`
			committed
		}{c.dimension, result, c.withStoreWarnings(c.warnings), change.committed()})
	}
	if result.Consolidated != "" {
		c.notef("%s now has consolidated metadata, which other writers must keep up to date", result.Consolidated)
	}
	if result.Present > 0 {
		c.notef("the destination already has %s of the source", wording.Count(result.Present, "step"))
	}
	c.notef("appended %s along %q, whose length is %d", wording.Count(result.Added, "step"), c.dimension, result.Len)
	return nil
}

func (c *appending) giveUp(cmd *cobra.Command, address string) error {
	var abandoned bool
	// No commit holds an unfinished append, so on a branch this finds none.
	_, err := rewrite(cmd, address, func(ctx context.Context, dst *blobstore.Store) (err error) {
		abandoned, err = cf.AbandonAppend(ctx, dst, "")
		return err
	})
	switch {
	case err != nil:
		return err
	case *c.json:
		return c.printJSON(map[string]bool{"abandoned": abandoned})
	case abandoned:
		c.notef("abandoned the unfinished append")
	default:
		c.notef("no append is left unfinished")
	}
	return nil
}
