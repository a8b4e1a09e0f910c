package blobstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore/internal/wire"
)

const bulkDeleteKeys = 256

func (d *driven) eachPage(ctx context.Context, dir string, shallow bool, visit func([]Entry) error) error {
	lister, ok := d.driver.(Lister)
	if !ok {
		return fmt.Errorf("%w: this store cannot list its keys", gozarr.ErrUnsupported)
	}
	return d.walkPages(ctx, lister.List, ListOptions{Prefix: folderPrefix(dir), Shallow: shallow}, visit)
}

// A pager returns one page of a listing, as a Lister does.
type pager func(context.Context, ListOptions) (page []Entry, next string, err error)

func (d *driven) walkPages(ctx context.Context, list pager, opts ListOptions, visit func([]Entry) error) error {
	for {
		var page []Entry
		var next string
		err := d.send(ctx, &d.lists, 0, func(ctx context.Context, _ func()) (err error) {
			page, next, err = list(ctx, opts)
			return err
		})
		if err != nil {
			return err
		}
		// DeleteAll acts on these keys, so a server that ignores the prefix must not be believed.
		if i := slices.IndexFunc(page, func(e Entry) bool { return !strings.HasPrefix(e.Key, opts.Prefix) }); i >= 0 {
			return fmt.Errorf("the listing holds %q, which is outside it", page[i].Key)
		}
		if err := visit(page); err != nil || next == "" {
			return err
		}
		if next == opts.Token {
			return fmt.Errorf("the listing repeats its page %q", next)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		opts.Token = next
	}
}

func (d *driven) list(ctx context.Context, dir string, shallow bool, visit func(Entry) error) error {
	return d.eachPage(ctx, dir, shallow, func(page []Entry) error {
		page, folders := d.cutFolders(page, shallow)
		for _, e := range page {
			if e.Dir {
				e.Key = strings.TrimSuffix(e.Key, "/")
			}
			// This leaves out the empty objects named "folder/" that consoles make.
			if !validKey(e.Key) {
				continue
			}
			if err := visit(e); err != nil {
				return err
			}
		}
		if !shallow {
			return nil
		}
		return d.visitOccupied(ctx, folders, visit)
	})
}

func (d *driven) deleteAll(ctx context.Context, dir string) error {
	folders, err := d.deleteObjects(ctx, dir)
	if err != nil {
		return err
	}
	return d.deleteFolders(ctx, dir, folders)
}

// deleteObjects returns the folders beneath dir that the service keeps when their objects are gone.
func (d *driven) deleteObjects(ctx context.Context, dir string) (folders []string, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(d.slots.limit())
	listErr := d.eachPage(ctx, dir, false, func(page []Entry) error {
		// A server or proxy that tidies paths would take such a key to be outside dir.
		page = slices.DeleteFunc(page, func(e Entry) bool { return strings.Contains("/"+e.Key+"/", "/../") })
		page, found := d.cutFolders(page, false)
		folders = append(folders, found...)
		for entries := range slices.Chunk(page, bulkDeleteKeys) {
			switch err := d.deleteInBulk(ctx, entries); {
			case err == nil:
				continue
			case !errors.Is(err, gozarr.ErrUnsupported):
				return err
			}
			for _, e := range entries {
				if err := ctx.Err(); err != nil {
					return err
				}
				group.Go(func() error { return d.delete(ctx, e.Key) })
			}
		}
		return nil
	})
	return folders, cmp.Or(group.Wait(), listErr)
}

func (d *driven) deleteInBulk(ctx context.Context, entries []Entry) error {
	bulk, ok := d.driver.(BulkDeleter)
	if !ok {
		return gozarr.ErrUnsupported
	}
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.Key
	}
	return d.send(ctx, &d.deletes, 0, func(ctx context.Context, _ func()) error {
		err := bulk.DeleteMany(ctx, keys)
		keys = wire.StillToDelete(keys, err)
		return err
	})
}
