package main

import (
	"cmp"
	"context"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/progress"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/inspect"
	"github.com/gozarr/gozarr/internal/wording"
)

func newVerifyCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify URL",
		Short: "Decode everything, and report what is damaged",
		Long: `Decode every chunk of an array or a hierarchy, and report:

  corrupt      a damaged chunk, shard or metadata document
  unreadable   one that the store would not give
  unsupported  an array whose codec or type is unknown, so that it is unchecked
  stale        a node whose consolidated copy is out of date
  missing      a chunk that is not stored, as is normal where all is the fill value
  stray        an object that belongs to no node
  dimension    a group that xarray refuses, as when a dimension has two lengths
  attribute    an array that xarray refuses, as for the form of its _FillValue

The last four fail the command only with --strict. In a dataset a missing chunk
always does, and so do columns out of step and unfinished commits or updates.`,
		Example: "  gozarr verify era5.zarr\n  gozarr verify s3://bucket/era5.zarr/t2m --strict --json",
		Args:    exactArgs("URL"),
	}
	strict := cmd.Flags().Bool("strict", false, "fail on missing chunks, stray objects and what xarray refuses too")
	maxMissing := quantityFlag(cmd, "max-missing", 20, 0, "missing chunks to name for each array; the rest are counted")
	asJSON := jsonFlag(cmd)
	cmd.RunE = onStore(func(ctx context.Context, st *blobstore.Store) error {
		opts := []inspect.Option{inspect.WithMaxMissing(*maxMissing)}
		if *strict {
			opts = append(opts, inspect.WithStrict())
		}
		if !*asJSON {
			opts = append(opts, inspect.WithFindings(a.printFinding))
		}
		if a.interactive { // Only then is the total worth a listing.
			opts = append(opts, inspect.WithProgress(a.startProgress("verifying", 0, progress.Items).Report))
		}
		result, err := inspect.Verify(ctx, st, opts...)
		if a.bar.Close(); err != nil {
			return err
		}
		if *asJSON {
			err = a.printJSON(newVerifyReport(result, a.withStoreWarnings(nil)))
		} else {
			a.printVerified(result)
		}
		if !result.OK {
			return cmp.Or(err, errReported)
		}
		return err
	})
	return cmd
}

// verifyReport is what --json prints.
type verifyReport struct {
	OK       bool                             `json:"ok"`
	Arrays   int                              `json:"arrays"`
	Objects  int64                            `json:"objects"`
	Counts   map[inspect.FindingKind]*big.Int `json:"counts"`
	Listed   bool                             `json:"listed"`
	Findings []finding                        `json:"findings"`
	Warnings []gozarr.Warning                 `json:"warnings,omitempty"`
}

type finding struct {
	Kind   string `json:"kind"`
	Key    string `json:"key"`
	Detail string `json:"detail,omitempty"`
	Fatal  bool   `json:"fatal"`
}

func newVerifyReport(r inspect.Report, warnings []gozarr.Warning) verifyReport {
	findings := make([]finding, len(r.Findings))
	for i, f := range r.Findings {
		findings[i] = finding{string(f.Kind), f.Key, render.Reword(f.Detail), f.Fatal}
	}
	return verifyReport{r.OK, r.Arrays, r.Objects, r.Counts, r.Listed, findings, warnings}
}

func (a *app) printFinding(f inspect.Finding) {
	line := cmp.Or(f.Key, "/")
	if f.Detail != "" {
		line += ": " + strings.TrimPrefix(render.Reword(f.Detail), string(f.Kind)+": ")
	}
	a.printf("%-11s  %s\n", f.Kind, render.Escape(line))
}

func (a *app) printVerified(result inspect.Report) {
	if !result.Listed {
		a.notef("the store cannot be listed, so stray objects and stale metadata were not looked for")
	}
	verdict := "FAILED"
	if result.OK {
		verdict = "ok"
	}
	a.printf("%s: checked %s in %s", verdict, wording.Count(result.Objects, "object"), wording.Count(result.Arrays, "array"))
	separator := "; "
	for _, kind := range slices.Sorted(maps.Keys(result.Counts)) {
		a.printf("%s%s %s", separator, humanize.BigComma(result.Counts[kind]), kind)
		separator = ", "
	}
	a.printf("\n")
}
