package cf

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cf/internal/grow"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/intent"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/internal/wording"
	"github.com/gozarr/gozarr/metadata"
)

// An appendPlan is an append that has been checked against one state of the destination.
type appendPlan struct {
	*appending
	arrays map[string]*metadata.Array // the destination's own metadata
	// growing are the variables that have the dimension, and fixed the source's others.
	growing, fixed []*transfer
	// length is the destination's. The source's first steps are present there, and the rest are added.
	length, present, added int
	warnings               []gozarr.Warning
}

func (a *appending) plan(ctx context.Context, target *grow.Target) (*appendPlan, error) {
	p := &appendPlan{appending: a, arrays: map[string]*metadata.Array{}}
	dst, err := p.openDestination(ctx)
	if err != nil {
		return nil, err
	}
	if err := target.Check(p.arrays); err != nil {
		return nil, err
	}
	if err := p.findLength(dst); err != nil {
		return nil, err
	}
	src, err := a.sourceFor(dst)
	if err != nil {
		return nil, err
	}
	steps, err := p.pair(ctx, dst, src)
	if err != nil {
		return nil, err
	}
	for _, t := range p.fixed {
		if difference, err := t.compare(ctx, 0, 0); err != nil {
			return nil, err
		} else if difference != "" {
			return nil, fmt.Errorf("%w: %q does not have the dimension %q, so it must be the same in both, but %s", gozarr.ErrInvalid, t.dst.name, p.dimension, difference)
		}
	}
	if p.present, err = p.findPresent(ctx, steps); err != nil {
		return nil, err
	}
	p.added = steps - p.present
	if p.added > 0 && dst.source(p.dimension) == nil {
		if url := target.HolderOf(ctx, p.dimension, p.length); url != "" {
			p.warn(gozarr.WarnLeftOut, p.path, "the coordinate %q lies in a group above, %s, so it does not grow; append to that group too", p.dimension, url)
		}
	}
	return p, p.check(ctx)
}

// openDestination reads each array's own documents, since those are what an append changes.
func (p *appendPlan) openDestination(ctx context.Context) (*Dataset, error) {
	members, err := tree.Scan(ctx, p.st, p.path, true)
	if err != nil {
		return nil, err
	}
	var sources []*source
	for _, m := range members {
		name := node.Relative(p.path, m.Path)
		switch {
		case m.Err != nil:
			return nil, m.Err
		case m.Node.Array == nil:
		case !strings.Contains(name, "/"):
			a, err := array.FromMetadata(p.st, m.Path, m.Node.Array, p.budget)
			if err != nil {
				return nil, err
			}
			p.arrays[name], sources = m.Node.Array, append(sources, newSource(name, a))
		case slices.Contains(m.Node.Array.DimensionNames(), p.dimension):
			p.warn(gozarr.WarnLeftOut, m.Path, "it has the dimension %q but lies in a subgroup, so it does not grow", p.dimension)
		}
	}
	return newDataset(nil, sources), nil
}

func (p *appendPlan) warn(kind gozarr.WarningKind, path, format string, args ...any) {
	p.warnings = append(p.warnings, gozarr.Warning{Kind: kind, Path: path, Message: fmt.Sprintf(format, args...)})
}

func (p *appendPlan) findLength(dst *Dataset) error {
	var first *source
	for _, s := range dst.sources {
		axis := slices.Index(s.dims, p.dimension)
		switch {
		case axis < 0 || p.dimension == "":
		case !s.isSoleName(axis):
			return s.fail(fmt.Errorf("%w: it has the dimension %q twice, so it cannot grow along it", gozarr.ErrUnsupported, p.dimension))
		case first == nil:
			first, p.length = s, s.shape[axis]
		case s.shape[axis] != p.length:
			return grow.Inconsistent{Err: fmt.Errorf("%w: along %q, %q has the length %d and %q has %d", gozarr.ErrCorrupt, p.dimension, first.name, p.length, s.name, s.shape[axis])}
		}
	}
	if first != nil {
		return nil
	}
	var names []string
	for _, d := range dst.Dimensions() {
		names = append(names, d.Name)
	}
	return unknownName("dimension", p.dimension, names)
}

