package rechunk

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/address"
	"github.com/gozarr/gozarr/internal/staging"
)

// checkApart refuses a destination inside the source, or the reverse. Any folder of the source
// may be a symbolic link to somewhere else, so each is looked at.
func (p *Plan) checkApart(src, dst *blobstore.Store, overwrite bool) error {
	for _, folder := range p.folders() {
		from, to := src.Sub(folder).URL(), dst.URL()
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

// folders returns the paths of the nodes, the root first, and of the folders that hold files.
func (p *Plan) folders() []string {
	folders := map[string]bool{}
	for _, n := range p.nodes {
		folders[n.Path] = true
		for _, f := range n.Files {
			for _, above := range node.Ancestors(f.Key) {
				folders[above] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(folders))
}

// checkTargets refuses to overwrite a place that the source's references lead into. That takes all
// of an index, so it is left out where there is nothing to delete, and for a download.
func checkTargets(ctx context.Context, src, dst *blobstore.Store) error {
	plain := !src.Gathers()
	download := address.LocalPath(src.URL()) == "" && dst.LocalFolder()
	if plain || download || isEmpty(ctx, dst) {
		return nil
	}
	for target, err := range src.Targets(ctx) {
		if err != nil {
			return err
		}
		if holds(dst.URL(), target, true) {
			return fmt.Errorf("%w: the source refers to %s, which is inside the destination %s", gozarr.ErrInvalid, target, dst.URL())
		}
	}
	return nil
}

func isEmpty(ctx context.Context, st *blobstore.Store) bool {
	for range st.ListDir(ctx, "") {
		return false
	}
	return true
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
