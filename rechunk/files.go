package rechunk

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"strconv"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/files"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// A plannedFile is an object that belongs to a group, and is copied as it is.
type plannedFile files.File

// MarshalText escapes the key, since JSON would replace bytes that are not UTF-8.
func (f plannedFile) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%d %s", f.Size, url.PathEscape(f.Key)), nil
}

func (f *plannedFile) UnmarshalText(text []byte) error {
	size, escaped, _ := strings.Cut(string(text), " ")
	var sizeErr, keyErr error
	f.Size, sizeErr = strconv.ParseInt(size, 10, 64)
	f.Key, keyErr = url.PathUnescape(escaped)
	if clean, _ := node.Clean(f.Key); sizeErr != nil || keyErr != nil || f.Size < 0 || clean == "" || clean != f.Key {
		return fmt.Errorf("%q describes no file", text)
	}
	return nil
}

// findFiles gives each group its files. The nodes must be all that the source has, or those that
// are missing would be taken for folders.
func findFiles(ctx context.Context, src *blobstore.Store, nodes []*plannedNode) error {
	source := hierarchyOf(nodes, func(n *plannedNode) metadata.Node { return n.source })
	listings, err := files.Find(ctx, src, source.Nodes())
	if err != nil {
		return err
	}
	unlisted := false
	for i, n := range nodes {
		unlisted = unlisted || listings[i].Unlisted
		n.Warnings = append(n.Warnings, listings[i].LeftOut...)
		for _, f := range listings[i].Files {
			if forbidden(ctx, src, f.Key) {
				n.Warnings = append(n.Warnings, gozarr.Warning{Kind: gozarr.WarnLeftOut, Path: f.Key, Message: "left out: there is no permission to read it"})
			} else {
				n.Files = append(n.Files, plannedFile(f))
			}
		}
	}
	return followLinks(ctx, src, source, nodes, unlisted)
}

// forbidden reports whether a file on disk may not be read. It would stop the copy for good.
func forbidden(ctx context.Context, src *blobstore.Store, key string) bool {
	if !src.LocalFolder() {
		return false
	}
	_, err := src.Get(ctx, key, 1)
	return errors.Is(err, fs.ErrPermission)
}

// warnOfStrays tells of the objects inside arrays that are not their chunks, and so are not copied.
func warnOfStrays(ctx context.Context, src *blobstore.Store, nodes []*plannedNode) error {
	// Every process that shares a copy plans it, so a listing should take well under a minute.
	maxKeys := 1 << 22
	if src.Remote() {
		maxKeys = 1 << 18
	}
	return node.Each(ctx, src, len(nodes), func(ctx context.Context, i int) error {
		n := nodes[i]
		if n.source.Array == nil || n.Selection != nil { // Of a selected array only values were asked for.
			return nil
		}
		strays, err := files.FindStrays(ctx, src, n.Path, n.source.Array, maxKeys)
		if strays.Count > 0 {
			n.warnf(gozarr.WarnLeftOut, "left out: %s inside the array, but no chunk of it: %s", wording.Count(strays.Count, "object"), strays.Names())
		}
		if strays.Denied != nil {
			n.warnf(gozarr.WarnLeftOut, "not all of the array can be listed; any object in it that is no chunk is left out: %v", strays.Denied)
		}
		if strays.Incomplete {
			n.warnf(gozarr.WarnLeftOut, "only the array's first %s were listed; any later one that is no chunk of it is left out", wording.Count(maxKeys, "object"))
		}
		return n.wrap(err)
	})
}

// fileTasks are the tasks that copy a plan's files. They follow the passes of the first stage.
type fileTasks struct {
	tasks   stretch
	batches [][]plannedFile // one for each task
	before  []int           // the bytes ahead of each batch, and last the bytes of all
}

func cutFiles(nodes []*plannedNode, firstTask int) fileTasks {
	cost := func(f plannedFile) int { return shapes.Add(int(f.Size), objectCost) }
	total := 0
	for _, n := range nodes {
		for _, f := range n.Files {
			total = shapes.Add(total, cost(f))
		}
	}
	taskCost := max(min(total/fewTasks, maxTaskCost), minTaskCost, total/maxTasks)
	t := fileTasks{before: []int{0}}
	for _, n := range nodes {
		for rest := n.Files; len(rest) > 0; {
			count, spent, bytes := 0, 0, t.before[len(t.batches)]
			for ; count < len(rest) && spent < taskCost; count++ {
				spent, bytes = shapes.Add(spent, cost(rest[count])), shapes.Add(bytes, int(rest[count].Size))
			}
			t.batches, t.before = append(t.batches, rest[:count]), append(t.before, bytes)
			rest = rest[count:]
		}
	}
	t.tasks = stretch{firstTask, firstTask + len(t.batches)}
	return t
}

// bytes returns the size of the files that some of the first stage's tasks copy.
func (t fileTasks) bytes(tasks stretch) int {
	if tasks = tasks.within(t.tasks); tasks.len() == 0 {
		return 0
	}
	return t.before[tasks.to-t.tasks.from] - t.before[tasks.from-t.tasks.from]
}

// A File is an object in a group of the source that is no node, such as OME/METADATA.ome.xml.
type File struct {
	// Key is relative to the root of the copy.
	Key  string
	Size int64
}

// Files returns the files that the first stage copies as they are, group by group.
func (p *Plan) Files() []File {
	var all []File
	for _, n := range p.nodes {
		for _, f := range n.Files {
			all = append(all, File(f))
		}
	}
	return all
}
