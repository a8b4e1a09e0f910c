package blobstore

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/sched"
)

// These are in overheads of a request, and match how the ranges of a shard are merged.
const (
	// longestRun makes a request efficient, and leaves a large read many requests to send at once.
	longestRun = 32
	// longestCopied bounds the objects in a run where requests do not wait. A longer one is read
	// into its reader's buffer sooner than it is copied there.
	longestCopied = 8
)

// mostInlineKept bounds the inline data that a gathering keeps for one key.
const mostInlineKept = 128

// sampleStep is the distance between the pairs of keys that mayHaveRuns looks up.
const sampleStep = 61

// Gathers reports whether [Store.Gather] may find any runs, as it does in a store over an [Index].
func (s *Store) Gathers() bool {
	_, ok := s.current().backend.(*indexed)
	return ok
}

// Gather prepares to read many objects, and returns the runs among them, in the order of their
// first keys. No run is longer than maxSize, and no key is in two. Gather reads only the index.
//
// The objects are then read as usual, but with the context that it returns. One whose run has been
// fetched costs no request. Nothing fails here: each read gives the error that it would have given.
func (s *Store) Gather(ctx context.Context, keys []string, maxSize int) (context.Context, []*Run) {
	s = s.current()
	x, ok := s.backend.(*indexed)
	if !ok || len(keys) < 2 || !s.mayHaveRuns(ctx, x, keys) {
		return ctx, nil
	}
	g := &gathering{members: make(map[string]*member, len(keys))}
	g.outer, _ = ctx.Value(gatheringKey{x}).(*gathering)
	members := make([]member, 0, len(keys))
	for position, key := range keys {
		full, err := s.resolve(ctx, key)
		if err != nil {
			continue
		}
		m := g.members[full]
		if m == nil {
			members = append(members, member{key: full})
			m = &members[len(members)-1]
			g.members[full] = m
		}
		m.positions = append(m.positions, position)
	}
	x.findAll(ctx, members)
	var runs []*Run
	for neighbours := range byTarget(members) {
		// The guard comes first. If it refuses, each read says so.
		if target, err := x.referent(ctx, &neighbours[0].ref); err == nil {
			runs = appendRuns(runs, target, neighbours, int64(maxSize))
		}
	}
	slices.SortFunc(runs, func(a, b *Run) int { return a.Keys[0] - b.Keys[0] })
	return context.WithValue(ctx, gatheringKey{x}, g), runs
}

// mayHaveRuns reports false for many local objects of which a sample are all inline or at the start of
// a file, as a repository's own chunks are. To gather those would cost a good part of reading them,
// and a run that the sample misses costs only some more reads of a disk.
func (s *Store) mayHaveRuns(ctx context.Context, x *indexed, keys []string) bool {
	if len(keys) < 2*sampleStep || x.cost("").Waits {
		return true
	}
	var sample []member
	for i := 1; i < len(keys); i += sampleStep {
		for _, key := range keys[i-1 : i+1] { // Any one key may be the first of its file.
			if full, err := s.resolve(ctx, key); err == nil {
				sample = append(sample, member{key: full})
			}
		}
	}
	x.findAll(ctx, sample)
	return slices.ContainsFunc(sample, func(m member) bool { return m.ref.Offset > 0 })
}

// A gathering is what one call of Gather has learned. It travels in the context of the reads.
type gathering struct {
	members map[string]*member // by the backend's key
	outer   *gathering         // the one in the context of that call
}

type gatheringKey struct{ *indexed }

// A member is one object of a gathering.
type member struct {
	key       string
	positions []int // in the caller's keys

	known bool // ref and err are the index's answer
	ref   Reference
	err   error

	run   *Run // nil if it has no neighbour
	place int  // among the members of the run
}

// findAll asks the index about many keys at once, since each may need another manifest. It stops at
// the first failure, which the other keys may well repeat.
func (x *indexed) findAll(ctx context.Context, members []member) {
	goroutines := runtime.GOMAXPROCS(0)
	if x.base.remote {
		goroutines = max(goroutines, x.base.maxRequests)
	}
	_ = sched.NewCrew(goroutines).Run(ctx, len(members), func(ctx context.Context, items iter.Seq[int]) error {
		for i := range items {
			m := &members[i]
			ref, err := x.find(ctx, m.key)
			if err != nil && ctx.Err() != nil {
				return err // The failure may be another key's.
			}
			if len(ref.Data) <= mostInlineKept {
				ref.Data = bytes.Clone(ref.Data) // Or it would keep its whole manifest in memory.
				m.known, m.ref, m.err = true, ref, err
			}
			if err != nil && err != gozarr.ErrNotFound {
				return err
			}
		}
		return nil
	})
}

// byTarget yields the members that are ranges of one target, by offset, wherever there are several.
func byTarget(members []member) iter.Seq[[]*member] {
	type location struct{ key, url string }
	ranges := map[location][]*member{}
	for i := range members {
		if m := &members[i]; m.known && m.err == nil && !m.ref.inline() && m.ref.Length > 0 {
			at := location{m.ref.Key, m.ref.URL}
			ranges[at] = append(ranges[at], m)
		}
	}
	return func(yield func([]*member) bool) {
		for _, neighbours := range ranges {
			if len(neighbours) < 2 {
				continue
			}
			slices.SortFunc(neighbours, func(a, b *member) int {
				return cmp.Or(cmp.Compare(a.ref.Offset, b.ref.Offset), cmp.Compare(a.ref.Length, b.ref.Length), strings.Compare(a.key, b.key))
			})
			if !yield(neighbours) {
				return
			}
		}
	}
}

// appendRuns merges the ranges of one target, which are sorted by offset and may overlap.
func appendRuns(runs []*Run, target *referent, ranges []*member, maxSize int64) []*Run {
	cost := target.store.backend.cost(target.key)
	gap := min(cost.Overhead, maxSize)
	if gap <= maxSize/longestRun {
		maxSize = gap * longestRun
	}
	longest := maxSize
	if !cost.Waits {
		longest = min(longest, longestCopied*cost.Overhead)
	}
	ranges = slices.DeleteFunc(ranges, func(m *member) bool { return m.ref.Length > longest })
	for len(ranges) > 0 {
		from, to, n := ranges[0].ref.Offset, ranges[0].end(), 1
		for ; n < len(ranges) && ranges[n].ref.Offset-to <= gap && ranges[n].end()-from <= maxSize; n++ {
			to = max(to, ranges[n].end())
		}
		if n > 1 {
			runs = append(runs, newRun(target, ranges[:n], to))
		}
		ranges = ranges[n:]
	}
	return runs
}

func (m *member) end() int64 { return m.ref.Offset + m.ref.Length }

// find returns the reference to an object, which is inline if the object's run has been fetched.
func (x *indexed) find(ctx context.Context, key string) (Reference, error) {
	var known *member
	g, _ := ctx.Value(gatheringKey{x}).(*gathering)
	for ; g != nil && known == nil; g = g.outer {
		if m := g.members[key]; m != nil && m.known {
			known = m
		}
	}
	if known == nil {
		return x.lookUp(ctx, key)
	}
	if x.writer != nil { // The key may have been written since.
		if ref, err := x.lookUp(ctx, key); err != nil || known.run == nil || !ref.equal(&known.ref) {
			return ref, err
		}
	}
	if known.run != nil {
		return known.run.reference(known)
	}
	return known.ref, known.err
}
