package node

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/metadata"
)

const (
	// CopyFolder holds the state of a copy that has not finished. Zarr reserves names that
	// start with two underscores, so no node has this one.
	CopyFolder = "__gozarr_copy"
	// deleteMarker outlives a node's documents and chunks, so that a deletion that
	// was cut short can tell what is left from somebody's ordinary folder.
	deleteMarker = "__gozarr_deleting"
)

// CopyFiles names the folder, in the scratch of a copy, whose objects list the files that the copy
// writes. Each has keys relative to the copy, with a zero byte after every one.
const CopyFiles = "files"

// IsScratch reports whether name is that of the state of an unfinished copy or deletion.
func IsScratch(name string) bool { return name == CopyFolder || name == deleteMarker }

// A Folder is what lies directly in a path.
type Folder struct {
	// Children are the names of its folders, sorted.
	Children []string
	// Unfinished describes a copy or a deletion that has not finished here, or is "".
	Unfinished string
	// Occupied is set if it holds anything at all.
	Occupied bool
}

// ListFolder lists a clean path that is not an array's.
func ListFolder(ctx context.Context, st *blobstore.Store, dir string) (f Folder, err error) {
	for entry, err := range st.ListDir(ctx, dir) {
		if err != nil {
			return Folder{}, err
		}
		f.Occupied = true
		switch name := Relative(dir, entry.Key); {
		case name == CopyFolder:
			f.Unfinished = "an unfinished copy or import; run the same copy again to finish it, or overwrite it"
		case name == deleteMarker:
			f.Unfinished = unfinishedDeletion
		case entry.Dir && name != "" && name != "." && name != "..":
			f.Children = append(f.Children, name)
		}
	}
	slices.Sort(f.Children)
	return f, nil
}

const unfinishedDeletion = "the remains of an unfinished deletion; delete or overwrite it again"

// Concurrency is how many nodes to work on at once.
func Concurrency(st *blobstore.Store) int {
	if st.Remote() {
		return st.MaxRequests()
	}
	return 1
}

// NotArray returns the error for a group found where an array was wanted. It names
// some of the group's arrays, or failing that of its groups.
func NotArray(ctx context.Context, st *blobstore.Store, path string, g *metadata.Group) error {
	const most = 12
	path, err := Clean(path)
	if err != nil {
		return err
	}
	names, get := candidates(ctx, st, path, g)
	nodes := make([]metadata.Node, min(len(names), 4*most))
	_ = Each(ctx, st, len(nodes), func(_ context.Context, i int) error {
		nodes[i], _ = get(names[i]) // The names are a courtesy; one that cannot be read is left out.
		return nil
	})
	var arrays, groups []string
	for i, n := range nodes {
		if n.Array != nil {
			arrays = append(arrays, names[i])
		} else if n.Group != nil {
			groups = append(groups, names[i])
		}
	}
	kind, found := "arrays", arrays
	if len(arrays) == 0 {
		kind, found = "groups", groups
	}
	hint := ""
	if len(found) > 0 {
		hint = fmt.Sprintf("; its %s: %s", kind, strings.Join(found[:min(len(found), most)], ", "))
		if len(found) > most || len(names) > len(nodes) {
			hint += ", ..."
		}
	}
	err = fmt.Errorf("%w: %s is a group, not an array%s", gozarr.ErrNotFound, Describe(path), hint)
	if hint == "" {
		return ExplainReferences(ctx, st, path, err)
	}
	return err
}

func candidates(ctx context.Context, st *blobstore.Store, dir string, g *metadata.Group) ([]string, func(string) (metadata.Node, error)) {
	if g != nil && g.Consolidated() != nil {
		return g.Consolidated().Paths(), g.Consolidated().Node
	}
	folder, err := ListFolder(ctx, st, dir)
	if err != nil {
		n, _ := LoadConsolidated(ctx, st, dir)
		if n.Group != nil && n.Group.Consolidated() == nil && CannotList(st, err) {
			n.Group, _ = FindCopies(ctx, st, dir, n.Group, err)
		}
		if n.Group != nil && n.Group.Consolidated() != nil {
			return candidates(ctx, st, dir, n.Group)
		}
	}
	return folder.Children, func(name string) (metadata.Node, error) { return Load(ctx, st, path.Join(dir, name)) }
}

// Each calls f for 0 to n-1, concurrently on a remote store, until one call fails.
func Each(ctx context.Context, st *blobstore.Store, n int, f func(ctx context.Context, i int) error) error {
	calls, callCtx := errgroup.WithContext(ctx)
	calls.SetLimit(Concurrency(st))
	for i := 0; i < n && callCtx.Err() == nil; i++ {
		calls.Go(func() error { return f(callCtx, i) })
	}
	if err := calls.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
