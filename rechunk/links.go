package rechunk

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/files"
	"github.com/gozarr/gozarr/internal/wording"
)

// followLinks reads the relative links in the source's arrays, and warns of those that lead out of
// it: in the copy they would start from another folder. If the source could not be listed, it
// gives the groups the files that the others lead to.
func followLinks(ctx context.Context, src *blobstore.Store, source *convention.Hierarchy, nodes []*plannedNode, unlisted bool) error {
	bases := map[string]*plannedNode{} // the group that links start from, by the path of their array
	seen := map[string]bool{}
	for _, n := range nodes {
		for _, name := range convention.Known.Objects(n.source).Links {
			bases[node.Key(n.Path, name)] = n
		}
		base := bases[n.Path]
		if base == nil || n.source.Array == nil {
			continue
		}
		var inside []string
		var outside tally
		err := n.eachRelativeLink(ctx, src, func(link string) {
			switch key := path.Join(base.Path, link); {
			case strings.HasPrefix(key, "../"):
				outside.add(link)
			case unlisted && !seen[key] && canBeFile(source, key):
				key = strings.Clone(key)
				seen[key], inside = true, append(inside, key)
			}
		})
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			n.warnf(gozarr.WarnLeftOut, "the links cannot be read, so files that they lead to may be left out: %v", err)
		}
		if outside.count > 0 {
			n.warnf(gozarr.WarnLeftOut, "left out: the files outside the source of %s, such as %q; they need the same place beside the copy",
				wording.Count(outside.count, "relative link"), outside.least)
		}
		if err := base.addLinkedFiles(ctx, src, inside); err != nil {
			return n.wrap(err)
		}
	}
	return nil
}

// A tally counts names, and keeps the least as an example.
type tally struct {
	count int
	least string
}

func (t *tally) add(name string) {
	if t.count++; t.count == 1 || name < t.least {
		t.least = strings.Clone(name)
	}
}

// eachRelativeLink calls use with each relative link in an array, in any order.
func (n *plannedNode) eachRelativeLink(ctx context.Context, src *blobstore.Store, use func(link string)) error {
	a, err := array.FromMetadata(src, n.Path, n.source.Array)
	if err != nil {
		return err
	}
	for part, err := range a.ChunkBuffers(ctx, array.All(), array.At(0)) {
		if err != nil {
			return err
		}
		for _, link := range part.Items {
			if link != "" && !path.IsAbs(link) && !strings.Contains(link, "://") {
				use(link)
			}
		}
	}
	return nil
}

// canBeFile reports whether an object under a key would be a file, and no part of a node.
func canBeFile(source *convention.Hierarchy, key string) bool {
	if clean, _ := node.Clean(key); clean != key || source.At(key).Format() != 0 || node.IsDocument(path.Base(key)) {
		return false
	}
	return !slices.ContainsFunc(append(node.Ancestors(key), key), func(at string) bool {
		return source.At(at).Array != nil || node.IsScratch(path.Base(at))
	})
}

// addLinkedFiles gives a group those of some files that exist, and warns of the others.
func (n *plannedNode) addLinkedFiles(ctx context.Context, src *blobstore.Store, keys []string) error {
	slices.Sort(keys)
	found := make([]files.File, len(keys))
	err := node.Each(ctx, src, len(keys), func(ctx context.Context, i int) error {
		f, err := files.Lookup(ctx, src, keys[i])
		if errors.Is(err, gozarr.ErrNotFound) {
			return nil
		}
		found[i] = f
		return err
	})
	var missing tally
	for i, f := range found {
		if f.Key == "" {
			missing.add(keys[i])
		} else {
			n.Files = append(n.Files, plannedFile(f))
		}
	}
	if missing.count > 0 {
		n.warnf(gozarr.WarnLeftOut, "left out: %s that the source lacks or forbids, such as %q", wording.Count(missing.count, "linked file"), missing.least)
	}
	return err
}
