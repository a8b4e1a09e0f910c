package node

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
)

// Delete removes a node, all that lies beneath it, and its entries in the
// consolidated metadata of the groups above it. An absent node is no error, but a
// folder that holds anything else is refused with [gozarr.ErrExists].
//
// Every document goes before any chunk, so a deletion that is cut short leaves no
// array that opens with chunks gone. Running it again finishes it.
func Delete(ctx context.Context, st *blobstore.Store, path string) error {
	return DeleteMany(ctx, st, []string{path})
}

// DeleteMany is [Delete] for several nodes. It changes nothing if one of them is refused, and
// drops them all from the consolidated metadata before it removes any.
func DeleteMany(ctx context.Context, st *blobstore.Store, paths []string) error {
	paths, err := outermost(paths)
	if err != nil {
		return err
	}
	if err := CheckWritable(st); err != nil {
		return err
	}
	listed := listings{}
	for _, path := range paths {
		// Deleting a link harms nothing that it leads to.
		if err := listed.checkSpelling(ctx, st, path, true); err != nil {
			return err
		}
	}
	present := make([]bool, len(paths))
	err = Each(ctx, st, len(paths), func(ctx context.Context, i int) (err error) {
		present[i], err = checkRemovable(ctx, st, paths[i])
		return err
	})
	if err != nil {
		return err
	}
	if err := forget(ctx, st, paths); err != nil {
		return err
	}
	return Each(ctx, st, len(paths), func(ctx context.Context, i int) error {
		if !present[i] {
			return nil
		}
		return remove(ctx, st, paths[i])
	})
}

// outermost cleans paths, and leaves out those that repeat another or lie beneath one.
func outermost(paths []string) ([]string, error) {
	named := make(map[string]bool, len(paths))
	for _, path := range paths {
		path, err := Clean(path)
		if err != nil {
			return nil, err
		}
		named[path] = true
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(named)), func(path string) bool {
		return slices.ContainsFunc(Ancestors(path), func(parent string) bool { return named[parent] })
	}), nil
}

// remove deletes a folder that no consolidated metadata above it describes any more.
func remove(ctx context.Context, st *blobstore.Store, path string) error {
	if removed, err := removeLink(ctx, st, path); removed || err != nil {
		return err
	}
	if err := st.Put(ctx, Key(path, deleteMarker), nil); err != nil {
		return err
	}
	if err := deleteDocuments(ctx, st, path); err != nil {
		return err
	}
	if err := deleteContents(ctx, st, path); err != nil {
		return err
	}
	return st.DeleteAll(ctx, path)
}

// CheckDelete returns the error that [Delete] would refuse a clean path with. It never writes.
func CheckDelete(ctx context.Context, st *blobstore.Store, path string) error {
	_, err := checkRemovable(ctx, st, path)
	return err
}

// checkRemovable reports whether a folder holds anything to remove.
func checkRemovable(ctx context.Context, st *blobstore.Store, path string) (present bool, err error) {
	proof, err := firstPresent(ctx, st, path, ZarrJSON, Zarray, Zgroup, deleteMarker)
	if err != nil || proof != "" {
		return proof != "", err
	}
	return checkLeftovers(ctx, st, path)
}

// checkLeftovers looks at a folder that is no node. It reports whether that holds
// what an interrupted creation or copy leaves, and refuses anything else.
func checkLeftovers(ctx context.Context, st *blobstore.Store, path string) (found bool, err error) {
	var foreign string
	for entry, err := range st.ListDir(ctx, path) {
		if err != nil {
			return false, err
		}
		switch name := Relative(path, entry.Key); {
		case name == CopyFolder && entry.Dir:
			return true, checkUnfinishedCopy(ctx, st, path)
		case IsDocument(name):
			found = true
		default:
			foreign = entry.Key
		}
	}
	if foreign != "" {
		return false, holdsForeign(path, foreign)
	}
	return found, nil
}

func holdsForeign(dir, key string) error {
	return fmt.Errorf("%w: %s is not a Zarr array or group but holds %q; refusing to delete it", gozarr.ErrExists, Describe(dir), key)
}

// chunkName matches the last part of a chunk's key in any encoding.
var chunkName = regexp.MustCompile(`^(c|[0-9]+)(\.[0-9]+)*$`)

