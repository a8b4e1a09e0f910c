package inspect

import (
	"cmp"
	"context"
	"errors"
	"math/big"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/dataset"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

// The kinds of finding, besides those of [dataset.ProblemKind].
const (
	Corrupt     = "corrupt"     // an object or a document that is damaged
	Unreadable  = "unreadable"  // one that the store would not give
	Unsupported = "unsupported" // a node that cannot be decoded, and so not checked
	Missing     = "missing"     // a chunk that is not stored
	Stray       = "stray"       // an object that belongs to no node
	Stale       = "stale"       // a node whose consolidated copy differs from it
)

// A Finding is something that [Hierarchy.Verify] noticed.
type Finding struct {
	Kind string `json:"kind"`
	// Key is an object's key or a node's path.
	Key    string `json:"key"`
	Detail string `json:"detail,omitempty"`
	// Fatal is false for what a healthy store may have too.
	Fatal bool `json:"fatal"`
}

// VerifyOptions adjust a verification. The callbacks are never called concurrently.
type VerifyOptions struct {
	// Strict makes missing chunks and stray objects fatal. In a dataset, a missing
	// chunk always is.
	Strict bool
	// MaxMissing is how many missing chunks of each array are named. The rest are counted.
	MaxMissing int
	Report     func(Finding)
	// Progress, if set, is told of each object that has been looked at.
	Progress func()
}

// Verified sums up a verification.
type Verified struct {
	OK      bool  `json:"ok"`
	Arrays  int   `json:"arrays"`
	Objects int64 `json:"objects"` // chunks and shards that were decoded or tried
	// Counts has the number of findings of each kind, with every missing chunk.
	Counts map[string]*big.Int `json:"counts"`
	// Listed is false if the store cannot be listed. Every key of each grid was then
	// tried, and nothing stray or stale could be found.
	Listed bool `json:"listed"`
}

const maxShardsRead = 8

type verifier struct {
	*Hierarchy
	VerifyOptions
	arrays []*arrayCheck // by member; nil for all but arrays
	// reading admits the shards that are read into memory of our own, outside any budget.
	reading chan struct{}

	mu     sync.Mutex
	result Verified
}

// Verify decodes every stored chunk. It finds them by listing, so its cost does not
// depend on the size of a sparse grid. An error means that it could not finish.
func (h *Hierarchy) Verify(ctx context.Context, opts VerifyOptions) (Verified, error) {
	v := &verifier{Hierarchy: h, VerifyOptions: opts, arrays: make([]*arrayCheck, len(h.Members))}
	v.reading = make(chan struct{}, maxShardsRead)
	v.result = Verified{OK: true, Listed: true, Counts: map[string]*big.Int{}}
	inDataset := make([]bool, len(h.Members))
	for i, m := range h.Members {
		inDataset[i] = IsDataset(m.Node) || i > 0 && inDataset[h.owner(m.Path)]
		if m.Err != nil {
			v.fail(m.Path, m.Err, m.Err.Error())
		} else if m.Node.Array != nil {
			v.arrays[i] = v.newArrayCheck(m, opts.Strict || inDataset[i])
			v.result.Arrays++
		}
	}

	err := v.inParallel(ctx, v.checkListed)
	if errors.Is(err, gozarr.ErrUnsupported) {
		v.result.Listed = false
		err = v.inParallel(ctx, v.checkGrids)
	}
	if err != nil {
		return v.result, err
	}
	v.checkMissing(ctx)
	for _, m := range h.Members {
		if m.Node.Group != nil {
			v.checkGroup(ctx, m)
		}
	}
	return v.result, ctx.Err()
}

// inParallel runs the tasks that a producer starts. Starting one waits for room.
func (v *verifier) inParallel(ctx context.Context, produce func(ctx context.Context, start func(task func())) error) error {
	var workers errgroup.Group
	workers.SetLimit(max(node.Concurrency(v.Store), runtime.GOMAXPROCS(0)))
	err := produce(ctx, func(task func()) {
		workers.Go(func() error { task(); return nil })
	})
	return cmp.Or(workers.Wait(), err, ctx.Err())
}

func (v *verifier) checkListed(ctx context.Context, start func(func())) error {
	for entry, err := range v.Store.List(ctx, "") {
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		i := v.owner(entry.Key)
		name, c := node.Relative(v.Members[i].Path, entry.Key), v.arrays[i]
		switch {
		case node.IsDocument(name):
			continue
		case v.Members[i].Node.Group != nil:
			v.report(Finding{Stray, entry.Key, "belongs to no array", v.Strict})
		case c == nil: // the node itself has been reported
		default:
			coords, problem := c.parse(name)
			if problem != "" {
				v.report(Finding{Stray, entry.Key, problem, v.Strict})
				break
			}
			c.notePresent(coords)
			if c.decodable {
				start(func() {
					v.checkObject(ctx, c, coords, entry.Key)
					v.advance()
				})
				continue
			}
		}
		v.advance()
	}
	return nil
}

func (v *verifier) checkGrids(ctx context.Context, start func(func())) error {
	for _, c := range v.arrays {
		if c == nil || !c.decodable {
			continue
		}
		for coords := range c.array.Grid().All() {
			if err := ctx.Err(); err != nil {
				return err
			}
			start(func() {
				if v.checkObject(ctx, c, coords, c.key(coords)) {
					c.notePresent(coords)
				}
				v.advance()
			})
		}
	}
	return nil
}

func (v *verifier) checkGroup(ctx context.Context, m group.Member) {
	if IsDataset(m.Node) {
		problems, err := dataset.Check(ctx, v.Store, m.Path)
		if err != nil && ctx.Err() == nil {
			v.fail(m.Path, err, err.Error())
		}
		for _, p := range problems {
			v.report(Finding{string(p.Kind), node.Key(m.Path, p.Path), p.Message, true})
		}
	}
	// A v2 group's copy is a document of its own, which may not have been read.
	if !v.result.Listed || m.Node.Format() == 3 && m.Node.Group.Consolidated() == nil {
		return
	}
	var stale []string
	g, err := group.Open(ctx, v.Store, m.Path)
	if err == nil {
		stale, err = g.Stale(ctx)
	}
	if err != nil && ctx.Err() == nil {
		v.fail(m.Path, err, err.Error())
	}
	for _, path := range stale {
		v.report(Finding{Stale, node.Key(m.Path, path), "the consolidated metadata of /" + m.Path + " is out of date", true})
	}
}

// fail reports an error under the kind that it wraps.
func (v *verifier) fail(key string, err error, detail string) {
	kind := Unreadable
	switch {
	case errors.Is(err, gozarr.ErrCorrupt):
		kind = Corrupt
	case errors.Is(err, gozarr.ErrUnsupported), errors.Is(err, gozarr.ErrTooLarge):
		kind = Unsupported
	}
	v.report(Finding{kind, key, detail, true})
}

func (v *verifier) report(f Finding) { v.reportMany(f, big.NewInt(1)) }

func (v *verifier) reportMany(f Finding, count *big.Int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if before := v.result.Counts[f.Kind]; before != nil {
		count = new(big.Int).Add(before, count)
	}
	v.result.Counts[f.Kind] = count
	v.result.OK = v.result.OK && !f.Fatal
	v.Report(f)
}

func (v *verifier) advance() {
	if v.Progress != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.Progress()
	}
}

// CountObjects returns how often Verify will report progress, at the price of a listing.
func (h *Hierarchy) CountObjects(ctx context.Context) (int64, error) {
	root, err := h.Describe(ctx, true)
	if err == nil {
		return root.Stored.Objects, nil
	}
	if !errors.Is(err, gozarr.ErrUnsupported) {
		return 0, err
	}
	total := 0
	for _, m := range h.Members {
		if m.Node.Array != nil {
			if a, err := h.readable(m); err == nil {
				total = shapes.Add(total, shapes.Count(a.Grid().Counts()))
			}
		}
	}
	return int64(total), nil
}
