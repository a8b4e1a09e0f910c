package blobstore

import (
	"cmp"
	"context"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
)

// A folderKeeper is a driver for a service whose folders may outlive their objects, as Azure's
// do with a hierarchical namespace. Its deep listings give such folders as Dir entries, and its
// Delete removes one that is empty, if it can. The store shows only folders that hold an object.
type folderKeeper interface {
	// ListFew is List with a short first page, and with a prefix that need not end with a slash.
	ListFew(ctx context.Context, opts ListOptions) (page []Entry, next string, err error)
}

// What a store has learned about a folderKeeper's folders.
const (
	foldersUnknown int32 = iota
	foldersImplied       // by the names of objects, so none is empty
	foldersKept
)

// cutFolders takes the folders, as keys without the last slash, out of a folderKeeper's page.
func (d *driven) cutFolders(page []Entry, shallow bool) (objects []Entry, folders []string) {
	if _, ok := d.driver.(folderKeeper); !ok {
		return page, nil
	}
	for _, e := range page {
		if key := strings.TrimSuffix(e.Key, "/"); e.Dir && validKey(key) {
			folders = append(folders, key)
		}
	}
	if len(folders) > 0 && !shallow {
		d.folders.Store(foldersKept)
	}
	return slices.DeleteFunc(page, func(e Entry) bool { return e.Dir }), folders
}

// isKeptFolder reports whether the service keeps dir as a folder, and learns whether it keeps any.
func (d *driven) isKeptFolder(ctx context.Context, dir string) (kept bool, err error) {
	err = d.peek(ctx, dir, func(page []Entry) bool {
		// A name is listed before all that start with it.
		kept = slices.Contains(page, Entry{Key: dir + "/", Dir: true})
		if kept {
			d.folders.Store(foldersKept)
		} else if slices.ContainsFunc(page, func(e Entry) bool { return strings.HasPrefix(e.Key, dir+"/") }) {
			d.folders.CompareAndSwap(foldersUnknown, foldersImplied)
		}
		return len(page) > 0
	})
	return kept, err
}

// peek lists the keys and folders that start with prefix, until enough says so.
func (d *driven) peek(ctx context.Context, prefix string, enough func([]Entry) bool) error {
	err := d.walkPages(ctx, d.driver.(folderKeeper).ListFew, ListOptions{Prefix: prefix}, func(page []Entry) error {
		if enough(page) {
			return fs.SkipAll
		}
		return nil
	})
	if err == fs.SkipAll {
		return nil
	}
	return err
}

// visitOccupied visits those of the folders that hold an object. It looks into a batch of them
// at a time, since the caller may stop early.
func (d *driven) visitOccupied(ctx context.Context, folders []string, visit func(Entry) error) error {
	if len(folders) > 0 && d.folders.Load() == foldersUnknown {
		if _, err := d.isKeptFolder(ctx, folders[0]); err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(folders, d.slots.limit()) {
		occupied := make([]bool, len(batch))
		group, ctx := errgroup.WithContext(ctx)
		for i, dir := range batch {
			if occupied[i] = d.folders.Load() == foldersImplied; occupied[i] {
				continue
			}
			group.Go(func() error {
				return d.peek(ctx, dir+"/", func(page []Entry) bool {
					occupied[i] = slices.ContainsFunc(page, func(e Entry) bool { return !e.Dir })
					return occupied[i]
				})
			})
		}
		if err := group.Wait(); err != nil {
			return err
		}
		for i, dir := range batch {
			if !occupied[i] {
				continue
			}
			if err := visit(Entry{Key: dir, Dir: true}); err != nil {
				return err
			}
		}
	}
	return nil
}

// deleteFolders removes the emptied folders beneath dir, deepest first, and then dir. That is a
// courtesy to other programs: no listing shows such a folder, so one that stays is no failure.
func (d *driven) deleteFolders(ctx context.Context, dir string, folders []string) error {
	if _, ok := d.driver.(folderKeeper); !ok || d.folders.Load() == foldersImplied {
		return nil
	}
	// dir may instead be the name of an object, which must stay.
	if dir != "" {
		if kept, _ := d.isKeptFolder(ctx, dir); kept {
			folders = append(folders, dir)
		}
	}
	byDepth := map[int][]string{}
	for _, folder := range folders {
		depth := strings.Count(folder, "/")
		byDepth[depth] = append(byDepth[depth], folder)
	}
	for _, depth := range slices.Backward(slices.Sorted(maps.Keys(byDepth))) {
		group, deleting := errgroup.WithContext(ctx)
		group.SetLimit(d.slots.limit())
		for _, folder := range byDepth[depth] {
			if deleting.Err() == nil {
				group.Go(func() error { return d.delete(deleting, folder) })
			}
		}
		if cmp.Or(group.Wait(), ctx.Err()) != nil {
			break
		}
	}
	return ctx.Err()
}