// checkUnfinishedCopy refuses anything but scratch, documents, chunks and the files that the copy
// has announced. A copy writes its metadata last, so chunks can be told only by their names.
func checkUnfinishedCopy(ctx context.Context, st *blobstore.Store, dir string) error {
	announced, err := announcedFiles(ctx, st, dir)
	if err != nil {
		return err
	}
	for entry, err := range st.List(ctx, dir) {
		if err != nil {
			return err
		}
		relative := Relative(dir, entry.Key)
		name, scratch := path.Base(entry.Key), strings.Contains("/"+relative, "/"+CopyFolder+"/")
		if scratch || IsDocument(name) || name == deleteMarker || chunkName.MatchString(name) || announced[relative] {
			continue
		}
		// A copy that is still running may have announced more by now.
		if announced, err = announcedFiles(ctx, st, dir); err != nil {
			return err
		} else if !announced[relative] {
			return holdsForeign(dir, entry.Key)
		}
	}
	return nil
}

// announcedFiles returns the keys that an unfinished copy has listed under [CopyFiles].
func announcedFiles(ctx context.Context, st *blobstore.Store, dir string) (map[string]bool, error) {
	announced := map[string]bool{}
	for entry, err := range st.List(ctx, Key(dir, CopyFolder)) {
		var list []byte
		if err == nil && path.Base(path.Dir(entry.Key)) == CopyFiles {
			list, err = Read(ctx, st, entry.Key)
		}
		if err != nil {
			return nil, err
		}
		for key := range strings.SplitSeq(string(list), "\x00") {
			announced[key] = true
		}
	}
	return announced, nil
}

// removeLink removes a symbolic link to a folder, so that nothing is deleted through
// it. On disk such a link is a key that can be deleted, and a real folder is not.
func removeLink(ctx context.Context, st *blobstore.Store, dir string) (removed bool, err error) {
	if dir == "" || st.Remote() {
		return false, nil
	}
	if err := st.Delete(ctx, dir); err != nil && !errors.Is(err, blobstore.ErrObstructed) {
		return false, err
	}
	for _, err := range st.ListDir(ctx, dir) {
		return false, err
	}
	return true, nil
}

// deleteDocuments removes every document through which an array could open.
func deleteDocuments(ctx context.Context, st *blobstore.Store, dir string) error {
	// v2 goes first, since a zarr.json may hide stale documents of that format.
	names := []string{UndottedZmetadata, Zmetadata, Zarray, Zgroup, ZarrJSON}
	keys := make([][]string, len(names))
	if n, _ := Load(ctx, st, dir); n.Array != nil {
		for i, name := range names {
			if IsDocument(name) {
				keys[i] = []string{Key(dir, name)}
			}
		}
	} else {
		for entry, err := range st.List(ctx, dir) {
			if err != nil {
				return err
			}
			if i := slices.Index(names, path.Base(entry.Key)); i >= 0 {
				keys[i] = append(keys[i], entry.Key)
			}
		}
	}
	checked := map[string]bool{}
	for _, key := range slices.Concat(keys...) {
		for _, folder := range Ancestors(key) {
			if len(folder) > len(dir) && !checked[folder] {
				checked[folder] = true
				if _, err := removeLink(ctx, st, folder); err != nil {
					return err
				}
			}
		}
	}
	for _, keys := range keys {
		if err := Each(ctx, st, len(keys), func(ctx context.Context, i int) error { return st.Delete(ctx, keys[i]) }); err != nil {
			return err
		}
	}
	return nil
}

// deleteContents removes everything but the marker.
func deleteContents(ctx context.Context, st *blobstore.Store, dir string) error {
	batch, commit := st.Batch()
	deletions, deleteCtx := errgroup.WithContext(ctx)
	deletions.SetLimit(Concurrency(st))
	for entry, err := range st.ListDir(deleteCtx, dir) {
		if err != nil {
			return cmp.Or(deletions.Wait(), err)
		}
		if entry.Dir {
			deletions.Go(func() error { return batch.DeleteAll(deleteCtx, entry.Key) })
		} else if entry.Key != Key(dir, deleteMarker) {
			deletions.Go(func() error { return batch.Delete(deleteCtx, entry.Key) })
		}
	}
	if err := deletions.Wait(); err != nil {
		return err
	}
	return commit(ctx)
}
