package rechunk

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/internal/shapes"
)

// RunShare cuts the tasks of a stage into a number of shares and runs one of them, skipping
// tasks that are finished. Stages and shares count from 0; with as many shares as the stage
// has tasks, share i is task i. All tasks of the stage before must be finished.
//
// A share can run any number of times, in several places at once, and even after
// [Job.Finish], when it does nothing. If the destination has been deleted, or another copy
// is overwriting it, it fails with [gozarr.ErrConflict].
func (j *Job) RunShare(ctx context.Context, stage, share, shares int) error {
	if stage < 0 || stage >= len(j.stages) {
		return fmt.Errorf("%w: no stage %d: the plan's stages are 0 to %d", gozarr.ErrInvalid, stage, len(j.stages)-1)
	}
	if share < 0 || share >= shares {
		return fmt.Errorf("%w: no share %d of %d: shares count from 0", gozarr.ErrInvalid, share, shares)
	}
	tasks := j.plan.tasks(stage)
	s := &shareRun{job: j, stage: stage, tasks: stretch{mulDiv(tasks, share, shares), mulDiv(tasks, share+1, shares)}}
	return j.run.Settle(ctx, s.run(ctx))
}

// A shareRun is one call of RunShare. One goroutine goes through the blocks in order and
// starts each when there is room for it, so tasks overlap, and end more or less in order.
type shareRun struct {
	job   *Job
	stage int
	tasks stretch
	group *errgroup.Group

	mu       sync.Mutex
	marked   []stretch
	progress Progress
}

func (s *shareRun) run(ctx context.Context) error {
	if err := s.job.run.Check(ctx); err != nil {
		return err
	}
	if err := s.job.verify(ctx); err != nil {
		return err
	}
	if s.stage > 0 {
		if err := s.job.requireComplete(ctx, s.stage-1); err != nil {
			return err
		}
	}
	unfinished, err := s.job.unfinished(ctx, s.stage, s.tasks)
	if err != nil {
		return err
	}
	total := s.job.plan.bytes(s.stage, s.tasks)
	s.progress = Progress{Stage: s.stage, Done: total, Total: total}
	for _, tasks := range unfinished {
		s.progress.Done = max(0, s.progress.Done-s.job.plan.bytes(s.stage, tasks))
	}
	s.job.progress(s.progress)

	s.group, ctx = errgroup.WithContext(ctx)
	s.group.Go(func() error {
		for _, p := range s.job.plan.stages[s.stage] {
			for _, tasks := range unfinished.touching(p.tasks) {
				if tasks = tasks.within(p.tasks); tasks.len() == 0 {
					continue
				}
				if err := s.startTasks(ctx, p, tasks); err != nil {
					return p.node.wrap(err)
				}
			}
		}
		if s.stage > 0 {
			return nil
		}
		return s.startFiles(ctx, unfinished)
	})
	err = s.group.Wait()
	s.job.remember(s.stage, s.marked)
	return err
}

// startTasks starts those of some tasks that have anything to read. Each of them answers
// for the empty ones before it, so a sparse array costs no more marks than it has chunks.
func (s *shareRun) startTasks(ctx context.Context, p *pass, tasks stretch) error {
	blocks := p.blocksOf(tasks)
	busy, err := s.job.busyBlocks(ctx, p, blocks)
	if err != nil {
		return err
	}
	queue := s.newBlockQueue(p)
	for blocks.len() > 0 {
		remaining := busy.touching(blocks)
		if len(remaining) == 0 {
			if err := queue.flush(ctx); err != nil {
				return err
			}
			return s.finish(ctx, p, tasks)
		}
		task := p.taskOf(remaining[0].within(blocks).from)
		own := p.blocksOf(stretch{task, task + 1})
		if err := s.startTask(ctx, queue, stretch{tasks.from, task + 1}, own, busy.touching(own)); err != nil {
			return err
		}
		tasks.from, blocks.from = task+1, own.to
	}
	return queue.flush(ctx)
}

// A taskRun is a task whose blocks are being started.
type taskRun struct {
	pass       *pass
	answersFor stretch // the tasks that the last of its blocks to end marks
	pending    atomic.Int64

	mover  *mover // nil until the first block starts
	commit func(context.Context) error
}

// startTask starts a task's busy blocks.
func (s *shareRun) startTask(ctx context.Context, queue *blockQueue, answersFor, blocks stretch, busy stretches) error {
	task := &taskRun{pass: queue.pass, answersFor: answersFor}
	for _, some := range busy {
		task.pending.Add(int64(some.within(blocks).len()))
	}
	for _, some := range busy {
		some = some.within(blocks)
		for block := some.from; block < some.to; block++ {
			if err := queue.add(ctx, task, block); err != nil {
				return err
			}
		}
	}
	return nil
}

// startBlock starts a block when there is room for it. It calls done once the block has been moved, or has failed.
func (s *shareRun) startBlock(ctx context.Context, task *taskRun, block int, done func()) error {
	memory, err := s.admit(ctx, task)
	if err != nil {
		done()
		return err
	}
	s.group.Go(func() error {
		defer s.job.slots.Release(1)
		p, err := task.pass, task.mover.move(ctx, block, memory)
		if done(); err != nil || task.pending.Add(-1) > 0 {
			return p.node.wrap(err)
		}
		if err := task.commit(ctx); err != nil {
			return p.node.wrap(err)
		}
		return p.node.wrap(s.finish(ctx, p, task.answersFor))
	})
	return nil
}

// admit takes a slot and the memory for one of a task's blocks.
func (s *shareRun) admit(ctx context.Context, task *taskRun) (memory loan, err error) {
	if task.mover == nil {
		if err := s.job.run.Check(ctx); err != nil {
			return loan{}, err
		}
		batch, commit := s.job.dst.Batch()
		if task.mover, err = s.job.newMover(task.pass, batch); err != nil {
			return loan{}, err
		}
		task.commit = commit
	}
	if err := s.job.slots.Acquire(ctx, 1); err != nil {
		return loan{}, err
	}
	if memory, err = task.mover.borrow(ctx); err != nil {
		s.job.slots.Release(1)
	}
	return memory, err
}

func (s *shareRun) finish(ctx context.Context, p *pass, tasks stretch) error {
	return s.record(ctx, tasks, p.bytes(tasks))
}

// record marks tasks as finished, and reports the bytes that they moved.
func (s *shareRun) record(ctx context.Context, tasks stretch, bytes int) error {
	if err := s.job.mark(ctx, s.stage, tasks); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.marked = append(s.marked, tasks)
	s.progress.Done = min(shapes.Add(s.progress.Done, bytes), s.progress.Total)
	s.job.progress(s.progress)
	return nil
}
