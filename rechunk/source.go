package rechunk

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/metadata"
)

// readSource returns every node of a store, sorted by path, and each group with its files.
//
// Consolidated metadata may be stale, so it is believed only where there is nothing better:
// where listing fails or finds no node, and in a dataset, whose commits are made there.
//
// A node with bad metadata is an error, unless partial says that the copy may do without it.
func readSource(ctx context.Context, src *blobstore.Store, partial bool) ([]*plannedNode, error) {
	w := walk{src: src, partial: partial}
	root, err := node.LoadConsolidated(ctx, src, "")
	if err == nil && root.Array != nil {
		return []*plannedNode{{source: root}}, nil
	}
	if err != nil && !errors.Is(err, gozarr.ErrNotFound) {
		return nil, err
	}
	if err := w.addGroup(ctx, "", root.Group, false); err != nil {
		return nil, err
	}
	sortByPath(w.nodes)
	return w.nodes, findFiles(ctx, src, w.nodes)
}

func sortByPath(nodes []*plannedNode) {
	slices.SortFunc(nodes, func(a, b *plannedNode) int { return strings.Compare(a.Path, b.Path) })
}

type walk struct {
	src     *blobstore.Store
	partial bool
	nodes   []*plannedNode
}

// addUnreadable adds a node that failed to load, or returns that failure if it must end the walk.
func (w *walk) addUnreadable(path string, err error) error {
	n := &plannedNode{Path: path, unreadable: err}
	if !w.partial || !errors.Is(err, gozarr.ErrCorrupt) && !errors.Is(err, gozarr.ErrUnsupported) {
		return n.wrap(err)
	}
	w.nodes = append(w.nodes, n)
	return nil
}

func (w *walk) add(path string, n metadata.Node, dataset bool) {
	planned := &plannedNode{Path: path, source: n, Dataset: dataset}
	if n.Group != nil {
		planned.Consolidated = n.Group.Consolidated() != nil
		planned.source.Group = n.Group.WithConsolidated(nil)
	}
	w.nodes = append(w.nodes, planned)
}

// isDataset reports whether a group's convention commits in its consolidated metadata, and stores
// every chunk.
func isDataset(g *metadata.Group) bool {
	objects := convention.Known.Objects(metadata.Node{Group: g})
	return objects.CommitsInRoot && objects.EveryChunk
}

// addGroup adds a group and all beneath it. stored is nil for a folder without a document.
func (w *walk) addGroup(ctx context.Context, path string, stored *metadata.Group, dataset bool) error {
	if stored != nil {
		if dataset = dataset || isDataset(stored); dataset && stored.Consolidated() != nil {
			return w.addConsolidated(ctx, path, stored, true)
		}
	}
	members, self, err := w.list(ctx, path)
	unlistable := node.CannotList(w.src, err)
	switch {
	case stored == nil && path == "" && (unlistable || errors.Is(err, gozarr.ErrNotFound)):
		return w.addUndocumented(ctx, err)
	case stored != nil && stored.Consolidated() == nil && unlistable:
		if stored, err = node.FindCopies(ctx, w.src, path, stored, err); err != nil {
			return err
		}
	}
	nothingListed := err == nil && len(members) == 0 || unlistable || errors.Is(err, gozarr.ErrNotFound)
	if nothingListed && stored != nil && stored.Consolidated() != nil {
		if err := w.checkFinished(ctx, path, stored.Consolidated()); err != nil {
			return err
		}
		return w.addConsolidated(ctx, path, stored, dataset)
	} else if err != nil {
		return err
	}
	if stored != nil {
		self = stored
	}
	first := len(w.nodes)
	w.add(path, metadata.Node{Group: self}, dataset)
	for _, member := range members {
		child := node.Key(path, member.Path)
		if member.Err != nil {
			if err := w.addUnreadable(child, member.Err); err != nil {
				return err
			}
			continue
		}
		if member.Node.Array != nil {
			published, err := tree.Published(ctx, w.src, self, child, member.Node)
			if err != nil {
				return fmt.Errorf("copy %q: %w", child, err)
			}
			w.add(child, published, dataset)
			continue
		}
		stored, err := node.LoadConsolidated(ctx, w.src, child)
		if err != nil && !errors.Is(err, gozarr.ErrNotFound) {
			return err
		}
		if err := w.addGroup(ctx, child, stored.Group, dataset); err != nil {
			return err
		}
	}
	return w.checkNoneLost(ctx, path, self.Consolidated(), w.nodes[first:])
}

