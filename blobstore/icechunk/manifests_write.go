package icechunk

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

const (
	// These bound the memory of a commit: how many old manifests it holds, and how many new ones.
	rewritesAtOnce  = 8
	manifestsAtOnce = 16
	// maxAbsorbed is how many small manifests are merged with an array's new chunks.
	maxAbsorbed = 4
)

// arrayManifests are the manifests of one changed array.
type arrayManifests struct {
	before []format.ManifestRef   // in the parent
	after  [][]format.ManifestRef // what takes the place of each, and then the manifests of new regions

	mu    sync.Mutex
	files []format.ManifestInfo // of those that were written
}

// A rewrite replaces some of an array's manifests, with changes to their chunks.
type rewrite struct {
	positions []int      // of the old manifests in the array's list
	changes   [][]uint32 // the session's chunks, sorted
	shadowed  [][]uint32 // chunks to leave out, because an overlapping manifest gets their change
	obstacles []box      // the extents of other manifests, which the new ones must not meet
}

// writeManifests stores the manifests that the plan changes, and gives the arrays their new lists.
func (c *committer) writeManifests(ctx context.Context, nodes map[string]*format.Node) error {
	rewrites, rewriteCtx := errgroup.WithContext(ctx)
	rewrites.SetLimit(rewritesAtOnce)
	writes, writeCtx := errgroup.WithContext(ctx)
	writes.SetLimit(manifestsAtOnce)
	for _, n := range c.plan {
		if n.array == nil {
			continue
		}
		node := nodes[n.path]
		if done := c.manifests[n]; done != nil && sameManifests(done.before, node.Array.Manifests) {
			continue
		}
		w := &manifestWriter{committer: c, change: n, split: newSplitting(c.settings.SplitSizes(node)), writes: writes, writeCtx: writeCtx}
		w.result = &arrayManifests{before: node.Array.Manifests, after: make([][]format.ManifestRef, len(node.Array.Manifests)+1)}
		if n.kept() {
			w.old = c.parent.array(c.parent.snapshot.Node(n.path))
		}
		c.manifests[n] = w.result
		for slot, job := range w.rewrites() {
			rewrites.Go(func() (err error) {
				w.result.after[slot], err = w.run(rewriteCtx, job)
				return err
			})
		}
	}
	if err := cmp.Or(rewrites.Wait(), writes.Wait()); err != nil {
		clear(c.manifests)
		return err
	}
	for _, n := range c.plan {
		if n.array != nil {
			nodes[n.path].Array.Manifests = slices.Concat(c.manifests[n].after...)
		}
	}
	return nil
}

func sameManifests(a, b []format.ManifestRef) bool {
	return slices.EqualFunc(a, b, func(x, y format.ManifestRef) bool { return x.ID == y.ID && slices.Equal(x.Extents, y.Extents) })
}

// A manifestWriter works on one array.
type manifestWriter struct {
	*committer
	change   *nodeChange
	old      *storedArray // in the parent; nil for a new array
	split    splitting
	result   *arrayManifests
	writes   *errgroup.Group
	writeCtx context.Context
}

// rewrites returns the work for each place in the result, and fills in the manifests that stay.
//
// A change within a manifest's extents goes to that manifest, whose replacements then lie within
// those extents too. All other chunks go to the last place.
func (w *manifestWriter) rewrites() map[int]*rewrite {
	before := w.result.before
	jobs := map[int]*rewrite{}
	jobAt := func(position int) *rewrite {
		if jobs[position] == nil {
			jobs[position] = &rewrite{positions: []int{position}}
		}
		return jobs[position]
	}
	fresh := &rewrite{changes: make([][]uint32, 0, len(w.change.indices))}
	for _, index := range w.change.indices {
		homes := w.meeting(index)
		if len(homes) == 0 {
			if w.change.chunks[packIndex(index)].length > 0 {
				fresh.changes = append(fresh.changes, index)
			}
			continue
		}
		job := jobAt(homes[0])
		job.changes = append(job.changes, index)
		for _, position := range homes[1:] {
			job := jobAt(position)
			job.shadowed = append(job.shadowed, index)
		}
	}
	surviving := w.meeting(nil)
	absorbed := w.absorbable(surviving, fresh.changes)
	for _, position := range surviving {
		m := before[position]
		clipped := boxOf(&m, len(w.old.counts)).clip(w.change.survivors.counts)
		switch job := jobs[position]; {
		case slices.Contains(absorbed, position):
			fresh.positions = append(fresh.positions, position)
			if job != nil {
				fresh.changes = append(fresh.changes, job.changes...)
			}
			delete(jobs, position)
			continue
		case job != nil || !slices.Equal(clipped, m.Extents):
			jobAt(position)
		default:
			w.result.after[position] = before[position : position+1]
		}
		fresh.obstacles = append(fresh.obstacles, clipped)
	}
	if len(fresh.changes) > 0 {
		slices.SortFunc(fresh.changes, slices.Compare)
		jobs[len(before)] = fresh
	}
	return jobs
}

