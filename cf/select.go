package cf

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/sched"
)

// Select returns the part of the variable that the selectors pick. It reads only the coordinates that
// they name. A dimension can be selected along once, and a selection that holds nothing is an error.
func (v *Variable) Select(ctx context.Context, sel ...Selector) (*Variable, error) {
	if len(sel) == 0 && len(v.dataset.disputed) == 0 {
		return v, nil
	}
	d, err := v.dataset.narrow(ctx, []*source{v.source}, sel)
	if err != nil {
		return nil, v.fail(err)
	}
	for dim := range d.picks {
		if v.isSlicedApart(dim) {
			return nil, v.fail(selectedTwice(dim))
		}
	}
	return &Variable{source: v.source, dataset: d, own: v.own}, nil
}

// Slice is [Variable.Select] by position, with the selectors of a read of [Variable.Array]. Each must
// take one axis. Those for dimensions that are already selected along must be [array.All].
func (v *Variable) Slice(positions ...array.Selector) (*Variable, error) {
	resolved, err := v.array.Resolve(positions...)
	if err != nil {
		return nil, err
	}
	if err := v.dataset.checkLengths([]*source{v.source}); err != nil {
		return nil, v.fail(err)
	}
	picks, d, own := v.picks(), v.dataset.withOwnPicks(), make([]array.Pick, len(v.dims))
	copy(own, v.own)
	for axis, p := range resolved {
		switch {
		case p.Rank != 1:
			return nil, v.fail(fmt.Errorf("%w: points and masks over several dimensions", gozarr.ErrUnsupported))
		case isWhole(p, v.array.Shape()[axis]), v.padded && p.Len == 1:
			continue
		case axis == len(v.dims):
			return nil, v.fail(fmt.Errorf("%w: its last axis lies within its values, and cannot be selected along", gozarr.ErrInvalid))
		case !isWhole(picks[axis], v.shape[axis]):
			return nil, v.fail(selectedTwice(v.dims[axis]))
		}
		if v.isSoleName(axis) {
			d.picks[v.dims[axis]] = p
		} else {
			own[axis] = p
		}
	}
	return &Variable{source: v.source, dataset: d, own: own}, nil
}

// withOwnPicks returns a copy of the dataset whose picks can be changed.
func (d *Dataset) withOwnPicks() *Dataset {
	own := *d
	own.picks = map[string]array.Pick{}
	maps.Copy(own.picks, d.picks)
	return &own
}

// A target is what a selector's name stands for: a dimension, a coordinate, or both.
type target struct {
	coordinate *source // nil for a dimension that has none
	along      *source // a source that has the dimension; nil for a scalar coordinate
	axis       int
}

// narrow applies selectors to the dimensions and coordinates of some of the dataset's sources.
func (d *Dataset) narrow(ctx context.Context, of []*source, sel []Selector) (*Dataset, error) {
	if err := d.checkLengths(of); err != nil {
		return nil, err
	}
	targets := make([]target, len(sel))
	for i, s := range sel {
		var err error
		if targets[i], err = d.target(of, s); err != nil {
			return nil, err
		}
	}
	if err := loadIndexes(ctx, targets); err != nil {
		return nil, err
	}
	narrowed := d.withOwnPicks()
	for i, t := range targets {
		p, err := t.pick(ctx, sel[i])
		if err == nil && t.along != nil {
			err = narrowed.setPick(t.along, t.axis, p)
		}
		if err != nil {
			return nil, fmt.Errorf("select %.100q: %w%s", sel[i], err, d.otherWays(t, sel[i]))
		}
	}
	return narrowed, nil
}

// otherWays adds to the failure to select by label along a dimension that has no coordinate of its own.
// It names the coordinates that lie along it, such as the names of stations.
func (d *Dataset) otherWays(t target, sel Selector) string {
	if t.coordinate != nil || sel.form == formIndex {
		return ""
	}
	along := d.views(func(c *source) bool { return c.isCoordinate && slices.Equal(c.dims, []string{sel.name}) })
	if len(along) == 0 {
		return ""
	}
	return "; or select by a coordinate along it: " + thereAre(namesOf(along))
}