// addUndocumented adds a root that only consolidated metadata describes, or returns the cause.
func (w *walk) addUndocumented(ctx context.Context, cause error) error {
	n, err := node.FindUndocumented(ctx, w.src, "", cause)
	if err != nil {
		return err
	}
	if n.Array != nil {
		w.add("", n, false)
		return nil
	}
	if err := w.checkFinished(ctx, "", n.Group.Consolidated()); err != nil {
		return err
	}
	return w.addConsolidated(ctx, "", n.Group, isDataset(n.Group))
}

// checkNoneLost refuses to leave out an array that readers of the consolidated metadata see, and
// warns of one that they see otherwise.
func (w *walk) checkNoneLost(ctx context.Context, path string, copies *metadata.Consolidated, nodes []*plannedNode) error {
	if copies == nil {
		return nil
	}
	found := make([]tree.Member, len(nodes))
	for i, n := range nodes {
		found[i] = tree.Member{Path: n.Path, Node: n.source}
		// The copy in a group further down may have been warned of already.
		if copied, _ := copies.Node(node.Relative(path, n.Path)); len(n.Warnings) == 0 && n.Path != path {
			n.Warnings = tree.WarnOfCopy(copied, found[i])
		}
	}
	lost, err := tree.Reconcile(path, found, copies).Lost(ctx, w.src)
	if len(lost) > 0 {
		return fmt.Errorf("copy %q: %w", lost[0].Path, lost[0].Err)
	}
	return err
}

// checkFinished refuses consolidated metadata that describes what a folder held before a
// copy or a deletion began there.
func (w *walk) checkFinished(ctx context.Context, path string, copies *metadata.Consolidated) error {
	paths := copies.Paths()
	var unlistable atomic.Bool // Such a store gives no sign of either.
	return node.Each(ctx, w.src, len(paths), func(ctx context.Context, i int) error {
		if unlistable.Load() {
			return nil
		}
		child := node.Key(path, paths[i])
		folder, err := node.ListFolder(ctx, w.src, child)
		if node.CannotList(w.src, err) {
			unlistable.Store(true)
		}
		if folder.Unfinished != "" {
			return fmt.Errorf("copy %q: %w: it is %s", child, gozarr.ErrNotFound, folder.Unfinished)
		}
		return nil
	})
}

func (w *walk) list(ctx context.Context, path string) (members []group.Member, self *metadata.Group, err error) {
	g, err := group.Open(ctx, w.src, path, group.WithoutConsolidated())
	if err != nil {
		return nil, nil, err
	}
	for member, err := range g.Members(ctx) {
		if err != nil {
			return nil, nil, err
		}
		members = append(members, member)
	}
	return members, g.Metadata(), nil
}

func (w *walk) addConsolidated(ctx context.Context, root string, g *metadata.Group, dataset bool) error {
	w.add(root, metadata.Node{Group: g}, dataset)
	var datasets []string
	for _, path := range g.Consolidated().Paths() {
		n, err := g.Consolidated().Node(path)
		if n.Array != nil {
			n.Array, err = tree.SettleShuffle(ctx, w.src, node.Key(root, path), n.Array)
		}
		if err != nil {
			if err := w.addUnreadable(node.Key(root, path), err); err != nil {
				return err
			}
			continue
		}
		isRoot := n.Group != nil && isDataset(n.Group)
		if isRoot {
			datasets = append(datasets, path+"/")
		}
		inDataset := slices.ContainsFunc(datasets, func(prefix string) bool { return strings.HasPrefix(path+"/", prefix) })
		w.add(node.Key(root, path), n, dataset || inDataset)
		// A dataset needs consolidated metadata of its own, which its parent's does not repeat.
		if isRoot {
			w.nodes[len(w.nodes)-1].Consolidated = true
		}
	}
	return nil
}
