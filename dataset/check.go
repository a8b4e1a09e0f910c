package dataset

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// ProblemKind classifies a [Problem].
type ProblemKind string

// The kinds of problem. More may be added.
const (
	// OutOfStep is an array that is missing, or does not have the rows that the manifest commits.
	OutOfStep ProblemKind = "out-of-step"
	// UnfinishedCommit is a node whose own metadata lags behind the root's copy. [Consolidate]
	// or the next writer brings it up to date.
	UnfinishedCommit ProblemKind = "unfinished-commit"
	// InterruptedUpdate is an [UnfinishedUpdate], which the next writer completes.
	InterruptedUpdate ProblemKind = "interrupted-update"
)

// Problem is something that [Check] found.
type Problem struct {
	Kind    ProblemKind
	Path    string // of the node, relative to the dataset's root
	Message string
}

// String returns the path and the message.
func (p Problem) String() string { return p.Path + ": " + p.Message }

// Check compares a dataset's manifest with its arrays' metadata, and with where the samples
// of ragged columns lie. It does not read the samples, and never writes. The work of a
// writer that is running shows as problems too.
func Check(ctx context.Context, st *blobstore.Store, path string) ([]Problem, error) {
	h, err := newHome(st, path, nil)
	if err != nil {
		return nil, h.wrap("check", err)
	}
	problems, err := h.check(ctx)
	return problems, h.wrap("check", err)
}

func (h *home) check(ctx context.Context) ([]Problem, error) {
	root, err := h.loadRoot(ctx)
	if err != nil {
		return nil, err
	}
	m, err := manifestOf(root)
	if err != nil {
		return nil, err
	}
	var problems []Problem
	note := func(path string, err error) error {
		kind := OutOfStep
		if errors.Is(err, errLagging) {
			kind = UnfinishedCommit
		} else if !errors.Is(err, gozarr.ErrCorrupt) {
			return err
		}
		message := strings.TrimPrefix(strings.TrimPrefix(err.Error(), path+": "), gozarr.ErrCorrupt.Error()+": ")
		problems = append(problems, Problem{kind, path, message})
		return nil
	}
	if u, ok := m.unfinished(); ok {
		problems = append(problems, Problem{InterruptedUpdate, u.Split, u.String()})
	}
	for _, path := range m.groups() {
		if _, err := h.loadOwn(ctx, path); note(path, err) != nil {
			return nil, err
		}
	}
	for _, p := range m.parts() {
		if err := note(p.path, h.checkPart(ctx, root, p)); err != nil {
			return nil, err
		}
	}
	s, err := h.newSnapshot(ctx, root)
	if errors.Is(err, gozarr.ErrCorrupt) && len(problems) > 0 {
		return problems, nil
	} else if err != nil {
		return nil, err
	}
	for _, split := range m.Splits {
		for _, c := range m.Schema {
			if err := note(split.Name+"/"+c.Name, s.checkExtents(ctx, split, c.stored())); err != nil {
				return nil, err
			}
		}
	}
	return problems, nil
}

var errLagging = errors.New("a commit is unfinished")

func (h *home) loadOwn(ctx context.Context, path string) (metadata.Node, error) {
	n, err := node.Load(ctx, h.store, h.key(path))
	if errors.Is(err, gozarr.ErrNotFound) {
		err = fmt.Errorf("%w: the node has no metadata of its own", errLagging)
	}
	return n, err
}

func (h *home) checkPart(ctx context.Context, root *metadata.Group, p part) error {
	committed, err := h.authority(ctx, root, p.path)
	if err != nil {
		return err
	}
	if err := p.check(committed.Array); err != nil {
		return err
	}
	own, err := h.loadOwn(ctx, p.path)
	if err != nil {
		return err
	}
	if err := p.checkUntouched(own.Array, committed.Array); err != nil {
		return err
	}
	if length := own.Array.Shape()[0]; length < p.shape[0] {
		return fmt.Errorf("%w: the array's own metadata has the length %d, and the root commits %d", errLagging, length, p.shape[0])
	}
	return p.check(own.Array)
}

func (s *snapshot) checkExtents(ctx context.Context, split splitManifest, c Column) error {
	for from := 0; c.IsRagged() && from < split.Rows; from += locateRows {
		if _, err := s.locate(ctx, split.Name, c, sequence(from, min(from+locateRows, split.Rows))); err != nil {
			return err
		}
	}
	return nil
}

// Consolidate refreshes a dataset's consolidated metadata, as after a change to a column's
// attributes. The root is the authority on lengths, so it first brings up to date the arrays
// that an interrupted commit left behind. It may run beside a writer.
func Consolidate(ctx context.Context, st *blobstore.Store, path string) error {
	h, err := newHome(st, path, nil)
	if err == nil {
		err = h.consolidate(ctx)
	}
	return h.wrap("consolidate", err)
}

func (h *home) consolidate(ctx context.Context) error {
	root, err := h.loadRoot(ctx)
	if err != nil {
		return err
	}
	s, err := h.newSnapshot(ctx, root)
	if err != nil {
		return err
	}
	if root.Format() == 3 { // in v2 there are no commits to finish
		if err := s.publishAll(ctx); err != nil {
			return err
		}
	}
	g, err := group.Open(ctx, h.store, h.path, group.WithoutConsolidated())
	if err != nil {
		return err
	}
	nodes := map[string]metadata.Node{}
	for member, err := range g.Walk(ctx) {
		if err = errors.Join(err, member.Err); err != nil {
			return err
		}
		nodes[member.Path] = member.Node
	}
	_, err = node.UpdateGroup(ctx, h.store, h.path, root.Format(), func(fresh *metadata.Group) (*metadata.Group, error) {
		m, err := manifestOf(fresh)
		if err != nil {
			return nil, err
		}
		if m.ID != s.manifest.ID {
			return nil, errReplaced
		}
		return m.root(fresh, nodes)
	})
	return err
}
