package array

import (
	"context"
	"math/bits"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/gozarr/gozarr/dtype"
	"github.com/gozarr/gozarr/internal/lru"
	"github.com/gozarr/gozarr/internal/shapes"
)

// A RowReader answers single rows of the first axis from decoded chunks that it keeps.
// It is safe for concurrent use. It keeps the shape that the array had when it was made,
// and does not see later writes to the chunks that it holds.
type RowReader[T any] struct {
	a        *Array
	v        *view
	binding  dtype.Binding[T]
	all      picks
	rows     int
	rowLen   int
	maxBytes int
	bandRows int // on a regular grid, the chunk's or an even share of them

	bands *lru.Cache[struct{}, int, *band[T]]
	// recent finds most of the bands with no lock.
	recent []atomic.Pointer[band[T]]
}

// A band is neighbouring rows, whole.
type band[T any] struct {
	number  int
	data    []T
	dropped atomic.Bool
}

// NewRowReader returns a reader that keeps up to maxBytes of rows, and at least one row.
// Zero means 256 MiB.
func NewRowReader[T any](a *Array, maxBytes int) (*RowReader[T], error) {
	v := a.view()
	binding, all, err := prepare[T](a, v, []Selector{All()})
	if err != nil {
		return nil, a.wrap("read", err)
	}
	if maxBytes <= 0 {
		maxBytes = 256 << 20
	}
	r := &RowReader[T]{a: a, v: v, binding: binding, all: all, rows: all[0].Len, rowLen: all[1:].count()}
	rowBytes := max(shapes.Mul(r.rowLen, max(expectedWidth(v.typ), int(reflect.TypeFor[T]().Size()))), 1)
	r.bandRows = v.chunkRows()
	r.bandRows = min(r.bandRows, max(r.rows, 1))
	if most := max(a.withinResultLimit(maxBytes)/rowBytes, 1); r.bandRows > most {
		r.bandRows = shapes.CeilDiv(r.bandRows, shapes.CeilDiv(r.bandRows, most))
	}
	kept := min(maxBytes/shapes.Add(rowBytes*r.bandRows, bandOverhead), shapes.CeilDiv(r.rows, r.bandRows), maxRecent-1)
	r.recent = make([]atomic.Pointer[band[T]], 1<<bits.Len(uint(kept)))
	r.bands = lru.New[struct{}, int](maxBytes, r.drop)
	r.maxBytes = maxBytes
	return r, nil
}

// maxRecent bounds the table that is allocated before any band is read.
const maxRecent = 1 << 21

// bandOverhead is the bookkeeping for one band, in bytes.
const bandOverhead = 160

func (r *RowReader[T]) slot(number int) *atomic.Pointer[band[T]] {
	return &r.recent[number&(len(r.recent)-1)]
}

// Len returns the number of rows.
func (r *RowReader[T]) Len() int { return r.rows }

// Row returns a row's elements in C order; a negative index counts from the end. The
// slice is shared, so it must not be changed, and stays valid for as long as it is held.
// A hit does not allocate or look at ctx, and seldom takes a lock.
func (r *RowReader[T]) Row(ctx context.Context, index int) ([]T, error) {
	var err error
	if uint(index) >= uint(r.rows) {
		if index, err = checkIndex(index, 0, r.rows); err != nil {
			return nil, r.a.wrap("read", err)
		}
	}
	number := index / r.bandRows
	b := r.slot(number).Load()
	if b == nil || b.number != number {
		if b, err = r.load(ctx, number); err != nil {
			return nil, r.a.wrap("read", err)
		}
	}
	from := (index - number*r.bandRows) * r.rowLen
	return b.data[from : from+r.rowLen : from+r.rowLen], nil
}

// load returns a band, which only one goroutine reads at a time.
func (r *RowReader[T]) load(ctx context.Context, number int) (*band[T], error) {
	b, err := r.bands.Get(ctx, struct{}{}, number, func() (*band[T], int, error) {
		p, from := slices.Clone(r.all), number*r.bandRows
		p[0] = p[0].Slice(from, from+min(r.bandRows, r.rows-from))
		block, err := readBlock(ctx, r.a, r.v, r.binding, p)
		return &band[T]{number: number, data: block.Data}, min(bandOverhead+footprint(block.Data), r.maxBytes), err
	})
	if err != nil {
		return nil, err
	}
	r.slot(number).Store(b)
	if b.dropped.Load() { // It left the cache just now, and must not linger here.
		r.drop(b)
	}
	return b, nil
}

func (r *RowReader[T]) drop(b *band[T]) {
	b.dropped.Store(true)
	r.slot(b.number).CompareAndSwap(b, nil)
}

// footprint returns the bytes that values take, with the content of strings and slices.
func footprint[T any](values []T) int {
	element := reflect.TypeFor[T]()
	size := len(values) * int(element.Size())
	if kind := element.Kind(); kind == reflect.String || kind == reflect.Slice {
		each := 1
		if kind == reflect.Slice {
			each = int(element.Elem().Size())
		}
		for i, all := 0, reflect.ValueOf(values); i < len(values); i++ {
			size += all.Index(i).Len() * each
		}
	}
	return size
}
