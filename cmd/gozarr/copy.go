package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/rechunk"
)

func newCopyCommand(a *app) *cobra.Command {
	c := copying{app: a}
	cmd := &cobra.Command{
		Use:   "copy SRC DST",
		Short: "Copy an array or a group, changing its chunks, codec or format",
		Long: `Copy an array or a whole group between any two stores, within a memory budget.

What is not given is taken from the source. Lengths by position (64,64) apply to
every array with as many dimensions; lengths by name (time=100,lat=16) apply to
every dimension with that name; -1 is a whole dimension.

--vars and --sel copy a subset of a group of labelled data, with the coordinates,
bounds and grid mappings that it needs, and without subgroups; a subgroup's variables
are named by path (--vars surface/t2m). --sel takes a value (lat=51.5, which drops
the dimension), a range (lat=-35..65, lon=-70..40), a period (time=2024-02) or a
list (level=500,850). Lengths apply to what is selected.

--codec auto tries a few lossless codecs on a sample of each array, and prints the
one that it picks: a fast one among the smallest.

The copy opens only once it is complete. If it is interrupted, run the same command
again, without --overwrite, to resume it.`,
		Example: `  gozarr copy era5.zarr s3://bucket/era5.zarr
  gozarr copy era5.zarr smaller.zarr --codec auto
  gozarr copy era5.zarr feb.zarr --vars t2m,sst --sel time=2024-02 --sel lon=-70..40
  gozarr copy maps.zarr series.zarr --chunks time=-1,lat=16,lon=16 --max-memory 256MiB
  gozarr copy v2.zarr v3.zip --zarr-format 3 --chunks 64,64 --shards 512,512 --dry-run
  gozarr copy era5.zarr 'weather|icechunk://branch.main' --message 'Add ERA5'
  gozarr copy maps.zarr series.zarr --chunks -1,16,16 --stage 0 --share 2/8`,
		Args: exactArgs("SRC", "DST"),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd, args[0], args[1]) },
	}
	c.register(cmd)
	commitsToBranches(cmd)
	return cmd
}

// copying is one run of the copy command.
type copying struct {
	*app
	copyFlags
	to destination
}

func (c *copying) run(cmd *cobra.Command, srcURL, dstURL string) (err error) {
	ctx := cmd.Context()
	if c.to, err = parseDestination(dstURL, &c.layout); err != nil {
		return err
	}
	if err := c.check(c.to); err != nil {
		return err
	}
	if c.to.change, err = beginChange(cmd, dstURL); err != nil {
		return err
	}
	defer c.to.change.close()
	if c.to.change != nil && c.stage.name != "" {
		return usagef("a commit is made in one run, without --stage")
	}
	from, err := openSource(ctx, srcURL, storeOptions(cmd))
	if err != nil {
		return err
	}
	src := from.Store
	defer src.Close()
	spec := c.spec()
	if c.to.change != nil {
		spec = spec.For(c.to.change.store)
	}
	plan, err := rechunk.NewPlan(ctx, src, spec)
	if err != nil {
		return from.explain(ctx, err)
	}
	if stages := len(plan.Stages()); c.stage.number >= stages {
		return usagef("--stage %d: the plan has %s, counted from 0", c.stage.number, wording.Count(stages, "stage"))
	}
	dst, finish, err := c.to.open(ctx, c.overwrite)
	if err != nil {
		return err
	}
	report := describePlan(plan)
	opts := []rechunk.Option{rechunk.WithWarnings(func(w gozarr.Warning) {
		report.Warnings = append(report.Warnings, w)
		// A plan on a terminal shows its warnings already.
		if !c.dryRun || *c.json || c.columns == 0 {
			c.warn(w)
		}
	})}
	if c.overwrite {
		opts = append(opts, rechunk.WithOverwrite())
	}
	if !*c.json {
		opts = append(opts, rechunk.WithChosenCompression(func(path, _ string) { c.notef("%s", report.describeChoice(path)) }))
	}
	if c.dryRun {
		err = errors.Join(plan.Check(ctx, src, dst, opts...), dst.Discard())
	} else {
		defer limitHeap(plan.MaxMemory())()
		err = finish(c.carryOut(ctx, plan, src, dst, opts))
	}
	if len(from.options) > 0 { // Then a 403 can only be the destination's.
		err = withoutFlagAdvice(err)
	}
	if err != nil {
		return err
	}
	c.bar.Close()
	if c.reportCommit(c.to.change, *c.json); *c.json {
		report.Warnings, report.committed = c.withStoreWarnings(report.Warnings), c.to.change.committed()
		return c.printJSON(report)
	}
	if c.dryRun {
		c.printPlan(report)
	}
	return nil
}

// limitHeap makes the collector keep garbage within a budget, and returns how to undo that.
func limitHeap(budget int) (undo func()) {
	// The program has needs of its own, and a limit close to them would keep the collector running.
	const own, least = 32 << 20, 96 << 20
	previous := debug.SetMemoryLimit(-1)
	if int64(budget) < previous-own {
		debug.SetMemoryLimit(min(max(int64(budget)+own, least), previous))
	}
	return func() { debug.SetMemoryLimit(previous) }
}

func (c *copying) carryOut(ctx context.Context, plan *rechunk.Plan, src, dst *blobstore.Store, opts []rechunk.Option) error {
	stages := len(plan.Stages())
	job, err := plan.Start(ctx, src, dst, append(opts, rechunk.WithProgress(c.showProgress(stages)))...)
	if err != nil {
		return err
	}
	switch c.stage.name {
	case stageStart:
	case stageFinish:
		err = job.Finish(ctx)
	case "":
		for stage := 0; stage < stages && err == nil; stage++ {
			err = job.RunShare(ctx, stage, 0, 1)
		}
		if err == nil {
			err = job.Finish(ctx)
		}
	default:
		err = job.RunShare(ctx, c.stage.number, c.share.index, max(c.share.count, 1))
	}
	switch {
	case c.to.archive:
		return advise(err, "no archive was written")
	case errors.Is(err, gozarr.ErrConflict): // Nothing is left to resume.
		return err
	case errors.Is(err, gozarr.ErrType): // Resuming would meet the same values.
		return advise(err, "the copy is unfinished")
	case c.overwrite:
		return advise(err, "the copy is unfinished: run the command again without --overwrite to resume it")
	}
	return advise(err, "the copy is unfinished: run the command again to resume it")
}

// showProgress gives each stage a bar, whose rate leaves out what an earlier run did.
func (c *copying) showProgress(stages int) func(rechunk.Progress) {
	shown := -1
	var bar *progress.Bar
	return func(p rechunk.Progress) {
		if p.Stage == shown {
			bar.Set(int64(p.Done))
			return
		}
		label := "copying"
		if shown = p.Stage; stages > 1 {
			label = fmt.Sprintf("stage %d (%d of %d)", p.Stage, p.Stage+1, stages)
		}
		if p.Done > 0 {
			c.notef("resuming stage %d: %s of %s was copied before", p.Stage, wording.Size(int64(p.Done)), wording.Size(int64(p.Total)))
		}
		bar = c.startProgress(label, int64(p.Total), progress.Bytes)
		bar.Skip(int64(p.Done))
	}
}
