package inspect

import (
	"context"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// A convention gives meaning to the nodes beneath a group, and so has rules of its own.
type convention interface {
	// isRoot reports whether the convention starts at a group.
	isRoot(*metadata.Group) bool
	// commitsInRoot reports whether the root's consolidated metadata is the authority on the
	// arrays, whose own documents may lag behind it.
	commitsInRoot() bool
	// storesEveryChunk reports whether a missing chunk is damage.
	storesEveryChunk() bool
	// check returns what breaks the convention's rules beneath the root at a path.
	check(ctx context.Context, st *blobstore.Store, path string) ([]Finding, error)
}

var conventions = []convention{datasets{}}

// conventionAt returns the convention that starts at a group, or nil. The group may be nil.
func conventionAt(g *metadata.Group) convention {
	for _, c := range conventions {
		if g != nil && c.isRoot(g) {
			return c
		}
	}
	return nil
}

// datasets is the convention of package dataset.
type datasets struct{}

func (datasets) isRoot(g *metadata.Group) bool { return dataset.Is(g) }
func (datasets) commitsInRoot() bool           { return true }
func (datasets) storesEveryChunk() bool        { return true }

func (datasets) check(ctx context.Context, st *blobstore.Store, path string) ([]Finding, error) {
	problems, err := dataset.Check(ctx, st, path)
	findings := make([]Finding, len(problems))
	for i, p := range problems {
		findings[i] = Finding{Kind: FindingKind(p.Kind), Key: node.Key(path, p.Path), Detail: p.Message, Fatal: true}
	}
	return findings, err
}
