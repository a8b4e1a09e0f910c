package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/render"
)

// A refKind is what differs between the commands for branches and for tags.
type refKind struct {
	name    string
	version func(name string) icechunk.Version
	list    func(*icechunk.Repository, context.Context) ([]icechunk.Ref, error)
	create  func(*icechunk.Repository, context.Context, string, icechunk.Version) error
	delete  func(*icechunk.Repository, context.Context, string) error
}

func newRepoBranchCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "branch URL [NAME]",
		Short: "List, create, reset or delete branches",
		Long: `Without NAME, list the branches and their snapshots. With it, start a branch at the
version that URL names, and print the snapshot's id.

--reset moves a branch to that version, and --delete removes one. Both say where it
was. Its commits stay readable by their ids until Icechunk's tools collect garbage.`,
		Example: `  gozarr repo branch weather
  gozarr repo branch weather dev
  gozarr repo branch 'weather|icechunk://tag.v1' main --reset
  gozarr repo branch weather dev --delete`,
	}
	c := newRefCommand(a, cmd, refKind{"branch", icechunk.Branch,
		(*icechunk.Repository).Branches, (*icechunk.Repository).CreateBranch, (*icechunk.Repository).DeleteBranch})
	cmd.Flags().BoolVar(&c.reset, "reset", false, "move the branch NAME to the version that URL names")
	return cmd
}

func newRepoTagCommand(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "tag URL [NAME]",
		Short: "List, create or delete tags",
		Long: `Without NAME, list the tags and their snapshots. With it, tag the version that URL
names, and print the snapshot's id.

A tag never moves, and the name of a deleted one cannot be used again.`,
		Example: `  gozarr repo tag weather
  gozarr repo tag weather v1
  gozarr repo tag 'weather|icechunk://branch.dev' trial-3
  gozarr repo tag weather trial-3 --delete`,
	}
	newRefCommand(a, cmd, refKind{"tag", icechunk.Tag,
		(*icechunk.Repository).Tags, (*icechunk.Repository).CreateTag, (*icechunk.Repository).DeleteTag})
	return cmd
}

// refCommand is one run of the command for branches or for tags.
type refCommand struct {
	*app
	kind          refKind
	delete, reset bool
	json          *bool
}

func newRefCommand(a *app, cmd *cobra.Command, kind refKind) *refCommand {
	c := &refCommand{app: a, kind: kind, json: jsonFlag(cmd)}
	cmd.Flags().BoolVar(&c.delete, "delete", false, "delete the "+kind.name+" NAME")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case c.delete && c.reset:
			return usagef("give --delete or --reset, not both")
		case len(args) < 2 && !c.delete && !c.reset:
			return exactArgs("URL")(cmd, args)
		}
		return exactArgs("URL", "NAME")(cmd, args)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 1 {
			return withRepository(cmd, args[0], storeOptions(cmd), c.list)
		}
		return withoutFlagAdvice(withRepository(cmd, args[0], referenceOptions(cmd), func(ctx context.Context, repo *icechunk.Repository, at icechunk.Version) error {
			return c.change(ctx, repo, args[1], at)
		}))
	}
	return c
}

type refReport struct {
	Name     string              `json:"name"`
	Snapshot icechunk.SnapshotID `json:"snapshot"`
}

func (c *refCommand) list(ctx context.Context, repo *icechunk.Repository, _ icechunk.Version) error {
	refs, err := c.kind.list(repo, ctx)
	if err != nil {
		return err
	}
	reports, rows := []refReport{}, [][]string{}
	for _, ref := range refs {
		reports, rows = append(reports, refReport(ref)), append(rows, []string{ref.Name, ref.Snapshot.String()})
	}
	if *c.json {
		return c.printJSON(reports)
	}
	c.printf("%s", render.Table(rows))
	return nil
}

func (c *refCommand) change(ctx context.Context, repo *icechunk.Repository, name string, at icechunk.Version) (err error) {
	var was icechunk.SnapshotID
	if c.delete || c.reset {
		if was, err = repo.Resolve(ctx, c.kind.version(name)); err != nil {
			return err
		}
	}
	if c.delete {
		if err := c.kind.delete(repo, ctx, name); err != nil {
			return err
		}
		if c.notef("deleted the %s %q, which was at %s", c.kind.name, name, was); *c.json {
			return c.printJSON(refReport{name, was})
		}
		return nil
	}
	// The id that is printed must be the one that is named, even if a branch moves meanwhile.
	id, err := repo.Resolve(ctx, at)
	switch {
	case err != nil:
	case c.reset:
		if err = repo.ResetBranch(ctx, name, icechunk.Snapshot(id)); err == nil {
			c.notef("reset the branch %q, which was at %s", name, was)
		}
	default:
		if err = c.kind.create(repo, ctx, name, icechunk.Snapshot(id)); err == nil {
			c.reportf("created the %s %q", c.kind.name, name)
		}
	}
	if err != nil {
		return err
	}
	return c.printRef(icechunk.Ref{Name: name, Snapshot: id}, *c.json)
}

func (a *app) printRef(ref icechunk.Ref, asJSON bool) error {
	if asJSON {
		return a.printJSON(refReport(ref))
	}
	a.printf("%s\n", ref.Snapshot)
	return nil
}
