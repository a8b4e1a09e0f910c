package staging

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/address"
)

// HoldsOnDisk reports whether one absolute path is another or lies above it. It compares
// files and not names, which sees through links, second mounts and a file system that
// ignores case.
func HoldsOnDisk(outer, inner string) bool {
	target, err := os.Stat(outer)
	if err != nil {
		return false
	}
	for {
		if resolved, err := filepath.EvalSymlinks(inner); err == nil {
			inner = resolved
		}
		if info, err := os.Stat(inner); err == nil && os.SameFile(info, target) {
			return true
		}
		above := filepath.Dir(inner)
		if above == inner {
			return false
		}
		inner = above
	}
}

// checkFoldersAbove refuses a destination on disk or in a repository if the nearest node above it is an array.
func checkFoldersAbove(ctx context.Context, dst *blobstore.Store) error {
	if node.InRepository(dst) {
		for above, _ := dst.Parent(); above != nil; above, _ = above.Parent() {
			if found, err := checkAncestor(ctx, above, dst); found || err != nil {
				return err
			}
		}
		return nil
	}
	below := address.LocalPath(dst.URL())
	for dir := filepath.Dir(below); below != "" && dir != below; below, dir = dir, filepath.Dir(dir) {
		above, err := blobstore.Open(ctx, dir, blobstore.WithReadOnly())
		if err != nil {
			continue // an archive that is yet to be written
		}
		found, err := checkAncestor(ctx, above.Base(), dst)
		if !found && err == nil {
			err = node.CheckPlainFolder(ctx, above.Base(), "")
		}
		if err = errors.Join(err, above.Close()); found || err != nil {
			return err
		}
	}
	return nil
}

// CheckBucketAbove refuses a remote destination if the nearest node above it is an array.
// It takes the root of the address that the store was opened with, whose query may hold
// credentials. [Inspect] makes the same check on disk.
func CheckBucketAbove(ctx context.Context, dst *blobstore.Store, rootURL string) error {
	root, rootErr := url.Parse(rootURL)
	own, ownErr := address.Flatten(dst.URL())
	if rootErr != nil || ownErr != nil || own.Host == "" || !dst.Writable() {
		return nil
	}
	query := root.Query()
	query.Del("prefix")
	root.Path, root.RawPath, root.RawQuery = "", "", query.Encode()
	bucket, err := blobstore.Open(ctx, root.String(), blobstore.WithReadOnly())
	if err != nil {
		return ctx.Err()
	}
	defer bucket.Close()
	for _, dir := range slices.Backward(node.Ancestors(strings.Trim(own.Path, "/"))) {
		if found, err := checkAncestor(ctx, bucket.Base().Sub(dir), dst); found || err != nil {
			return err
		}
	}
	return nil
}

// checkAncestor reports whether a store above the destination has a node, and refuses an
// array. What cannot be read is no node, since permissions may end at the destination.
func checkAncestor(ctx context.Context, above, dst *blobstore.Store) (found bool, _ error) {
	n, _ := node.Load(ctx, above, "")
	if n.Array != nil {
		return true, insideArray(dst, above)
	}
	return n.Group != nil, ctx.Err()
}

func insideArray(dst, above *blobstore.Store) error {
	return fmt.Errorf("%w: the destination %s is inside the array %s, and only a group can hold other nodes", gozarr.ErrInvalid, dst.URL(), above.URL())
}