func (d *Dataset) target(of []*source, sel Selector) (target, error) {
	if sel.form == 0 || sel.name == "" {
		return target{}, fmt.Errorf("%w: a selector has no name", gozarr.ErrInvalid)
	}
	isCoordinate := func(c *source) bool {
		return c.isCoordinate && slices.ContainsFunc(of, func(s *source) bool { return c.liesWithin(s.dims) })
	}
	if c := d.source(sel.name); c != nil && sel.form != formIndex && isCoordinate(c) {
		switch len(c.dims) {
		case 0:
			return target{coordinate: c}, nil
		case 1:
			return target{coordinate: c, along: c}, nil
		}
		return target{}, fmt.Errorf("%w: coordinate %q has the %d dimensions %q, and only one with a single dimension can be selected by; select along those dimensions instead",
			gozarr.ErrUnsupported, c.name, len(c.dims), c.dims)
	}
	var known []string
	for _, s := range of {
		if axis := slices.Index(s.dims, sel.name); axis >= 0 {
			return target{along: s, axis: axis}, nil
		}
		known = append(known, s.dims...)
	}
	what := "dimension"
	if sel.form != formIndex {
		what, known = "dimension or coordinate", append(known, namesOf(d.views(isCoordinate))...)
	}
	slices.SortFunc(known, strings.Compare)
	return target{}, unknownName(what, sel.name, slices.DeleteFunc(slices.Compact(known), func(name string) bool { return name == "" }))
}

// indexCrew reads coordinates side by side. Its goroutines mostly wait for the store.
var indexCrew = sched.NewCrew(max(16, runtime.GOMAXPROCS(0)))

// loadIndexes reads the coordinates that are not yet in memory, in one round trip.
func loadIndexes(ctx context.Context, targets []target) error {
	var cold []*source
	for _, t := range targets {
		if t.coordinate != nil && !t.coordinate.index.started() {
			cold = append(cold, t.coordinate)
		}
	}
	if len(cold) < 2 {
		return nil
	}
	return indexCrew.Run(ctx, len(cold), func(ctx context.Context, items iter.Seq[int]) error {
		for i := range items {
			if _, err := cold[i].loadIndex(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func (t target) pick(ctx context.Context, sel Selector) (array.Pick, error) {
	if sel.form == formIndex {
		return t.resolve(sel.positions)
	}
	if t.coordinate == nil {
		return pickPositions(sel, t.along.shape[t.axis])
	}
	ix, err := t.coordinate.loadIndex(ctx)
	if err != nil {
		return array.Pick{}, err
	}
	return ix.pick(sel)
}

// resolve checks a selector of positions along the target's dimension.
func (t target) resolve(positions array.Selector) (array.Pick, error) {
	picks, err := t.along.array.Resolve(append(make([]array.Selector, t.axis), positions)...)
	if err != nil {
		return array.Pick{}, err
	}
	if picks[t.axis].Rank != 1 {
		return array.Pick{}, fmt.Errorf("%w: the selector takes more than one dimension", gozarr.ErrInvalid)
	}
	if picks[t.axis].Len == 0 {
		return array.Pick{}, fmt.Errorf("%w: the selection is empty", gozarr.ErrBounds)
	}
	return picks[t.axis], nil
}

// setPick records what is selected along a source's axis, and so along that dimension of all the others.
func (d *Dataset) setPick(along *source, axis int, p array.Pick) error {
	dim := along.dims[axis]
	if _, taken := d.picks[dim]; taken {
		return selectedTwice(dim)
	}
	d.picks[dim] = p
	return nil
}

// checkLengths refuses sources that disagree about the length of a dimension with each other, or with
// any coordinate or bounds. Their values would be matched with the wrong labels.
func (d *Dataset) checkLengths(of []*source) error {
	for dim, users := range d.disputed {
		i := slices.IndexFunc(users, func(u dimensionUser) bool { return slices.Contains(of, u.source) })
		for _, u := range users {
			if i >= 0 && u.length != users[i].length && (!u.isData() || slices.Contains(of, u.source)) {
				return fmt.Errorf("%w: dimension %q has length %d in %q and %d in %q", gozarr.ErrCorrupt, dim, users[i].length, users[i].name, u.length, u.name)
			}
		}
	}
	return nil
}

func selectedTwice(dim string) error {
	return fmt.Errorf("%w: dimension %q is selected along twice", gozarr.ErrInvalid, dim)
}
