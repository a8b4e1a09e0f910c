package icechunk

import (
	"context"
	"slices"
	"strings"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/sched"
)

// manifestsAhead is how many manifests a listing fetches beyond the one that it is in.
const manifestsAhead = 3

// A listing turns the keys beneath a folder into entries.
type listing struct {
	prefix  string // empty, or ends with a slash
	shallow bool
	visit   func(blobstore.Entry) error
	folders map[string]bool // those that a shallow listing has given
}

func newListing(dir string, shallow bool, visit func(blobstore.Entry) error) *listing {
	return &listing{prefix: keyPrefix("/" + dir), shallow: shallow, visit: visit, folders: map[string]bool{}}
}

// keyPrefix returns what the keys of the node at a path start with.
func keyPrefix(path string) string {
	if path == "/" {
		return ""
	}
	return path[1:] + "/"
}

// folderOf returns the folder that stands for a key in a shallow listing, or "".
func (l *listing) folderOf(key string) string {
	rest, inside := strings.CutPrefix(key, l.prefix)
	name, _, deeper := strings.Cut(rest, "/")
	if !l.shallow || !inside || !deeper {
		return ""
	}
	return key[:len(l.prefix)+len(name)]
}

// add gives the entry for an object beneath the folder.
func (l *listing) add(key string, size int64) error {
	folder := l.folderOf(key)
	switch {
	case folder == "":
		return l.visit(blobstore.Entry{Key: key, Size: size})
	case l.folders[folder]:
		return nil
	}
	l.folders[folder] = true
	return l.visit(blobstore.Entry{Key: folder, Dir: true})
}

// List implements [blobstore.Index].
func (x *snapshotIndex) List(ctx context.Context, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	return x.list(ctx, dir, newListing(dir, shallow, visit), func(*format.Node) bool { return false })
}

// list leaves out the nodes that skip picks, and reads none of their manifests.
func (x *snapshotIndex) list(ctx context.Context, dir string, l *listing, skip func(*format.Node) bool) error {
	for _, node := range slices.DeleteFunc(nodesAt(x.snapshot, "/"+dir), skip) {
		prefix := keyPrefix(node.Path)
		if err := l.add(prefix+documentName, int64(len(node.Document))); err != nil {
			return err
		}
		if node.Array != nil && (!l.shallow || prefix == l.prefix) {
			if err := x.array(node).list(ctx, l, nil); err != nil {
				return err
			}
		}
	}
	// The folder may also be one of an array's chunks, such as "a/c/3".
	for path, rest := range splits(dir) {
		node := x.snapshot.Node(path)
		if node == nil || node.Array == nil || dir == "" || skip(node) {
			continue
		}
		a := x.array(node)
		if start, ok := a.parseStart(rest); ok && a.separator == '/' && len(start) < len(a.counts) {
			if err := a.list(ctx, l, start); err != nil {
				return err
			}
		}
	}
	return nil
}

// list adds the chunks whose index starts with some coordinates.
func (a *storedArray) list(ctx context.Context, l *listing, start []uint32) error {
	var needed []int
	for _, position := range a.extents.meeting(boxAt(start, a.counts)) {
		if key := a.keyForAll(l, position); key == "" {
			needed = append(needed, position)
		} else if err := l.add(key, 0); err != nil {
			return err
		}
	}
	fetch := func(ctx context.Context, position, _ int) (*format.ArrayManifest, error) {
		return a.manifest(ctx, position)
	}
	done := 0
	for refs, err := range sched.Ahead(ctx, slices.Values(needed), manifestsAhead, fetch) {
		if err == nil {
			err = a.listManifest(ctx, l, needed[done], refs, start)
		}
		if err != nil {
			return err
		}
		done++
	}
	return nil
}

// keyForAll returns a key that can stand for all of a manifest's chunks, because one folder of a
// shallow listing holds them all. It returns "" if the manifest must be read. No manifest is empty.
func (a *storedArray) keyForAll(l *listing, position int) string {
	var first, last []uint32
	for _, e := range a.node.Array.Manifests[position].Extents {
		first, last = append(first, e.From), append(last, e.To-1)
	}
	prefix := keyPrefix(a.node.Path)
	firstKey, lastKey := string(a.appendKey([]byte(prefix), first)), string(a.appendKey([]byte(prefix), last))
	if folder := l.folderOf(firstKey); folder == "" || folder != l.folderOf(lastKey) || !a.contains(last) {
		return ""
	}
	return firstKey
}

func (a *storedArray) listManifest(ctx context.Context, l *listing, position int, refs *format.ArrayManifest, start []uint32) error {
	manifest := &a.node.Array.Manifests[position]
	earlier := slices.DeleteFunc(a.extents.meeting(boxOf(manifest, len(a.counts))), func(other int) bool { return other >= position })
	prefix := keyPrefix(a.node.Path)
	key := []byte(prefix)
	var index []uint32
	for i, _ := refs.Search(start); i < refs.Len(); i++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		index = refs.AppendIndex(index[:0], i)
		if !slices.Equal(index[:min(len(start), len(index))], start) {
			break
		}
		if !a.contains(index) || !manifest.Contains(index) {
			continue
		}
		if _, listed, err := a.findIn(ctx, earlier, index); err != nil {
			return err
		} else if listed {
			continue
		}
		size, err := refs.Size(i)
		if err != nil {
			return err
		}
		key = a.appendKey(key[:len(prefix)], index)
		if err := l.add(string(key), size); err != nil {
			return err
		}
	}
	return nil
}
