package tree

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/metadata"
)

// errLost is the damage of an array that [Reconciliation.Lost] returns.
var errLost = fmt.Errorf("%w: the array has objects and consolidated metadata, but no document of its own; restore that, or consolidate again to leave it out", gozarr.ErrCorrupt)

// A Reconciliation lines up the nodes that were found beneath a group with their copies in
// the group's consolidated metadata.
type Reconciliation struct {
	dir    string
	found  []Member
	copies *metadata.Consolidated
	// onlyCopied has the paths, relative to dir, of the copies whose nodes were not found.
	onlyCopied []string
}

// Reconcile takes the nodes that were found beneath the group at dir, and its consolidated metadata.
func Reconcile(dir string, found []Member, copies *metadata.Consolidated) Reconciliation {
	isFound := make(map[string]bool, len(found))
	for _, m := range found {
		isFound[node.Relative(dir, m.Path)] = true
	}
	onlyCopied := slices.DeleteFunc(copies.Paths(), func(relative string) bool { return isFound[relative] })
	return Reconciliation{dir, found, copies, onlyCopied}
}

// Stale returns the paths, relative to the group, of the nodes that were added, removed, changed
// or damaged since they were copied. It fails if the store would not give a node's documents.
func (r Reconciliation) Stale() ([]string, error) {
	var stale []string
	for _, own := range r.found {
		if own.Err != nil && !unparsable(own.Err) {
			return nil, own.Err
		}
		relative := node.Relative(r.dir, own.Path)
		copied, err := r.copies.Node(relative)
		switch {
		case own.Implicit && errors.Is(err, gozarr.ErrNotFound): // Writers differ on listing these.
		case errors.Is(own.Err, gozarr.ErrUnsupported) && errors.Is(err, gozarr.ErrUnsupported):
		case own.Err != nil || err != nil || !SameNode(own.Node, copied):
			stale = append(stale, relative)
		}
	}
	return append(stale, r.onlyCopied...), nil
}

func unparsable(err error) bool {
	return errors.Is(err, gozarr.ErrCorrupt) || errors.Is(err, gozarr.ErrUnsupported) || errors.Is(err, gozarr.ErrTooLarge)
}

// Lost returns the arrays that have a copy and stored data but were not found, each with an
// error that says so. Readers of the copy see values there, so they cannot be passed over like
// arrays that were deleted.
func (r Reconciliation) Lost(ctx context.Context, st *blobstore.Store) ([]Member, error) {
	var lost []Member
	for _, relative := range r.onlyCopied {
		if n, _ := r.copies.Node(relative); n.Array == nil {
			continue
		}
		folder := node.Key(r.dir, relative)
		for entry, err := range st.List(ctx, folder) {
			if err != nil {
				return nil, err
			}
			if !node.IsDocument(path.Base(entry.Key)) {
				lost = append(lost, Member{Path: folder, Err: errLost})
				break
			}
		}
	}
	return lost, nil
}

// WarnOfCopy warns if a node's own documents, from which it is being copied or converted, give it
// other attributes or dimensions than its consolidated copy does. That is the zero Node if absent.
func WarnOfCopy(copied metadata.Node, own Member) []gozarr.Warning {
	same := SameAttributes(copied.Attributes(), own.Node.Attributes())
	if x, y := copied.Array, own.Node.Array; x != nil && y != nil {
		same = same && slices.Equal(x.Shape(), y.Shape()) && slices.Equal(x.DimensionNames(), y.DimensionNames())
	}
	if same || copied == (metadata.Node{}) {
		return nil
	}
	const message = "the source's consolidated metadata, which xarray reads, gives it other attributes or dimensions than its own documents; the result follows those documents"
	return []gozarr.Warning{{Kind: gozarr.WarnMeaningChanged, Path: own.Path, Message: message}}
}
