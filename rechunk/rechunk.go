// Package rechunk copies an array or a hierarchy between stores within a memory budget,
// changing its chunks, shards, compression or Zarr version on the way. Of labelled data it can
// take a subset, by variable, place and date.
//
// [Copy] does it in one process. To spread the work, make a [Plan], [Plan.Start] it, give
// each worker a share of each stage with [Job.RunShare], and call [Job.Finish].
//
// Metadata is written last, so a copy that fails or is killed does not open as an array
// or a group, and starting the same plan again resumes it. The source is only read, and
// must not change meanwhile.
//
// A [Draft] gives the same way of publishing to workers that compute a new array's values
// themselves.
//
// The node to copy is at the root of its store, and so is the copy. Use
// [blobstore.Store.Sub] for a node further down. A copy that lies inside a hierarchy gets the
// groups that are missing above it. The root of that hierarchy is the nearest folder named
// like "a.zarr", or else the nearest group, or else the root of a zip archive.
package rechunk

import (
	"context"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
)

// Spec says how a copy differs from its source. The zero Spec changes nothing.
type Spec struct {
	// Chunks is the shape of the chunks, or of the inner chunks if there are shards.
	// A coordinate of the arrays that it applies to becomes one chunk, unless it is large.
	Chunks Lengths
	// Shards is the shape of the shards. Lengths by position must be multiples of the
	// chunks'; lengths by name are rounded up to that. If none are given, the source's
	// shards are kept as long as the chunks divide them and the format is 3.
	Shards Lengths
	// NoShards drops the source's shards.
	NoShards bool
	// Compression replaces all of the source's codecs. It is written as in [array.Spec].
	// [array.AutoCompression] gives each array what [array.Array.ChooseCompression] picks for it.
	Compression string
	// Format is the Zarr version, 2 or 3.
	Format int
	// MaxMemory bounds the bytes that a [Job] holds, with room left for the garbage
	// collector. The default is 1 GiB, or what one chunk or shard needs, up to 8 GiB.
	MaxMemory int

	// Variables limits the copy of a group to these arrays, and to the coordinates, bounds and grid
	// mappings that they need, as [cf.Dataset.Subset] does. They may lie in one subgroup, as "surface/t2m"
	// does, and then also bring what they need from the groups above.
	Variables []string
	// Select limits it to a part of each array. Each entry is written as [cf.ParseSelector] reads it and
	// [cf.Selector.String] spells it, such as "lat=-35..65". Chunks and Shards apply to what it leaves.
	//
	// With Variables or Select the source must be a group, and other subgroups are left out.
	Select []string

	intoRepository bool // see For
}

// For returns the spec adapted to what a destination can hold, as [Copy] does by itself. Most stores
// hold anything. An Icechunk session takes Zarr v3 with chunk keys such as "c/0/1" and strict JSON,
// and no other files. The plan warns of whatever that leaves out or changes.
func (s Spec) For(dst *blobstore.Store) Spec {
	s.intoRepository = node.InRepository(dst)
	return s
}

// Progress tells how far a share of a stage has come, in bytes of values before
// compression. The first report of a share counts the tasks that were finished earlier.
type Progress struct {
	Stage       int
	Done, Total int
}

// An Option changes how a plan is carried out.
type Option func(*options)

type options struct {
	overwrite bool
	progress  func(Progress)
	chosen    func(path, compression string)
	warn      func(gozarr.Warning)
}

func applyOptions(opts []Option) options {
	o := options{progress: func(Progress) {}, chosen: func(_, _ string) {}, warn: func(gozarr.Warning) {}}
	for _, opt := range opts {
		opt(&o)
	}
	return o
}

// WithOverwrite deletes the node or the unfinished copy at the destination, once all
// checks have passed. A folder that holds anything else is still refused.
func WithOverwrite() Option { return func(o *options) { o.overwrite = true } }

// WithProgress calls report after each task. Calls for one share do not overlap.
func WithProgress(report func(Progress)) Option { return func(o *options) { o.progress = report } }

// WithWarnings calls report with each of [Plan.Warnings] when a copy starts or resumes, and with
// any about the groups above the destination, such as one that needs consolidating again.
func WithWarnings(report func(gozarr.Warning)) Option {
	return func(o *options) {
		if report != nil {
			o.warn = report
		}
	}
}

// Copy plans a copy and carries it out, or resumes it.
func Copy(ctx context.Context, src, dst *blobstore.Store, spec Spec, opts ...Option) error {
	plan, err := NewPlan(ctx, src, spec.For(dst))
	if err != nil {
		return err
	}
	job, err := plan.Start(ctx, src, dst, opts...)
	if err != nil {
		return err
	}
	for stage := range plan.stages {
		if err := job.RunShare(ctx, stage, 0, 1); err != nil {
			return err
		}
	}
	return job.Finish(ctx)
}
