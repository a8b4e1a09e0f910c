package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/staging"
)

func newRepoCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repo",
		Short: "Create an Icechunk repository, and manage its history",
		Long: `Create an Icechunk repository, show its commits, and manage its branches and tags.

A URL is the repository's own, which means its main branch, or names a version:
'repo|icechunk://branch.dev', 'repo|icechunk://tag.v1' or 'repo|icechunk://ID'.
Commits are made by copy, import, append and attrs, given the address of a branch.`,
		Example: `  gozarr repo init weather
  gozarr copy era5.zarr 'weather|icechunk://branch.main' --message 'Add ERA5'
  gozarr repo tag weather v1
  gozarr repo log weather`,
		Args: noSuchCommand,
		RunE: showHelp,
	}
	cmd.AddCommand(newRepoInitCommand(a), newRepoLogCommand(a), newRepoBranchCommand(a), newRepoTagCommand(a))
	return cmd
}

func newRepoInitCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init URL",
		Short: "Create an empty repository",
		Long: `Create an Icechunk repository of spec 2 in an empty folder or prefix, with an empty
branch "main". It prints the id of the first snapshot.`,
		Example: "  gozarr repo init weather\n  gozarr repo init s3://bucket/weather",
		Args:    exactArgs("URL"),
	}
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		r, err := wholeRepository(args[0])
		if err != nil {
			return err
		}
		if r.version != icechunk.Branch("main") {
			return usagef(`a new repository has only the branch "main", so leave %.200q out of the address`, r.version)
		}
		return withoutFlagAdvice(withStore(cmd.Context(), r.files, referenceOptions(cmd), func(ctx context.Context, st *blobstore.Store) error {
			id, err := createRepository(ctx, st, r.files)
			if err != nil {
				return err
			}
			a.reportf("created a repository at %s", st.URL())
			return a.printRef(icechunk.Ref{Name: "main", Snapshot: id}, *asJSON)
		}))
	}
	return cmd
}

func createRepository(ctx context.Context, st *blobstore.Store, url string) (first icechunk.SnapshotID, _ error) {
	if _, err := st.Detect(ctx); err != nil {
		return first, err
	}
	if node.InRepository(st) {
		return first, fmt.Errorf("%w: there is an Icechunk repository at %s", gozarr.ErrExists, st.Base().URL())
	}
	// As for a copy, the place must take writes and lie inside no array.
	if _, err := staging.Inspect(ctx, st); err != nil {
		return first, err
	}
	if err := staging.CheckBucketAbove(ctx, st, url); err != nil {
		return first, err
	}
	repo, err := icechunk.Create(ctx, st)
	if err != nil {
		return first, err
	}
	return repo.Resolve(ctx, icechunk.Branch("main"))
}

type commitReport struct {
	ID       icechunk.SnapshotID        `json:"id"`
	Parent   icechunk.SnapshotID        `json:"parent,omitzero"`
	Time     time.Time                  `json:"time"`
	Message  string                     `json:"message"`
	Metadata map[string]json.RawMessage `json:"metadata,omitempty"`
}

func newRepoLogCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "log URL",
		Short: "List the commits that led to a version",
		Long: `List the commits that led to a version, the newest first: each one's snapshot id, its
time in UTC and its message. --json adds its parent and its metadata.`,
		Example: "  gozarr repo log weather\n  gozarr repo log 'weather|icechunk://tag.v1' --limit 5 --json",
		Args:    exactArgs("URL"),
	}
	limit := quantityFlag(cmd, "limit", 0, 0, "how many commits to list (default: all)")
	asJSON := jsonFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withRepository(cmd, args[0], storeOptions(cmd), func(ctx context.Context, repo *icechunk.Repository, v icechunk.Version) error {
			var commits []commitReport
			for c, err := range repo.Log(ctx, v) {
				if err = errors.Join(err, a.stdout.failure()); err != nil {
					return err
				}
				if commits = append(commits, commitReport(c)); !*asJSON {
					a.printCommit(c)
				}
				if len(commits) == *limit {
					break
				}
			}
			if *asJSON {
				return a.printJSON(commits)
			}
			return nil
		})
	}
	return cmd
}

// printCommit indents a message's further lines, so that none can pass for a commit.
func (a *app) printCommit(c icechunk.Commit) {
	lead := c.ID.String() + "  " + c.Time.Format(time.RFC3339) + "  "
	for line := range strings.SplitSeq(strings.TrimRight(c.Message, "\r\n"), "\n") {
		a.printf("%s\n", strings.TrimRight(lead+render.Escape(strings.TrimSuffix(line, "\r")), " "))
		lead = strings.Repeat(" ", len(lead))
	}
}
