package inspect

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/big"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/array"
	"github.com/gozarr/gozarr/internal/boxes"
	"github.com/gozarr/gozarr/internal/node"
	"github.com/gozarr/gozarr/internal/node/tree"
	"github.com/gozarr/gozarr/internal/shapes"
)

// An arrayCheck is the state of one array's verification.
type arrayCheck struct {
	array     *array.Array
	keys      *node.ChunkKeys
	strides   []int // of the grid
	decodable bool
	dense     bool // a missing chunk is fatal

	mu sync.Mutex
	// present has each stored object's place in C order, which saturates on a grid of
	// more than 2^63.
	present []int
}

// newArrayCheck returns nil for an array whose keys cannot even be told.
func (v *verifier) newArrayCheck(m tree.Member, dense bool) *arrayCheck {
	// A cache would answer for chunks that have since been damaged.
	a, unusable := v.open(m, array.WithMissingChunksAsErrors(), array.WithCache(nil))
	if unusable != nil {
		v.fail(m.Path, cause(unusable))
	}
	keys, err := node.NewChunkKeys(m.Path, m.Node.Array)
	if a == nil || err != nil {
		return nil
	}
	return &arrayCheck{array: a, keys: keys, strides: shapes.Strides(a.Grid().Counts()), decodable: unusable == nil, dense: dense}
}

// cause drops the outermost context of an error, which a finding's key makes redundant.
func cause(err error) error { return cmp.Or(errors.Unwrap(err), err) }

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
	incomplete, err := v.decode(ctx, c, coords)
	switch {
	case ctx.Err() != nil:
		return false
	case errors.Is(err, gozarr.ErrNotFound) && !v.report.Listed:
		return false
	case err != nil:
		v.fail(key, cause(cause(err))) // without the array and the key
	case incomplete:
		v.note(Finding{Missing, key, "the shard lacks some of its chunks", true})
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.report.Objects++
	return true
}

// decode decodes all of an object, and reports whether it is a shard that lacks chunks it must have.
func (v *verifier) decode(ctx context.Context, c *arrayCheck, coords []int) (incomplete bool, _ error) {
	sharded := !slices.Equal(c.array.Chunks(), c.array.Metadata().Grid().Chunks)
	if c.dense && sharded {
		// Only a read notices an absent chunk inside a shard. If there is none, it has decoded all.
		if err := v.readShard(ctx, c.array, coords); !errors.Is(err, gozarr.ErrNotFound) {
			return false, err
		}
		incomplete = true
	}
	return incomplete, c.array.VerifyObject(ctx, coords)
}

func (v *verifier) readShard(ctx context.Context, a *array.Array, coords []int) error {
	v.shardReads <- struct{}{}
	defer func() { <-v.shardReads }()
	shard := array.Region(boxes.IndicesOf(a.Grid(), a.Shape(), boxes.At(coords)))
	s, err := selectFrom(a, shard.Selectors())
	if err != nil {
		return err
	}
	all := s.tiles(s.wholeChunks(scanBoxBytes/2), []boxes.Box{s.Whole()}, leastSparseness)
	for _, err := range readTiles(ctx, all, []source{s}, 1) {
		if err != nil {
			return err
		}
	}
	return nil
}

// checkMissing names the first absent objects of an array, and counts the rest.
func (v *verifier) checkMissing(ctx context.Context, c *arrayCheck) {
	// Places that saturated cannot be told apart, so only the exact ones lose their repeats.
	slices.Sort(c.present)
	exact, _ := slices.BinarySearch(c.present, math.MaxInt)
	present := slices.Compact(c.present[:exact])
	unnamed := shapes.ExactCount(c.array.Grid().Counts())
	unnamed.Sub(unnamed, big.NewInt(int64(len(present)+len(c.present)-exact)))

	place, named := -1, 0
	for coords := range c.array.Grid().All() {
		if unnamed.Sign() == 0 || named == v.maxMissing || ctx.Err() != nil {
			break
		}
		place++
		if len(present) > 0 && present[0] == place {
			present = present[1:]
			continue
		}
		v.noteMissing(ctx, c, c.keys.Key(coords))
		unnamed.Sub(unnamed, big.NewInt(1))
		named++
	}
	if unnamed.Sign() > 0 && ctx.Err() == nil {
		rest := humanize.BigComma(new(big.Int).Set(unnamed)) + " more not named here"
		v.noteMany(Finding{Missing, c.array.Path(), rest, c.dense}, unnamed)
	}
}

// noteMissing reports an object that was not found. Where asking is cheap it first looks for
// what a listing passes over and a read fails on, such as a broken link in place of a chunk.
func (v *verifier) noteMissing(ctx context.Context, c *arrayCheck, key string) {
	if !v.store.Cost(key).Waits {
		if _, err := v.store.Stat(ctx, key); errors.Is(err, gozarr.ErrCorrupt) {
			v.fail(key, err)
			return
		}
	}
	if c.dense {
		v.note(Finding{Missing, key, "", true})
	} else {
		v.note(Finding{Missing, key, "reads as the fill value", false})
	}
}
