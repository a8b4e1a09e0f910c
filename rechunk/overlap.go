package rechunk

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/staging"
)

// checkApart refuses a destination inside the source, or the reverse. Any node of the source
// may be a symbolic link to somewhere else, so each is looked at.
func (p *Plan) checkApart(src, dst *blobstore.Store, overwrite bool) error {
	for _, n := range p.nodes {
		from, to := src.Sub(n.Path).URL(), dst.URL()
		switch inside, around := holds(from, to, overwrite), holds(to, from, overwrite); {
		case src == dst || inside && around:
			return fmt.Errorf("%w: the source %s is the destination", gozarr.ErrInvalid, from)
		case inside:
			return fmt.Errorf("%w: the destination %s is inside the source %s", gozarr.ErrInvalid, to, from)
		case around:
			return fmt.Errorf("%w: the source %s is inside the destination %s", gozarr.ErrInvalid, from, to)
		}
		if !strings.HasPrefix(from, "file:") {
			break
		}
	}
	return nil
}

// checkLinks refuses to overwrite a folder or an archive that any file of the source is a
// symbolic link into.
func checkLinks(ctx context.Context, src, dst *blobstore.Store) error {
	root, doomed := address.LocalPath(src.URL()), address.LocalPath(dst.URL())
	if root == "" || doomed == "" {
		return nil
	}
	if _, err := os.Stat(doomed); err != nil {
		return nil // There is nothing to delete.
	}
	lastFolder := ""
	for entry, err := range src.List(ctx, "") {
		if err != nil {
			return err
		}
		name := filepath.Join(root, filepath.FromSlash(entry.Key))
		info, err := os.Lstat(name)
		if err != nil || info.Mode()&fs.ModeSymlink == 0 && filepath.Dir(name) == lastFolder {
			continue
		}
		if staging.HoldsOnDisk(doomed, name) {
			return fmt.Errorf("%w: %s of the source is inside the destination %s", gozarr.ErrInvalid, entry.Key, dst.URL())
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			lastFolder = filepath.Dir(name)
		}
	}
	return nil
}

// holds reports whether one store's address is the other's, or lies above it.
func holds(outerURL, innerURL string, overwrite bool) bool {
	outer, outerErr := address.Flatten(outerURL)
	inner, innerErr := address.Flatten(innerURL)
	if outerErr != nil || innerErr != nil || outer.Scheme == "" || outer.Scheme != inner.Scheme || outer.Host != inner.Host {
		return false
	}
	if outer.Scheme == "file" && staging.HoldsOnDisk(address.LocalPath(outerURL), address.LocalPath(innerURL)) {
		return true
	}
	// Buckets of one name on two servers are two buckets. But a server can have two addresses,
	// so nothing is deleted on the strength of that.
	if outer.Query().Get("endpoint") != inner.Query().Get("endpoint") && !overwrite {
		return false
	}
	return strings.HasPrefix(strings.TrimRight(inner.Path, "/")+"/", strings.TrimRight(outer.Path, "/")+"/")
}
