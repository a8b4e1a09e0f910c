package rechunk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/internal/wording"
)

// Check returns the error that [Plan.Start] would refuse with. It changes nothing. If
// there is none, [WithWarnings] hears what it would hear from Start.
func (p *Plan) Check(ctx context.Context, src, dst *blobstore.Store, opts ...Option) error {
	o := applyOptions(opts)
	p, _, _, err := p.inspect(ctx, src, dst, o)
	if err != nil {
		return err
	}
	return p.warn(ctx, dst, o)
}

// warn reports the plan's warnings, and then those about the groups above the destination.
func (p *Plan) warn(ctx context.Context, dst *blobstore.Store, o options) error {
	root := p.nodes[0].copy
	above, err := staging.WarningsAbove(ctx, dst, root, root.Group != nil)
	for _, w := range append(p.Warnings(), above...) {
		o.warn(w)
	}
	return err
}

// Start claims an empty destination for the plan. If the destination holds an unfinished
// copy with the same plan and source, the job carries on with that one, so any number of
// processes may start a plan at once; [WithOverwrite] is for one of them to do beforehand.
//
// Anything else at the destination is [gozarr.ErrExists], and stores that overlap are
// [gozarr.ErrInvalid], as is a destination on local disk that lies inside an array.
func (p *Plan) Start(ctx context.Context, src, dst *blobstore.Store, opts ...Option) (*Job, error) {
	o := applyOptions(opts)
	p, want, state, err := p.inspect(ctx, src, dst, o)
	if err != nil {
		return nil, err
	}
	if o.overwrite && (state.Claim != nil || state.Occupied) {
		if err := staging.Clear(ctx, dst, state); err != nil {
			return nil, err
		}
		state.Claim = nil
	}
	if state.Claim == nil {
		claim, err := staging.Begin(ctx, dst, want)
		if err != nil {
			return nil, err
		}
		if err := sameCopy(dst, claim, want); err != nil {
			return nil, err
		}
		state.Claim = &claim
	}
	job, err := p.Join(src, dst, state.Claim.Run, opts...)
	if err != nil {
		return nil, err
	}
	job.verified = true
	for _, path := range slices.Sorted(maps.Keys(p.chosen)) {
		o.chosen(path, p.chosen[path])
	}
	if err := p.warn(ctx, dst, o); err != nil {
		return nil, err
	}
	return job, nil
}

// verify makes sure, once, that a job was joined with the plan and the source that it was
// started with. A source that a worker cannot see would otherwise read as the fill value.
func (j *Job) verify(ctx context.Context) error {
	j.verifying.Lock()
	defer j.verifying.Unlock()
	if j.verified {
		return nil
	}
	started, err := j.run.Claim(ctx)
	if err != nil {
		return err
	}
	own, err := j.plan.claim(ctx, j.src)
	switch {
	case err != nil:
		return err
	case own.Plan != started.Plan:
		return fmt.Errorf("%w: the job was started with another plan", gozarr.ErrInvalid)
	case own.Sample != started.Sample:
		return fmt.Errorf("%w: %s does not hold the source that the job was started with", gozarr.ErrInvalid, j.src.URL())
	}
	j.verified = true
	return nil
}

// inspect makes every check of the two stores. It returns the plan to carry out, which is p or the
// one that an earlier release began the same copy with, and the claim that it needs.
func (p *Plan) inspect(ctx context.Context, src, dst *blobstore.Store, o options) (_ *Plan, want staging.Claim, state staging.State, err error) {
	if err := p.checkPlaces(ctx, src, dst, o.overwrite); err != nil {
		return nil, want, state, err
	}
	if state, err = staging.Inspect(ctx, dst); err != nil {
		return nil, want, state, err
	}
	want, err = p.claim(ctx, src)
	resumes := state.Claim != nil && !o.overwrite
	if err == nil && resumes && state.Claim.Source == want.Source && state.Claim.Plan != want.Plan {
		p = p.toResume(ctx, src, *state.Claim)
		want, err = p.claim(ctx, src)
	}
	switch {
	case err != nil:
	case resumes:
		if err = sameCopy(dst, *state.Claim, want); err == nil {
			err = checkResumable(ctx, dst, *state.Claim)
		}
	case state.Claim == nil && state.Occupied:
		err = checkOccupant(ctx, dst, o.overwrite)
	}
	if err == nil && o.overwrite && (state.Claim != nil || state.Occupied) {
		err = node.CheckDelete(ctx, dst, "")
	}
	return p, want, state, err
}

// checkPlaces refuses stores that overlap, and names that the destination cannot tell apart.
func (p *Plan) checkPlaces(ctx context.Context, src, dst *blobstore.Store, overwrite bool) error {
	if len(p.nodes) == 0 {
		return errEmptyPlan
	}
	inRepository := node.InRepository(dst)
	if inRepository {
		if err := cmp.Or(node.CheckWritable(dst), p.checkFitsIcechunk()); err != nil {
			return err
		}
	}
	// No commit changes a snapshot, so one can be copied over itself.
	if fromSnapshot := node.InRepository(src) && !src.Writable(); !inRepository || !fromSnapshot {
		if err := p.checkApart(src, dst, overwrite); err != nil {
			return err
		}
	}
	if overwrite && !inRepository {
		if err := checkLinks(ctx, src, dst); err != nil {
			return err
		}
		if err := checkTargets(ctx, src, dst); err != nil {
			return err
		}
	}
	paths := []string{node.CopyFolder}
	for _, n := range p.nodes {
		paths = append(paths, n.Path)
		for _, f := range n.Files {
			paths = append(paths, f.Key)
		}
	}
	return node.CheckApart(ctx, dst, paths)
}

func checkResumable(ctx context.Context, dst *blobstore.Store, claim staging.Claim) error {
	run, err := staging.Join(dst, claim.Run)
	if err == nil && errors.Is(run.Check(ctx), gozarr.ErrConflict) {
		err = fmt.Errorf("%w: %s holds an unfinished copy that was partly deleted; overwrite it (%s) to start again", gozarr.ErrExists, dst.URL(), wording.OverwriteCopy)
	}
	return err
}

func checkOccupant(ctx context.Context, dst *blobstore.Store, overwrite bool) error {
	published, err := staging.Published(ctx, dst)
	if err != nil {
		return err
	}
	if !published {
		if folder, err := node.ListFolder(ctx, dst, ""); err != nil {
			return err
		} else if folder.Unfinished == "" {
			return fmt.Errorf("%w: %s is not empty, and is no Zarr array or group", gozarr.ErrExists, dst.URL())
		}
	}
	if !overwrite {
		return fmt.Errorf("%w: %s; copy to another place, or overwrite it (%s)", gozarr.ErrExists, dst.URL(), wording.OverwriteCopy)
	}
	return nil
}

func sameCopy(dst *blobstore.Store, have, want staging.Claim) error {
	var difference string
	switch {
	case have.Source == "":
		difference = "made by something else"
	case have.Source != want.Source:
		difference = "of " + have.Source
	case have.Plan != want.Plan:
		difference = "with another layout or memory budget, with other codecs, with another selection, or of a source whose metadata has changed or that has other files"
	case have.Sample != want.Sample:
		difference = "of a source whose chunks have changed"
	default:
		return nil
	}
	return fmt.Errorf("%w: %s holds an unfinished copy %s; overwrite it (%s) to start again", gozarr.ErrExists, dst.URL(), difference, wording.OverwriteCopy)
}
