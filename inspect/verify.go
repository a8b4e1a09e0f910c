package inspect

import (
	"cmp"
	"context"
	"math/big"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/chunkio/stored"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/internal/sched"
	"github.com/gozarr/gozarr/internal/shapes"
)

// Verify decodes every stored chunk of the array or the hierarchy at the root of a store, and
// checks its metadata. It finds the chunks by listing, so its cost does not depend on the size
// of a sparse grid. Damage is in the report; an error means that it could not finish.
func Verify(ctx context.Context, st *blobstore.Store, opts ...Option) (Report, error) {
	o := applyOptions(opts)
	h, err := load(ctx, st, o)
	if err != nil {
		return Report{}, err
	}
	v := &verifier{
		hierarchy: h, options: o, shardReads: make(chan struct{}, maxShardReads),
		report: Report{OK: true, Listed: true, Counts: map[FindingKind]*big.Int{}},
		meter:  meter{report: o.progress}, appends: map[int]intent.Intent{},
	}
	if err := v.run(ctx); err != nil {
		return Report{}, err
	}
	slices.SortStableFunc(v.report.Findings, func(a, b Finding) int { return strings.Compare(a.Key, b.Key) })
	return v.report, nil
}

const maxShardReads = 8

// A verifier is one run of [Verify].
type verifier struct {
	hierarchy
	options
	arrays []*arrayCheck // by member; nil for all but arrays

	// shardReads admits the shards that are read into memory of our own, outside any budget.
	shardReads chan struct{}
	// listingBegan tells a listing that broke off from a store that gives none.
	listingBegan bool
	appends      map[int]intent.Intent // by member, for the groups that have been asked about

	mu     sync.Mutex // guards what follows, and the callbacks
	report Report
	meter  meter
}

func (v *verifier) run(ctx context.Context) (err error) {
	v.openArrays()
	if v.progress != nil {
		if v.meter.total, err = v.countObjects(ctx); err != nil {
			return err
		}
	}
	err = v.inParallel(ctx, v.checkListed)
	if node.CannotList(v.store, err) && !v.listingBegan {
		v.report.Listed = false
		err = v.inParallel(ctx, v.checkGrids)
	}
	if err != nil {
		return err
	}
	for _, c := range v.arrays {
		if c != nil && (v.report.Listed || c.decodable) {
			v.checkMissing(ctx, c)
		}
	}
	v.checkConventions(ctx)
	for _, m := range v.Members {
		if m.Node.Group != nil {
			v.checkConsolidated(ctx, m)
		}
	}
	return ctx.Err()
}

// openArrays prepares a check for each array, and reports the nodes that cannot be used.
func (v *verifier) openArrays() {
	v.arrays = make([]*arrayCheck, len(v.Members))
	dense := make([]bool, len(v.Members)) // whether every chunk at or beneath a member must be stored
	dense[0] = v.strict
	for i, m := range v.Members {
		dense[i] = dense[v.Owner(m.Path)] || v.objects[i].EveryChunk
		if m.Err != nil {
			v.fail(m.Path, m.Err)
		} else if m.Node.Array != nil {
			v.arrays[i] = v.newArrayCheck(m, dense[i])
			v.report.Arrays++
		}
	}
}

// countObjects returns how many objects will be looked at.
func (v *verifier) countObjects(ctx context.Context) (int, error) {
	count := 0
	for entry, err := range v.store.List(ctx, "") {
		if node.CannotList(v.store, err) {
			return v.countGridCells(), nil
		} else if err != nil {
			return 0, err
		}
		if !v.IsDocument(entry.Key) {
			count++
		}
	}
	return count, nil
}

func (v *verifier) countGridCells() (count int) {
	for _, c := range v.arrays {
		if c != nil && c.decodable {
			count = shapes.Add(count, shapes.Count(c.array.Grid().Counts()))
		}
	}
	return count
}

// A task is the check of one object.
type task func(context.Context)

