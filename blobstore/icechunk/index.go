package icechunk

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"sync"
	"time"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
	"github.com/gozarr/gozarr/internal/lru"
)

const documentName = "zarr.json"

// A snapshotIndex is the [blobstore.Index] of one snapshot.
type snapshotIndex struct {
	r        *Repository
	snapshot *format.Snapshot
	history  history

	arrays     sync.Map // of *storedArray by *format.Node, each made on first use
	containers *lru.Cache[struct{}, struct{}, map[string]string]
}

func (r *Repository) newIndex(snapshot *format.Snapshot, h history) *snapshotIndex {
	return &snapshotIndex{r: r, snapshot: snapshot, history: h, containers: lru.New[struct{}, struct{}, map[string]string](1, nil)}
}

// A storedArray finds the chunks that an array has in a snapshot.
type storedArray struct {
	chunkLayout
	index   *snapshotIndex
	node    *format.Node
	extents *extentTree

	overhang sync.Once // the warning of it
}

// array takes a node of the snapshot that is an array.
func (x *snapshotIndex) array(node *format.Node) *storedArray {
	a, known := x.arrays.Load(node)
	if !known {
		layout := layoutOf(node)
		extents := newExtentTree(node.Array.Manifests, len(layout.counts))
		a, _ = x.arrays.LoadOrStore(node, &storedArray{chunkLayout: layout, index: x, node: node, extents: extents})
	}
	return a.(*storedArray)
}

// splits yields each way to cut a key into the path of a node and the rest, the longest path first.
// Nodes may be named "c" or "0", so a key does not show where its array's name ends.
func splits(key string) iter.Seq2[string, string] {
	return func(yield func(path, rest string) bool) {
		full := "/" + key
		for end := len(full); end > 0; {
			end = strings.LastIndexByte(full[:end], '/')
			if !yield(full[:max(end, 1)], full[end+1:]) {
				return
			}
		}
	}
}

// Find implements [blobstore.Index].
func (x *snapshotIndex) Find(ctx context.Context, key string) (blobstore.Reference, error) {
	for path, rest := range splits(key) {
		node := x.snapshot.Node(path)
		if node != nil && rest == documentName {
			return blobstore.Reference{Data: node.Document}, nil
		}
		if node == nil || node.Array == nil {
			continue
		}
		a := x.array(node)
		index, isChunk := a.parseKey(rest)
		if !isChunk {
			continue
		}
		if ref, found, err := a.find(ctx, index); err != nil {
			return blobstore.Reference{}, err
		} else if found {
			return x.reference(ctx, ref)
		}
	}
	return blobstore.Reference{}, gozarr.ErrNotFound
}

// Close implements [blobstore.Index].
func (x *snapshotIndex) Close() error { return nil }

// manifest returns the references in the manifest at a position in the array's list.
func (a *storedArray) manifest(ctx context.Context, position int) (*format.ArrayManifest, error) {
	ref := &a.node.Array.Manifests[position]
	refs, err := a.index.r.arrayManifest(ctx, a.index.snapshot, a.node, ref)
	if err == nil && refs.Overhangs(ref) {
		a.overhang.Do(func() { a.reportOverhang(ref) })
	}
	return refs, err
}

// reportOverhang tells of references outside their manifest's extents. Icechunk computes the extents
// from the references, so this is how a changed bit in either shows. It is no error, since the spec
// lets one manifest serve several boxes.
func (a *storedArray) reportOverhang(ref *format.ManifestRef) {
	for i := range a.node.Array.Manifests {
		if other := &a.node.Array.Manifests[i]; other != ref && other.ID == ref.ID {
			return
		}
	}
	a.index.r.store.Warn(gozarr.Warning{Kind: gozarr.WarnAbsent, Path: a.node.Path[1:], Message: fmt.Sprintf(
		"%q has references outside the chunks that the snapshot says it holds; one of the two may be damaged, and chunks may wrongly read as the fill value",
		format.ManifestKey(ref.ID))})
}

// find returns the reference to a chunk. There is none outside the array's present shape.
func (a *storedArray) find(ctx context.Context, index []uint32) (ref format.ChunkRef, found bool, err error) {
	if !a.contains(index) {
		return ref, false, nil
	}
	var room [4]int
	return a.findIn(ctx, a.extents.holding(room[:0], index), index)
}

// findIn asks some of the array's manifests in turn. The spec forbids their extents to overlap.
// Where they do, the first that has a chunk counts, so that none is passed off as fill. That brings
// no deleted chunk back, since both Icechunk and a session delete it from every manifest that covers it.
func (a *storedArray) findIn(ctx context.Context, positions []int, index []uint32) (ref format.ChunkRef, found bool, err error) {
	for _, position := range positions {
		if !a.node.Array.Manifests[position].Contains(index) {
			continue
		}
		refs, err := a.manifest(ctx, position)
		if err != nil {
			return ref, false, err
		}
		if ref, found, err := refs.Find(index); found || err != nil {
			return ref, found, err
		}
	}
	return ref, false, nil
}

// reference converts a manifest's reference for the store.
func (x *snapshotIndex) reference(ctx context.Context, ref format.ChunkRef) (blobstore.Reference, error) {
	if ref.Kind == format.Inline {
		return blobstore.Reference{Data: ref.Data}, nil
	}
	converted := blobstore.Reference{Offset: int64(ref.Offset), Length: int64(ref.Length)}
	if ref.Kind == format.Native {
		converted.Key = format.ChunkKey(ref.File)
		return converted, nil
	}
	converted.ETag = ref.ETag
	if ref.Modified != 0 {
		converted.Modified = time.Unix(int64(ref.Modified), 0)
	}
	var err error
	converted.URL, err = x.expand(ctx, ref.Location)
	return converted, err
}

// expand puts a container's prefix in place of "vcc://NAME/". The result is as much the data's
// word as any other location, and passes the same guard.
func (x *snapshotIndex) expand(ctx context.Context, location string) (string, error) {
	rest, relative := strings.CutPrefix(location, "vcc://")
	if !relative {
		return location, nil
	}
	prefixes, err := x.containers.Get(ctx, struct{}{}, struct{}{}, func() (map[string]string, int, error) {
		prefixes, err := x.history.containers(ctx)
		return prefixes, 0, err
	})
	if err != nil {
		return "", err
	}
	name, path, _ := strings.Cut(rest, "/")
	prefix, known := prefixes[name]
	if !known {
		return "", fmt.Errorf("%w: the chunk is at %.200q, and the repository's configuration has no container named %.200q", gozarr.ErrCorrupt, location, name)
	}
	return prefix + path, nil
}
