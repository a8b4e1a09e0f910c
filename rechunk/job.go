package rechunk

import (
	"context"
	"errors"
	"fmt"
	"path"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/chunkio/stored"
	"github.com/gozarr/gozarr/internal/staging"
)

// syncsAtOnce is enough waiting writes for a disk to sync several in one go.
const syncsAtOnce = 16

// A Job is a plan that has been started on two stores. It is safe for concurrent use, and
// all its calls share the plan's memory budget.
type Job struct {
	plan     *Plan
	src, dst *blobstore.Store
	run      staging.Run
	progress func(Progress)
	warn     func(gozarr.Warning)

	budget  *array.Budget
	buffers *buffers
	slots   *semaphore.Weighted // blocks under way
	// prefetcher holds the source objects that neighbouring blocks fetch together.
	prefetcher *stored.Prefetcher

	verifying sync.Mutex
	verified  bool

	stages   []stageRecord
	listings sync.Map // *pass to *listing
}

// A stageRecord is what a job has learnt of a stage from the destination.
type stageRecord struct {
	mu       sync.Mutex
	read     bool
	finished stretches
	complete bool
}

// Join returns a started job, in another process for one, from its [Job.ID]. It does no
// I/O; the first use of the job checks that the plan and the source are the job's own.
func (p *Plan) Join(src, dst *blobstore.Store, id string, opts ...Option) (*Job, error) {
	if len(p.nodes) == 0 {
		return nil, errEmptyPlan
	}
	run, err := staging.Join(dst, id)
	if err != nil {
		return nil, err
	}
	// Enough blocks to keep the processors busy while others wait for a store.
	slots := 2 * runtime.GOMAXPROCS(0)
	if dst.Durable() {
		slots = max(slots, syncsAtOnce)
	}
	for _, st := range []*blobstore.Store{src, dst} {
		if st.Cost("").Waits {
			slots = max(slots, st.MaxRequests())
		}
	}
	inFlight, prefetched := p.memory.InFlight, p.memory.InFlight/4
	if src.Gathers() {
		inFlight -= prefetched
	}
	o := applyOptions(opts)
	return &Job{
		plan: p, src: src, dst: dst, run: run, progress: o.progress, warn: o.warn,
		budget:  array.NewBudget(array.Limits{Bytes: inFlight}),
		buffers: newBuffers(p.memory.Blocks),
		slots:   semaphore.NewWeighted(int64(slots)),
		stages:  make([]stageRecord, len(p.stages)),

		prefetcher: stored.NewPrefetcher(src, prefetched),
	}, nil
}

// ID names the job for [Plan.Join]. It is no secret.
func (j *Job) ID() string { return j.run.ID() }

// Finished tasks are recorded as objects named for a stretch of them.
func (j *Job) marksKey(stage int) string { return j.run.Key("done/" + strconv.Itoa(stage)) }

func (j *Job) mark(ctx context.Context, stage int, tasks stretch) error {
	return j.dst.Put(ctx, fmt.Sprintf("%s/%d-%d", j.marksKey(stage), tasks.from, tasks.to), []byte("done"))
}

func (j *Job) readMarks(ctx context.Context, stage int) (stretches, error) {
	var marks []stretch
	for entry, err := range j.dst.List(ctx, j.marksKey(stage)) {
		if err != nil {
			return nil, err
		}
		var tasks stretch
		if _, err := fmt.Sscanf(path.Base(entry.Key), "%d-%d", &tasks.from, &tasks.to); err == nil {
			marks = append(marks, tasks)
		}
	}
	return merge(marks), nil
}

// unfinished returns the tasks of a share that remain. It asks the destination once for
// each stage, since a worker may be handed its tasks one at a time.
func (j *Job) unfinished(ctx context.Context, stage int, share stretch) (stretches, error) {
	record := &j.stages[stage]
	record.mu.Lock()
	defer record.mu.Unlock()
	if !record.read {
		finished, err := j.readMarks(ctx, stage)
		if err != nil {
			return nil, err
		}
		record.finished, record.read = finished, true
	}
	return record.finished.missing(share), nil
}

// remember adds tasks that the job has marked to those it found marked.
func (j *Job) remember(stage int, tasks []stretch) {
	record := &j.stages[stage]
	record.mu.Lock()
	defer record.mu.Unlock()
	record.finished = merge(append(record.finished, tasks...))
}

// requireComplete fails unless all tasks of a stage, and so of those before, are finished.
// Whoever finds that they are leaves a note, which spares the others the listing.
func (j *Job) requireComplete(ctx context.Context, stage int) error {
	record := &j.stages[stage]
	record.mu.Lock()
	defer record.mu.Unlock()
	if record.complete {
		return nil
	}
	note := j.marksKey(stage) + ".all"
	_, err := j.dst.Stat(ctx, note)
	if errors.Is(err, gozarr.ErrNotFound) {
		var finished stretches
		if finished, err = j.readMarks(ctx, stage); err != nil {
			return err
		}
		tasks := j.plan.tasks(stage)
		if gaps := finished.missing(stretch{0, tasks}); len(gaps) > 0 {
			return fmt.Errorf("%w: stage %d is not finished: %d of its %d tasks remain, starting with task %d",
				gozarr.ErrInvalid, stage, gaps.len(), tasks, gaps[0].from)
		}
		err = j.dst.Put(ctx, note, []byte("done"))
	}
	record.complete = err == nil
	return err
}