// inParallel runs the tasks that a producer starts. Starting one waits for a free worker. A panic,
// as in a callback, stops the work, and is raised again here once the workers have ended.
func (v *verifier) inParallel(ctx context.Context, produce func(context.Context, *checkQueue) error) error {
	workCtx, stop := context.WithCancel(ctx)
	workers, workCtx := errgroup.WithContext(workCtx)
	workers.SetLimit(max(requestsAtOnce(v.store, ""), runtime.GOMAXPROCS(0)))
	defer func() { // This matters only if the producer panics.
		stop()
		_ = workers.Wait()
	}()
	queue := &checkQueue{start: func(ctx context.Context, check task) {
		workers.Go(func() error {
			return sched.Catch(func() error { check(ctx); return nil })
		})
	}}
	if v.store.Gathers() {
		queue.prefetcher = stored.NewPrefetcher(v.store, prefetchBytes)
	}
	err := produce(workCtx, queue)
	if err == nil {
		err = queue.flush(workCtx)
	}
	return cmp.Or(sched.Rethrow(workers.Wait()), err, ctx.Err())
}

// checkListed checks every object in the store but the metadata documents.
func (v *verifier) checkListed(ctx context.Context, queue *checkQueue) error {
	for entry, err := range v.store.List(ctx, "") {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		v.listingBegan = true
		if v.IsDocument(entry.Key) {
			if path.Base(entry.Key) == intent.Name {
				v.appendIn(ctx, v.Owner(entry.Key))
			}
			continue
		}
		c, coords := v.identify(ctx, entry.Key)
		if c == nil || !c.decodable {
			v.advance()
			continue
		}
		err := queue.add(ctx, entry.Key, func(ctx context.Context) {
			v.checkObject(ctx, c, coords, entry.Key)
			v.advance()
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// identify notes a listed object as present, and returns its array and coordinates. If the
// object is no chunk it returns nil, after reporting it if it is stray.
func (v *verifier) identify(ctx context.Context, key string) (*arrayCheck, []int) {
	stray := func(detail string) (*arrayCheck, []int) {
		v.note(Finding{Stray, key, detail, v.strict})
		return nil, nil
	}
	owner := v.Owner(key)
	if v.Members[owner].Node.Group != nil {
		if v.claimed(key) {
			return nil, nil
		}
		return stray("belongs to no array")
	}
	c := v.arrays[owner]
	if c == nil { // The node itself has been reported.
		return nil, nil
	}
	coords, isChunk := c.keys.Parse(key)
	if !isChunk {
		return stray("is not a chunk of the array")
	}
	if !c.array.Grid().Contains(coords) {
		if v.isGrowing(ctx, v.Members[owner].Path) {
			return nil, nil
		}
		return stray("lies outside the array's shape")
	}
	c.notePresent(coords)
	return c, coords
}

// checkGrids tries every key of every array, for a store that cannot list.
func (v *verifier) checkGrids(ctx context.Context, queue *checkQueue) error {
	for _, c := range v.arrays {
		if c == nil || !c.decodable {
			continue
		}
		for coords := range c.array.Grid().All() {
			if err := ctx.Err(); err != nil {
				return err
			}
			key := c.keys.Key(coords)
			err := queue.add(ctx, key, func(ctx context.Context) {
				if v.checkObject(ctx, c, coords, key) {
					c.notePresent(coords)
				}
				v.advance()
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkConsolidated reports the nodes whose copies in a group are out of date.
func (v *verifier) checkConsolidated(ctx context.Context, m tree.Member) {
	// A v2 group's copy is a document of its own, which may not have been read.
	if !v.report.Listed || m.Node.Format() == 3 && m.Node.Group.Consolidated() == nil {
		return
	}
	var stale []string
	g, err := group.Open(ctx, v.store, m.Path)
	if err == nil {
		stale, err = g.Stale(ctx)
	}
	if err != nil && ctx.Err() == nil {
		v.fail(m.Path, err)
	}
	for _, path := range stale {
		if v.isGrowing(ctx, node.Key(m.Path, path)) {
			continue
		}
		v.note(Finding{Stale, node.Key(m.Path, path), "the consolidated metadata of /" + m.Path + " is out of date", true})
	}
}
