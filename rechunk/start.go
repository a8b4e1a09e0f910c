package rechunk

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/internal/compress/contentcoding"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
	"github.com/gozarr/gozarr/internal/staging"
	"github.com/gozarr/gozarr/internal/wording"
)

// Check returns the error that [Plan.Start] would refuse with. It changes nothing. If
// there is none, [WithWarnings] hears what it would hear from Start.
func (p *Plan) Check(ctx context.Context, src, dst *blobstore.Store, opts ...Option) error {
	o := applyOptions(opts)
	if _, _, err := p.inspect(ctx, src, dst, o); err != nil {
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
	want, state, err := p.inspect(ctx, src, dst, o)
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

// inspect makes every check of the two stores, and returns the claim that this copy needs.
func (p *Plan) inspect(ctx context.Context, src, dst *blobstore.Store, o options) (want staging.Claim, state staging.State, err error) {
	if len(p.nodes) == 0 {
		return want, state, errEmptyPlan
	}
	if err := p.checkApart(src, dst, o.overwrite); err != nil {
		return want, state, err
	}
	if o.overwrite {
		if err := checkLinks(ctx, src, dst); err != nil {
			return want, state, err
		}
	}
	paths := []string{node.CopyFolder}
	for _, n := range p.nodes {
		paths = append(paths, n.Path)
		for _, f := range n.Files {
			paths = append(paths, f.Key)
		}
	}
	if err := node.CheckApart(ctx, dst, paths); err != nil {
		return want, state, err
	}
	if state, err = staging.Inspect(ctx, dst); err != nil {
		return want, state, err
	}
	if want, err = p.claim(ctx, src); err != nil {
		return want, state, err
	}
	switch {
	case state.Claim != nil && !o.overwrite:
		if err = sameCopy(dst, *state.Claim, want); err == nil {
			err = checkResumable(ctx, dst, *state.Claim)
		}
	case state.Claim == nil && state.Occupied:
		err = checkOccupant(ctx, dst, o.overwrite)
	}
	if err == nil && o.overwrite && (state.Claim != nil || state.Occupied) {
		err = node.CheckDelete(ctx, dst, "")
	}
	return want, state, err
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

func (p *Plan) claim(ctx context.Context, src *blobstore.Store) (staging.Claim, error) {
	// It is the same copy whether its codecs were chosen or named.
	named := *p
	named.chosen, named.nodes = nil, nil
	for _, n := range p.nodes {
		quiet := *n
		quiet.Warnings = nil
		named.nodes = append(named.nodes, &quiet)
	}
	encoded, err := named.MarshalJSON()
	if err != nil {
		return staging.Claim{}, err
	}
	sample, err := p.sampleSource(ctx, src)
	return staging.Claim{Source: src.URL(), Plan: digest(encoded), Sample: sample}, err
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// sampleSource digests the size and the tail, where checksums and shard indexes are, of a
// few chunks and documents. That tells a source that was written anew under the same metadata from the
// one a copy began with. It cannot notice every changed chunk.
func (p *Plan) sampleSource(ctx context.Context, src *blobstore.Store) (string, error) {
	const arrays, tailBytes = 4, 4096
	var keys []string
	if root := p.nodes[0]; root.Consolidated && root.source.Format() == 2 {
		keys = append(keys, node.Zmetadata) // which may be the only document
	}
	passes := p.stages[0]
	for i := 0; i < len(passes); i += shapes.CeilDiv(len(passes), arrays) {
		keys = append(keys, node.Key(passes[i].node.Path, map[int]string{2: node.Zarray, 3: node.ZarrJSON}[passes[i].in.Format()]))
		for _, coords := range passes[i].node.samples(passes[i].sourceGrid) {
			keys = append(keys, passes[i].sourceKeys.Spellings(coords)...)
		}
	}
	tail := func(key string) ([]byte, error) {
		object, err := src.Snapshot(new(contentcoding.Request).In(ctx), key, blobstore.Info{})
		if err != nil {
			return nil, err
		}
		defer object.Close()
		info, err := object.Info(ctx)
		if err != nil {
			return nil, err
		}
		data := make([]byte, min(info.Size, tailBytes))
		if len(data) > 0 {
			err = object.ReadAt(ctx, data, info.Size-int64(len(data)))
		}
		return fmt.Appendf(data, "%s %d\n", key, info.Size), err
	}
	tails := make([][]byte, len(keys))
	var group errgroup.Group
	for i, key := range keys {
		group.Go(func() (err error) {
			if tails[i], err = tail(key); errors.Is(err, gozarr.ErrNotFound) {
				tails[i], err = nil, nil
			}
			return err
		})
	}
	err := group.Wait()
	return digest(slices.Concat(tails...)), err
}
