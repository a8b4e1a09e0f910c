package dataset

import (
	"context"
	"maps"
	"slices"

	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/node"
)

// locateRows is how many rows of a ragged column Keys looks up at a time.
const locateRows = 1 << 16

// Keys returns the keys of the stored objects that hold the view's columns at its rows,
// sorted, and relative to the store. Only ragged columns need any I/O for it.
func (v *View) Keys(ctx context.Context) ([]string, error) {
	keys := keySet{}
	s := v.dataset.snapshot
	err := v.dataset.reads(ctx, func(ctx context.Context) error {
		for _, rows := range v.stretches() {
			for _, c := range v.columns {
				if !c.stored().IsRagged() {
					keys.add(s.arrays[partPath(rows.split, c.Name, samplesRole)], rows.from, rows.to)
				} else if err := keys.addRagged(ctx, s, c, rows); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(keys)), nil
}

type keySet map[string]bool

// add adds the objects of an array that hold [from, to) along its first axis.
func (keys keySet) add(a *array.Array, from, to int) {
	rows := boxes.Box{Start: make([]int, len(a.Shape())), Shape: a.Shape()}
	rows.Start[0], rows.Shape[0] = from, to-from
	if rows.Count() == 0 {
		return
	}
	for coords := range boxes.ChunksOf(a.Grid(), rows).Points() {
		keys[node.Key(a.Path(), a.Metadata().ChunkKey(coords))] = true
	}
}

func (keys keySet) addRagged(ctx context.Context, s *snapshot, c Column, all stretch) error {
	keys.add(s.arrays[partPath(all.split, c.Name, startRole)], all.from, all.to)
	keys.add(s.arrays[partPath(all.split, c.Name, shapeRole)], all.from, all.to)
	for from := all.from; from < all.to; from += locateRows {
		e, err := s.locate(ctx, all.split, c, sequence(from, min(from+locateRows, all.to)))
		if err != nil {
			return err
		}
		for _, r := range e.runs() {
			keys.add(e.values, r.from, r.to)
		}
	}
	return nil
}

func sequence(from, to int) []int {
	list := make([]int, to-from)
	for i := range list {
		list[i] = from + i
	}
	return list
}
