package blobstore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
)

const bulkDeleteKeys = 256

func (d *driven) eachPage(ctx context.Context, dir string, shallow bool, visit func([]Entry) error) error {
	lister, ok := d.driver.(Lister)
	if !ok {
		return fmt.Errorf("%w: this store cannot list its keys", gozarr.ErrUnsupported)
	}
	opts := ListOptions{Prefix: folderPrefix(dir), Shallow: shallow}
	for {
		var page []Entry
		var next string
		err := d.send(ctx, &d.lists, 0, func(ctx context.Context, _ func()) (err error) {
			page, next, err = lister.List(ctx, opts)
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
		return nil
	})
}

func (d *driven) deleteAll(ctx context.Context, dir string) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(max(cap(d.slots), 1))
	bulk, isBulk := d.driver.(BulkDeleter)
	listErr := d.eachPage(groupCtx, dir, false, func(page []Entry) error {
		size := 1
		if isBulk {
			size = bulkDeleteKeys
		}
		for entries := range slices.Chunk(page, size) {
			group.Go(func() error {
				if err := groupCtx.Err(); err != nil {
					return err
				}
				if !isBulk {
					return d.delete(groupCtx, entries[0].Key)
				}
				keys := make([]string, len(entries))
				for i, e := range entries {
					keys[i] = e.Key
				}
				return d.send(groupCtx, &d.deletes, 0, func(ctx context.Context, _ func()) error { return bulk.DeleteMany(ctx, keys) })
			})
		}
		return groupCtx.Err()
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return listErr
}
