package inspect

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/cmd/gozarr/internal/tile"
	"github.com/gozarr/gozarr/group"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/shapes"
)

// An arrayCheck is the state of one array's verification.
type arrayCheck struct {
	array     *array.Array
	parseKey  func(name string) ([]int, bool)
	strides   []int // of the grid
	decodable bool
	dense     bool // a missing chunk is fatal

	mu sync.Mutex
	// present has each stored object's place in C order, which saturates on a grid of
	// more than 2^63.
	present []int
}

// newArrayCheck returns nil for an array whose keys cannot even be told.
func (v *verifier) newArrayCheck(m group.Member, dense bool) *arrayCheck {
	a, unusable := v.readable(m, array.WithMissingChunksAsErrors())
	if unusable != nil {
		v.fail(m.Path, unusable, cause(unusable))
	}
	keys, err := node.NewChunkKeys("", m.Node.Array)
	if a == nil || err != nil {
		return nil
	}
	return &arrayCheck{array: a, parseKey: keys.Parse, strides: shapes.Strides(a.Grid().Counts()), decodable: unusable == nil, dense: dense}
}

func (c *arrayCheck) key(coords []int) string {
	return node.Key(c.array.Path(), c.array.Metadata().ChunkKey(coords))
}

// parse returns the coordinates of an object, or why it is stray.
func (c *arrayCheck) parse(name string) (coords []int, problem string) {
	coords, ok := c.parseKey(name)
	switch {
	case !ok:
		return nil, "is not a chunk of the array"
	case !c.array.Grid().Contains(coords):
		return nil, "lies outside the array's shape"
	}
	return coords, ""
}

func (c *arrayCheck) notePresent(coords []int) {
	place := 0
	for axis, coord := range coords {
		place = shapes.Add(place, shapes.Mul(coord, c.strides[axis]))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.present = append(c.present, place)
}

// checkObject reports what is wrong with an object, and returns whether it exists.
func (v *verifier) checkObject(ctx context.Context, c *arrayCheck, coords []int, key string) (exists bool) {
	var err, hole error
	if c.dense && !slices.Equal(c.array.Chunks(), c.array.Metadata().Grid().Chunks) {
		// Only a read notices an absent chunk inside a shard, and it decodes all the rest.
		if err = v.readShard(ctx, c, coords); errors.Is(err, gozarr.ErrNotFound) {
			hole, err = err, c.array.VerifyObject(ctx, coords)
		}
	} else {
		err = c.array.VerifyObject(ctx, coords)
	}
	switch {
	case ctx.Err() != nil:
		return false
	case errors.Is(err, gozarr.ErrNotFound) && !v.result.Listed:
		return false
	case err != nil:
		v.fail(key, err, objectCause(err))
	case hole != nil:
		v.report(Finding{Missing, key, "the shard lacks some of its chunks", true})
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.result.Objects++
	return true
}

// objectCause drops the array and the key, which a finding has already.
func objectCause(err error) string {
	if inner := errors.Unwrap(err); inner != nil {
		return cause(inner)
	}
	return err.Error()
}

func (v *verifier) readShard(ctx context.Context, c *arrayCheck, coords []int) error {
	v.reading <- struct{}{}
	defer func() { <-v.reading }()
	sel := make([]array.Selector, len(coords))
	for axis, coord := range coords {
		start, length := c.array.Grid().Extent(axis, coord)
		sel[axis] = array.Range(start, shapes.Add(start, length))
	}
	view, err := tile.Select(c.array, sel...)
	if err != nil {
		return err
	}
	for _, err := range view.ForReading(scanBoxBytes / 2).Read(ctx) {
		if err != nil {
			return err
		}
	}
	return nil
}

// checkMissing names the first absent objects of each array, and counts the rest.
func (v *verifier) checkMissing(ctx context.Context) {
	for _, c := range v.arrays {
		if c == nil || !v.result.Listed && !c.decodable {
			continue
		}
		slices.Sort(c.present)
		exact, _ := slices.BinarySearch(c.present, math.MaxInt)
		present := slices.Compact(c.present[:exact])
		left := Product(c.array.Grid().Counts())
		left.Sub(left, big.NewInt(int64(len(present)+len(c.present)-exact)))
		detail := "reads as the fill value"
		if c.dense {
			detail = ""
		}

		place, named := 0, 0
		for coords := range c.array.Grid().All() {
			if left.Sign() == 0 || named == v.MaxMissing || ctx.Err() != nil {
				break
			}
			if place++; len(present) > 0 && present[0] == place-1 {
				present = present[1:]
				continue
			}
			left.Sub(left, big.NewInt(1))
			named++
			if err := v.obstruction(ctx, c.key(coords)); err != nil {
				v.fail(c.key(coords), err, err.Error())
			} else {
				v.report(Finding{Missing, c.key(coords), detail, c.dense})
			}
		}
		if left.Sign() > 0 && ctx.Err() == nil {
			rest := fmt.Sprintf("%s more not named here", humanize.BigComma(new(big.Int).Set(left)))
			v.reportMany(Finding{Missing, c.array.Path(), rest, c.dense}, left)
		}
	}
}

// obstruction finds what a listing of local disk passes over and a read fails on, such
// as a broken link in place of a chunk.
func (v *verifier) obstruction(ctx context.Context, key string) error {
	if !v.Store.Remote() {
		if _, err := v.Store.Stat(ctx, key); errors.Is(err, gozarr.ErrCorrupt) {
			return err
		}
	}
	return nil
}
