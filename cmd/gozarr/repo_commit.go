package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk"
	"github.com/gozarr/gozarr/internal/node"
)

const messageFlag = "message"

// commitHelp ends the help of each command that has --message.
const commitHelp = `

Given a branch of an Icechunk repository, as in 'repo|icechunk://branch.main/a', it
makes one commit and prints the snapshot's id. If it fails, it makes none.`

// commitsToBranches gives a writing command its --message.
func commitsToBranches(cmd *cobra.Command) {
	cmd.Long += commitHelp
	cmd.Flags().StringP(messageFlag, "m", "", "the `text` of the commit, on a branch of a repository (default: the command and the path)")
	completeWith(cmd, messageFlag)
}

// A change is a command's one commit to a branch. A nil change stands for any other destination,
// which is written directly.
type change struct {
	session *icechunk.Session
	files   *blobstore.Store
	store   *blobstore.Store // the node that the address names, in the session
	branch  string
	message string
	// snapshot is the id of the commit once it is made, and stays empty if nothing has changed.
	snapshot string
	ended    bool
}

// beginChange starts a session if an address names a version of a repository. Call it before opening
// a source: if that is the same branch, a commit between the two would otherwise be overwritten unseen.
func beginChange(cmd *cobra.Command, address string) (*change, error) {
	r, err := parseRepoAddress(address)
	message, _ := cmd.Flags().GetString(messageFlag)
	branch, isBranch := r.version.Branch()
	switch given := cmd.Flags().Changed(messageFlag); {
	case err != nil:
		return nil, err
	case !r.adapted && given:
		return nil, usagef("--message is for a commit, which needs the address of a branch, as in 'REPO|icechunk://branch.main/PATH'")
	case !r.adapted:
		return nil, nil
	case given && (strings.TrimSpace(message) == "" || !utf8.ValidString(message)):
		return nil, usagef("--message needs text in UTF-8")
	case !isBranch:
		return nil, fmt.Errorf("%.200q is %w, like every tag and snapshot; only a branch takes commits, and 'gozarr repo branch' starts one", r.version, gozarr.ErrReadOnly)
	case r.format == 2:
		return nil, node.ErrV2InRepository
	case !given:
		message = strings.ToValidUTF8(cmd.CommandPath()+": /"+r.node, "?")
	}
	repo, files, err := r.open(cmd, referenceOptions(cmd))
	if errors.Is(err, gozarr.ErrNotFound) {
		return nil, advise(err, "'gozarr repo init' makes one")
	} else if err != nil {
		return nil, withoutFlagAdvice(err)
	}
	session, err := repo.Session(cmd.Context(), branch)
	if err != nil {
		return nil, errors.Join(withoutFlagAdvice(err), files.Close())
	}
	return &change{session: session, files: files, store: session.Store().Sub(r.node), branch: branch, message: message}, nil
}

// close drops whatever was not committed. It can be deferred.
func (c *change) close() {
	if c != nil {
		_ = c.session.Discard() // It fails only after a commit that has reported the same.
		_ = c.files.Close()
	}
}

// finish commits if the work has succeeded. Otherwise its advice replaces any about resuming.
func (c *change) finish(ctx context.Context, outcome error) error {
	if outcome == nil {
		outcome = ctx.Err()
	}
	if outcome != nil {
		return advise(withoutFlagAdvice(outcome), "nothing was committed")
	}
	id, err := c.session.Commit(ctx, c.message)
	if errors.Is(err, gozarr.ErrOutcomeUnknown) {
		// Ctrl-C may have cut off the reply. Asking again never makes a second commit.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
		defer cancel()
		id, err = c.session.Commit(ctx, c.message)
	}
	switch c.ended = true; {
	case err == nil:
		c.snapshot = id.String()
	case errors.Is(err, icechunk.ErrNoChanges):
	case errors.Is(err, gozarr.ErrOutcomeUnknown):
		return advise(err, "'gozarr repo log' shows whether the commit was made")
	case errors.Is(err, gozarr.ErrConflict):
		return advise(err, "nothing was committed; run the command again to apply it to the branch as it is now")
	default:
		return advise(withoutFlagAdvice(err), "nothing was committed")
	}
	return nil
}

// committed is the part of a command's JSON that gives its commit.
type committed struct {
	Snapshot string `json:"snapshot,omitempty"`
}

func (c *change) committed() committed {
	if c == nil {
		return committed{}
	}
	return committed{c.snapshot}
}

// reportCommit tells what became of a change. The id goes to stdout, unless that has other data.
func (a *app) reportCommit(c *change, stdoutTaken bool) {
	switch {
	case c == nil || !c.ended:
	case c.snapshot == "":
		a.notef("nothing has changed, so no commit was made")
	case stdoutTaken:
		a.notef("committed snapshot %s to the branch %q", c.snapshot, c.branch)
	default:
		a.reportf("committed to the branch %q", c.branch)
		a.printf("%s\n", c.snapshot)
	}
}

// write is withStore for a command that changes what an address names. With a change, f writes to
// its session, which is then committed.
func (c *change) write(ctx context.Context, address string, options []blobstore.Option, f storeFunc) error {
	if c == nil {
		return withStore(ctx, address, options, f)
	}
	return c.finish(ctx, f(ctx, c.store))
}

// rewrite runs a command that lists a hierarchy and writes down what it finds, and returns its
// commit, if any. Where listing is allowed a 403 hides a node that exists, so it never reads as missing.
func rewrite(cmd *cobra.Command, address string, f storeFunc) (*change, error) {
	c, err := beginChange(cmd, address)
	if err != nil {
		return nil, err
	}
	defer c.close()
	return c, withoutFlagAdvice(c.write(cmd.Context(), address, referenceOptions(cmd), f))
}
