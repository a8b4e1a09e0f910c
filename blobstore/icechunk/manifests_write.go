package icechunk

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/gozarr/gozarr/blobstore/icechunk/internal/format"
)

const (
	// These bound the memory of a commit: how many old manifests it holds, and how many new ones.
	rewritesAtOnce  = 8
	manifestsAtOnce = 16
	// bytesEncodedAtOnce bounds the new manifests that are being encoded, which then take far more than as stored.
	bytesEncodedAtOnce = 16 << 20
	// encodingBytes is about what a reference takes meanwhile, without an inline chunk.
	encodingBytes = 512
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
	positions []int   // of the old manifests in the array's list
	written   []entry // the session's chunks that go into them
	obstacles []box   // the extents of other manifests, which the new ones must not meet
}

// writeManifests stores the manifests that the plan changes, and gives the arrays their new lists.
func (c *committer) writeManifests(ctx context.Context, nodes map[string]*format.Node) error {
	rewrites, rewriteCtx := errgroup.WithContext(ctx)
	rewrites.SetLimit(rewritesAtOnce)
	writes, writeCtx := errgroup.WithContext(ctx)
	writes.SetLimit(manifestsAtOnce)
	encoding := semaphore.NewWeighted(bytesEncodedAtOnce)
	for _, n := range c.plan {
		if n.array == nil {
			continue
		}
		node := nodes[n.path]
		if done := c.manifests[n]; done != nil && sameManifests(done.before, node.Array.Manifests) {
			continue
		}
		w := &manifestWriter{committer: c, change: n, split: newSplitting(c.settings.SplitSizes(node)), writes: writes, writeCtx: writeCtx, encoding: encoding}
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
	encoding *semaphore.Weighted // of bytesEncodedAtOnce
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
	fresh, session := &rewrite{}, &origin{indices: w.change.indices}
	if len(before) == 0 {
		fresh.written = make([]entry, 0, session.indices.Len())
	}
	for i, index := range session.indices.All() {
		home := fresh
		// Where extents overlap, all those manifests lose the old chunk, and the first gets the new one.
		for _, position := range slices.Backward(w.meeting(index)) {
			home = jobAt(position)
		}
		if o := w.change.chunks[packIndex(index)]; o.length > 0 {
			home.written = append(home.written, entry{session, int32(i), int32(len(o.inline))})
		}
	}
	surviving := w.meeting(nil)
	absorbed := w.absorbable(surviving, fresh.written)
	for _, position := range surviving {
		m := before[position]
		clipped := boxOf(&m, len(w.old.counts)).clip(w.change.survivors.counts)
		switch job := jobs[position]; {
		case slices.Contains(absorbed, position):
			fresh.positions = append(fresh.positions, position)
			if job != nil {
				fresh.written = append(fresh.written, job.written...)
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
	if len(fresh.written) > 0 {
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
func (w *manifestWriter) absorbable(candidates []int, fresh []entry) (absorbed []int) {
	if len(fresh) == 0 {
		return nil
	}
	room := w.split.most / 2
	for _, position := range slices.Backward(candidates) {
		m := &w.result.before[position]
		info, _ := w.parent.snapshot.Manifest(m.ID)
		extents := boxOf(m, len(w.old.counts))
		alone := func() bool { return len(w.old.extents.meeting(extents)) == 1 }
		if int(info.Refs) < room && info.Size < maxInlineBytes/2 && w.split.together(extents, fresh[0].index()) && alone() {
			absorbed, room = append(absorbed, position), room-int(info.Refs)
		}
		if len(absorbed) == maxAbsorbed {
			break
		}
	}
	return absorbed
}
