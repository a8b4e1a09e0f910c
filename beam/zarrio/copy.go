package zarrio

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/sdf"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/rechunk"
)

func init() {
	beam.RegisterDoFn(&stageFn{})
	beam.RegisterDoFn(&finishFn{})
}

// Copy copies the array or the group at one URL to another, as [rechunk.Copy] does, with each
// stage of the plan spread over the workers. Values go from store to store, and none through
// the runner. The spec's MaxMemory is for each worker process. Copy returns a
// PCollection<string> that holds the destination's URL once the copy is there.
//
// The plan is made and started when Copy is called, so that is when [rechunk.WithOverwrite]
// deletes. A job that failed is resumed by launching it again. An automatic compression is
// chosen then too, and the workers take it from the plan.
func Copy(ctx context.Context, s beam.Scope, srcURL, dstURL string, spec rechunk.Spec, opts ...rechunk.Option) (beam.PCollection, error) {
	return CopyFrom(ctx, s, Source{URL: srcURL}, dstURL, spec, opts...)
}

// CopyFrom is [Copy] for a source whose references may lead outside it.
func CopyFrom(ctx context.Context, s beam.Scope, from Source, dstURL string, spec rechunk.Spec, opts ...rechunk.Option) (beam.PCollection, error) {
	if format := formatAdapter.FindStringSubmatch(dstURL); format != nil {
		named := int(format[1][len("|zarr")] - '0')
		if spec.Format != 0 && spec.Format != named {
			return beam.PCollection{}, fmt.Errorf("%w: the copy is to be Zarr v%d, but the destination says zarr%d", gozarr.ErrInvalid, spec.Format, named)
		}
		spec.Format = named
	}
	src, from, err := from.open(ctx)
	if err != nil {
		return beam.PCollection{}, err
	}
	defer src.Close()
	dst, dstURL, err := openDestination(ctx, dstURL)
	if err != nil {
		return beam.PCollection{}, err
	}
	defer dst.Close()
	plan, err := rechunk.NewPlan(ctx, src, spec)
	if err != nil {
		return beam.PCollection{}, err
	}
	from.pin(src)
	encoded, err := plan.MarshalJSON()
	if err != nil {
		return beam.PCollection{}, err
	}
	job, err := plan.Start(ctx, src, dst, opts...)
	if err != nil {
		return beam.PCollection{}, err
	}
	address := jobAddress{Transform: rand.Text(), Source: from, Destination: dstURL, Plan: string(encoded), ID: job.ID()}

	s = s.Scope("zarrio.Copy")
	signal := beam.Create(s, int64(0))
	for i, stage := range plan.Stages() {
		s := s.Scope(fmt.Sprintf("Stage%d", i))
		signal = beam.ParDo(s, &stageFn{Job: address, Stage: i}, after(s, signal, stage.Tasks))
	}
	return beam.ParDo(s, &finishFn{address}, after(s, signal, 0)), nil
}

// A jobAddress lets a worker join a job.
type jobAddress struct {
	Transform   string
	Source      Source
	Destination string
	Plan        string
	ID          string
}

var jobs perProcess[*rechunk.Job]

func (a jobAddress) use(ctx context.Context, work func(*rechunk.Job) error) error {
	return jobs.use(ctx, a.Transform, []Source{a.Source, {URL: a.Destination}}, func(_ context.Context, stores []*blobstore.Store) (*rechunk.Job, error) {
		var plan rechunk.Plan
		if err := plan.UnmarshalJSON([]byte(a.Plan)); err != nil {
			return nil, err
		}
		return plan.Join(stores[0], stores[1], a.ID)
	}, work)
}

// stageFn runs the tasks of a stage. It emits nothing; its output is there to wait on.
type stageFn struct {
	numbered
	Job   jobAddress
	Stage int
}

func (f *stageFn) ProcessElement(ctx context.Context, tracker *sdf.LockRTracker, tasks int64, _ func(int64)) error {
	return claimEach(tracker, func(task int) error {
		return f.Job.use(ctx, func(job *rechunk.Job) error { return job.RunShare(ctx, f.Stage, task, int(tasks)) })
	})
}

type finishFn struct{ Job jobAddress }

func (f *finishFn) ProcessElement(ctx context.Context, _ int64, emit func(string)) error {
	err := f.Job.use(ctx, func(job *rechunk.Job) error { return job.Finish(ctx) })
	if err == nil {
		emit(f.Job.Destination)
	}
	return err
}