// pair matches the variables by name, and returns how many steps the source has.
func (p *appendPlan) pair(ctx context.Context, dst, src *Dataset) (int, error) {
	steps, scalar := stepsIn(src, p.dimension)
	for _, s := range dst.sources {
		if src.source(s.name) == nil && slices.Contains(s.dims, p.dimension) {
			return 0, fmt.Errorf("%w: the source lacks %q, and every variable along %q must grow; %s", gozarr.ErrInvalid, s.name, p.dimension, thereAre(namesOf(src.Variables())))
		}
	}
	for _, v := range src.Variables() {
		s := dst.source(v.name)
		if s == nil {
			return 0, fmt.Errorf("%w: the source has %q, which the destination lacks; %s", gozarr.ErrInvalid, v.name, thereAre(namesOf(dst.Variables())))
		}
		repeats := -1
		if scalar || v.isCoordinate { // One that is the same all day, such as ERA5's expver, often comes as a scalar.
			repeats = steps
		}
		t, err := p.newTransfer(v, s, repeats)
		switch {
		case err != nil:
			return 0, v.fail(err)
		case t.axis < 0 && s.isGridMapping: // Its value means nothing.
			p.compareProjections(v.source, s)
		case t.axis < 0:
			p.fixed = append(p.fixed, t)
		case len(p.growing) > 0 && t.shape[t.axis] != steps:
			return 0, fmt.Errorf("%w: in the source, %q has %s and %q has %d", gozarr.ErrInvalid, p.growing[0].dst.name, wording.Count(steps, "step"), s.name, t.shape[t.axis])
		default:
			p.growing, steps = append(p.growing, t), t.shape[t.axis]
		}
	}
	if src.group == nil {
		return steps, nil
	}
	for m, err := range src.group.Members(ctx) {
		if err != nil {
			return 0, err
		}
		if m.Node.Group != nil {
			p.warn(gozarr.WarnLeftOut, node.Key(src.group.Path(), m.Path), "a subgroup of the source is not appended")
		}
	}
	return steps, nil
}

// check encodes all that is to be added, and keeps its digests.
func (p *appendPlan) check(ctx context.Context) error {
	if p.added == 0 {
		return nil
	}
	advance := p.meter(false)
	for _, t := range p.growing {
		if err := t.check(ctx, p.present, p.length, p.added, advance); err != nil {
			return t.dst.fail(err)
		}
	}
	return nil
}

func (p *appendPlan) write(ctx context.Context, guard func(context.Context) error) error {
	advance := p.meter(true)
	for _, t := range p.growing {
		if err := t.write(ctx, guard, advance); err != nil {
			return t.dst.fail(err)
		}
	}
	return nil
}

// meter returns a function that reports so many more bytes as done.
func (p *appendPlan) meter(writing bool) func(bytes int) {
	progress := AppendProgress{Writing: writing}
	for _, t := range p.growing {
		shape := slices.Clone(t.shape)
		shape[t.axis] = p.added
		progress.Total += t.bytesIn(shape)
	}
	advance := func(bytes int) {
		if progress.Done += bytes; p.onProgress != nil {
			p.onProgress(progress)
		}
	}
	advance(0)
	return advance
}

func (p *appendPlan) intent() intent.Intent {
	in := intent.Intent{Dimension: p.dimension, From: p.length, To: p.length + p.added, Axes: map[string]int{}}
	sums := map[string]uint64{}
	for _, t := range p.growing {
		in.Axes[t.dst.name] = t.axis
		for _, piece := range t.pieces {
			sums[t.dst.name] += piece.digest
		}
	}
	for _, name := range slices.Sorted(maps.Keys(sums)) {
		in.Digest += fmt.Sprintf("%016x", sums[name])
	}
	return in
}