// meeting returns the positions of the old manifests that may hold a surviving chunk whose index
// starts with some coordinates.
func (w *manifestWriter) meeting(start []uint32) []int {
	if w.old == nil {
		return nil
	}
	return w.old.extents.meeting(boxAt(start, w.change.survivors.counts))
}

// absorbable picks small manifests to merge with new chunks, the latest first. Otherwise each
// append would leave one more for readers to fetch.
func (w *manifestWriter) absorbable(candidates []int, fresh [][]uint32) (absorbed []int) {
	if len(fresh) == 0 {
		return nil
	}
	room := w.split.most / 2
	for _, position := range slices.Backward(candidates) {
		m := &w.result.before[position]
		info, _ := w.parent.snapshot.Manifest(m.ID)
		extents := boxOf(m, len(w.old.counts))
		alone := func() bool { return len(w.old.extents.meeting(extents)) == 1 }
		if int(info.Refs) < room && info.Size < maxInlineBytes/2 && w.split.together(extents, fresh[0]) && alone() {
			absorbed, room = append(absorbed, position), room-int(info.Refs)
		}
		if len(absorbed) == maxAbsorbed {
			break
		}
	}
	return absorbed
}

// An entry is a chunk on its way into a manifest.
type entry struct {
	index    []uint32
	source   *format.ArrayManifest // nil for one of the session's
	position int32                 // in source
	inline   int32                 // its bytes in the manifest
}

// run starts to write the manifests of a rewrite, and returns them.
func (w *manifestWriter) run(ctx context.Context, job *rewrite) (manifests []format.ManifestRef, err error) {
	var entries []entry
	var source *format.ArrayManifest
	for _, position := range job.positions {
		if source, err = w.old.manifest(ctx, position); err != nil {
			return nil, err
		}
		entries = slices.Grow(entries, source.Len())
		for i := range source.Len() {
			ref, err := source.Ref(i)
			if err != nil {
				return nil, err
			}
			_, changed := slices.BinarySearchFunc(job.changes, ref.Index, slices.Compare)
			_, shadowed := slices.BinarySearchFunc(job.shadowed, ref.Index, slices.Compare)
			if !changed && !shadowed && w.result.before[position].Contains(ref.Index) && w.change.survivors.contains(ref.Index) {
				entries = append(entries, entry{ref.Index, source, int32(i), int32(len(ref.Data))})
			}
		}
	}
	entries = slices.Grow(entries, len(job.changes))
	for _, index := range job.changes {
		if o := w.change.chunks[packIndex(index)]; o.length > 0 {
			entries = append(entries, entry{index: index, inline: int32(len(o.inline))})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return slices.Compare(a.index, b.index) })
	w.split.cut(entries, job.obstacles, func(part []entry, extents box) {
		id := format.NewID()
		manifests = append(manifests, format.ManifestRef{ID: id, Extents: extents})
		w.writes.Go(func() error { return w.write(id, part, source) })
	})
	return manifests, nil
}

func (w *manifestWriter) write(id format.ID, entries []entry, replaced *format.ArrayManifest) (err error) {
	if err := w.writeCtx.Err(); err != nil {
		return err
	}
	refs := make([]format.ChunkRef, len(entries))
	for i, e := range entries {
		if e.source == nil {
			refs[i] = w.change.chunks[packIndex(e.index)].chunkRef(e.index)
		} else if refs[i], err = e.source.Ref(int(e.position)); err != nil {
			return err
		}
	}
	file, err := format.EncodeManifest(id, w.change.id, refs, replaced)
	w.result.mu.Lock()
	w.result.files = append(w.result.files, format.ManifestInfo{ID: id, Size: uint64(len(file)), Refs: uint32(len(refs))})
	w.result.mu.Unlock()
	return w.files.putEncoded(w.writeCtx, format.ManifestKey(id), file, err)
}

func (o object) chunkRef(index []uint32) format.ChunkRef {
	if o.inline != "" {
		return format.ChunkRef{Index: index, Kind: format.Inline, Data: []byte(o.inline)}
	}
	return format.ChunkRef{Index: index, Kind: format.Native, File: o.file, Length: uint64(o.length)}
}
