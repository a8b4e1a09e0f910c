package rechunk

import (
	"context"
	"path"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/convention"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/wording"
)

// warnOfLinks tells of relative links that lead out of the source. In the copy they would start
// from another folder.
func warnOfLinks(ctx context.Context, src *blobstore.Store, nodes []*plannedNode) error {
	bases := map[string]string{} // the group that links start from, by the path of their array
	for _, n := range nodes {
		for _, name := range convention.Known.Objects(n.source).Links {
			bases[node.Key(n.Path, name)] = n.Path
		}
		base, hasLinks := bases[n.Path]
		if !hasLinks || n.source.Array == nil {
			continue
		}
		count, example, err := n.linksOutside(ctx, src, base)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil:
			n.warnf(gozarr.WarnLeftOut, "the links cannot be read, and any files that they lead to outside the source are left out: %v", err)
		case count > 0:
			n.warnf(gozarr.WarnLeftOut, "left out: the files outside the source of %s, such as %q; they need the same place beside the copy",
				wording.Count(count, "relative link"), example)
		}
	}
	return nil
}

// linksOutside counts the links of an array that climb out of the store, and returns the least.
func (n *plannedNode) linksOutside(ctx context.Context, src *blobstore.Store, base string) (count int, least string, _ error) {
	a, err := array.FromMetadata(src, n.Path, n.source.Array)
	if err != nil {
		return 0, "", err
	}
	for part, err := range a.ChunkBuffers(ctx, array.All(), array.At(0)) {
		if err != nil {
			return 0, "", err
		}
		for _, link := range part.Items {
			if path.IsAbs(link) || strings.Contains(link, "://") || !strings.HasPrefix(path.Join(base, link), "../") {
				continue
			}
			if count++; count == 1 || link < least {
				least = strings.Clone(link)
			}
		}
	}
	return count, least, nil
}
