package chunkio

import (
	"context"

	"github.com/gozarr/gozarr/internal/shapes"
)

// A Run is several stored objects that one request brings into memory, as blobstore.Run does.
type Run interface {
	Fetch(ctx context.Context)
	Release()
}

// EachOfRun fetches a run of some size, and has work read n objects from it, none larger than the
// chain's. It holds the memory for all of that at once, so the reads take no more from the budget.
func (c *Chain) EachOfRun(ctx context.Context, t *Task, run Run, size, n int, work Work) error {
	// Each object under way is copied out of the run, and then decoded.
	each := shapes.Add(min(c.Size, size), c.Innermost().decodingBytes())
	return t.hold(ctx, size, each, n, func() error {
		run.Fetch(ctx)
		defer run.Release()
		t.prepaid = true
		defer func() { t.prepaid = false }()
		return t.EachInMemory(ctx, n, work)
	})
}
