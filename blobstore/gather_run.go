package blobstore

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/gozarr/gozarr/internal/pool"
)

// A Run is objects that lie so close together in one file that they are best fetched with one
// request: see [Cost]. [Store.Gather] finds them.
type Run struct {
	// Keys has the objects' positions among the keys that were given to Gather, in ascending order.
	Keys []int
	// Size is the length of the request, and the memory that the run takes once it is fetched.
	Size int

	target  *referent
	members []*member // by offset
	fetched atomic.Pointer[fetchedRun]
}

type fetchedRun struct {
	data []byte  // from the first member's offset on
	errs []error // for each member
}

func newRun(target *referent, members []*member, end int64) *Run {
	r := &Run{Size: int(end - members[0].ref.Offset), target: target, members: members}
	for place, m := range members {
		m.run, m.place = r, place
		r.Keys = append(r.Keys, m.positions...)
	}
	slices.Sort(r.Keys)
	return r
}

// Fetch reads the run into memory, and holds the target to what each reference records of it.
// A failure is reported by the reads of the objects that it affects.
func (r *Run) Fetch(ctx context.Context) {
	f := &fetchedRun{data: pool.Get(r.Size), errs: make([]error, len(r.members))}
	if !r.fetch(ctx, f, int64(r.Size)) {
		pool.Put(f.data)
		return
	}
	r.fetched.Store(f)
}

// fetch reads the run's first n bytes. It reports false if it was cancelled.
func (r *Run) fetch(ctx context.Context, f *fetchedRun, n int64) bool {
	from := r.members[0].ref.Offset
	v, err := r.target.open(ctx, Reference{Offset: from, Length: n}, Info{})
	if err != nil {
		for i := range f.errs {
			f.errs[i] = err
		}
		return ctx.Err() == nil
	}
	defer v.close()
	err = v.readAt(ctx, f.data[:n], 0)
	var present int64 // how much of the run the members take that pass their checks
	for i, m := range r.members {
		if f.errs[i] == nil {
			own := referredVersion{ref: m.ref, target: r.target, object: v.object}
			f.errs[i] = r.target.fail(own.verify(ctx))
		}
		if f.errs[i] == nil {
			present = max(present, m.end()-from)
		}
	}
	// A target that has lost its end still has the objects before that.
	if seen, ok := observe(ctx, v.object); err != nil && ok && seen.Size >= 0 && seen.Size < from+n && present > 0 && present < n {
		return r.fetch(ctx, f, present)
	}
	for i := range f.errs {
		if f.errs[i] == nil {
			f.errs[i] = err
		}
	}
	return ctx.Err() == nil
}

// Release frees the memory of a fetched run. No read of its objects may be under way, and later
// ones send their own requests.
func (r *Run) Release() {
	if f := r.fetched.Swap(nil); f != nil {
		pool.Put(f.data)
	}
}

// reference returns a member's bytes as an inline reference, if they have been fetched.
func (r *Run) reference(m *member) (Reference, error) {
	f := r.fetched.Load()
	if f == nil {
		return m.ref, nil
	}
	if err := f.errs[m.place]; err != nil {
		return Reference{}, err
	}
	start := m.ref.Offset - r.members[0].ref.Offset
	return Reference{Data: f.data[start : start+m.ref.Length], Length: m.ref.Length}, nil
}
