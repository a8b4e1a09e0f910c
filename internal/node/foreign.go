package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/address"
)

// CheckPlainFolder refuses a folder at a clean path that holds the files of a repository or a
// reference set, since a node's document would hide them. [blobstore.Store.Detect] covers only the
// folders of a store's own address. What cannot be read passes.
func CheckPlainFolder(ctx context.Context, st *blobstore.Store, dir string) error {
	if !st.Remote() {
		return refuseForeignFiles(ctx, st, dir)
	}
	const onePage = 1000
	seen := 0
	for entry, err := range st.ListDir(ctx, dir) {
		if seen++; err != nil || seen == onePage {
			break
		}
		if suggestsForeignFiles(Relative(dir, entry.Key)) {
			return refuseForeignFiles(ctx, st, dir)
		}
	}
	return nil
}

// suggestsForeignFiles reports a name that is in the folder of every repository, or of every set.
func suggestsForeignFiles(name string) bool { return name == "snapshots" || name == Zmetadata }

func refuseForeignFiles(ctx context.Context, st *blobstore.Store, dir string) error {
	holds := func(key string) bool {
		_, err := st.Stat(ctx, Key(dir, key))
		return err == nil
	}
	hasSnapshots := func() bool {
		for _, err := range st.ListDir(ctx, Key(dir, "snapshots")) {
			return err == nil
		}
		return false
	}
	if slices.ContainsFunc([]string{address.RepoFile, address.MainBranchFile}, holds) && hasSnapshots() {
		return address.NeedsCommit(st.Sub(dir).URL(), "")
	}
	if zmetadata, _ := Read(ctx, st, Key(dir, Zmetadata)); address.IsParquetSet(zmetadata) {
		return fmt.Errorf("%w: %s is a kerchunk reference set; copy it to change it", gozarr.ErrReadOnly, st.Sub(dir).URL())
	}
	return nil
}
