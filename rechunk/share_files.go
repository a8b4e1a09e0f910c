package rechunk

import (
	"context"
	"fmt"
	"math/bits"
	"sync/atomic"

	"github.com/gozarr/gozarr/internal/node/files"
)

// The bounds on the buffer that a file passes through. A longer file is copied piece by piece.
const (
	minFileBuffer = 64 << 10
	maxFileBuffer = 32 << 20
)

// startFiles starts those of the first stage's unfinished tasks that copy files.
func (s *shareRun) startFiles(ctx context.Context, unfinished stretches) error {
	all := s.job.plan.files.tasks
	for _, tasks := range unfinished.touching(all) {
		tasks = tasks.within(all)
		for task := tasks.from; task < tasks.to; task++ {
			if err := s.startFileTask(ctx, task); err != nil {
				return err
			}
		}
	}
	return nil
}

// startFileTask starts a task's files. The last of them to end marks the task.
func (s *shareRun) startFileTask(ctx context.Context, task int) error {
	j := s.job
	planned := j.plan.files.batches[task-j.plan.files.tasks.from]
	keys := make([]string, len(planned))
	for i, f := range planned {
		keys[i] = f.Key
	}
	if err := j.run.Check(ctx); err != nil {
		return err
	}
	if err := j.run.AnnounceFiles(ctx, task, keys); err != nil {
		return err
	}
	batch, commit := j.dst.Batch()
	var pending atomic.Int64
	pending.Store(int64(len(planned)))
	for _, f := range planned {
		if err := j.slots.Acquire(ctx, 1); err != nil {
			return err
		}
		// Powers of two give few sizes, so that buffers are used again.
		size := 1 << bits.Len64(uint64(min(max(f.Size, minFileBuffer), maxFileBuffer)-1))
		memory, err := j.buffers.borrow(ctx, min(size, j.buffers.limit))
		if err != nil {
			j.slots.Release(1)
			return err
		}
		s.group.Go(func() error {
			defer j.slots.Release(1)
			err := files.Copy(ctx, j.src, batch, files.File(f), memory.buffer)
			memory.release()
			if err != nil {
				return fmt.Errorf("copy the file %q: %w", f.Key, err)
			}
			if pending.Add(-1) > 0 {
				return nil
			}
			if err := commit(ctx); err != nil {
				return err
			}
			done := stretch{task, task + 1}
			return s.record(ctx, done, j.plan.files.bytes(done))
		})
	}
	return nil
}
