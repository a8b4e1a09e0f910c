package kerchunk

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/reftable"
	"github.com/gozarr/gozarr/internal/jsondoc"
	"github.com/gozarr/gozarr/internal/lru"
	"github.com/gozarr/gozarr/internal/sched"
)

// listAhead is how many files a listing fetches beyond the one that it is at.
const listAhead = 3

// A parquetSet is the index of a folder that has all the documents in its .zmetadata. The chunks of
// an array are numbered in C order, and each of its files refs.N.parq has recordSize of them.
type parquetSet struct {
	base       *blobstore.Store
	name       string
	recordSize int64
	documents  tableIndex
	arrays     map[string]*grid
	cache      *lru.Cache[*grid, int64, *record]
}

func openParquet(ctx context.Context, base *blobstore.Store, name string) (blobstore.Index, error) {
	text, err := base.Get(ctx, reftable.Join(name, reftable.Zmetadata), jsondoc.MaxBytes)
	if err != nil {
		return nil, err
	}
	documents, members, err := reftable.ReadConsolidated(text)
	if err != nil {
		return nil, err
	}
	p := &parquetSet{
		base: base, name: name, documents: tableIndex{documents}, arrays: map[string]*grid{},
		cache: lru.New[*grid, int64, *record](cacheBytes, nil),
	}
	size, ok := members.Get("record_size").Int()
	switch p.recordSize = int64(size); {
	case !ok || size < 1:
		return nil, reftable.Corrupt(`%s has %v for "record_size", and a set in Parquet needs a positive integer`, reftable.Zmetadata, members.Get("record_size"))
	case size > maxRecordSize:
		return nil, reftable.TooLarge(`"record_size" is %d, and may be %d`, size, maxRecordSize)
	}
	return p, p.documents.List(ctx, "", false, func(e blobstore.Entry) error { return p.addArray(ctx, e.Key) })
}

// addArray notes the grid of an array, if key is the document of one.
func (p *parquetSet) addArray(ctx context.Context, key string) error {
	switch dir, name := reftable.Split(key); name {
	case "zarr.json":
		return fmt.Errorf("%w: %q: sets in Parquet are defined only for Zarr v2", gozarr.ErrUnsupported, key)
	case ".zarray":
		document, err := p.documents.Find(ctx, key)
		p.arrays[dir] = newGrid(dir, document.Data, p.recordSize)
		return err
	}
	return nil
}

// enclosing returns the array at or above dir, or nil.
func (p *parquetSet) enclosing(dir string) *grid {
	for p.arrays[dir] == nil && dir != "" {
		dir, _ = reftable.Split(dir)
	}
	return p.arrays[dir]
}

// Find implements [blobstore.Index].
func (p *parquetSet) Find(ctx context.Context, key string) (blobstore.Reference, error) {
	ref, err := p.documents.Find(ctx, key)
	dir, name := reftable.Split(key)
	g := p.enclosing(dir)
	if err == nil || g == nil || name[0] < '0' || name[0] > '9' {
		return ref, err
	}
	if g.err != nil {
		return ref, g.err
	}
	number, ok := g.number(key)
	if !ok {
		return ref, gozarr.ErrNotFound
	}
	r, err := p.load(ctx, g, number/p.recordSize)
	if err != nil {
		return ref, err
	}
	return r.reference(int(number % p.recordSize))
}

// List implements [blobstore.Index]. Documents come first, and cost no request.
func (p *parquetSet) List(ctx context.Context, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	if err := p.documents.List(ctx, dir, shallow, visit); err != nil {
		return err
	}
	if g := p.enclosing(dir); g != nil {
		return p.listChunks(ctx, g, dir, shallow, visit)
	}
	if shallow {
		return nil
	}
	for _, path := range slices.Sorted(maps.Keys(p.arrays)) {
		if dir != "" && !strings.HasPrefix(path, dir+"/") {
			continue
		}
		if err := p.listChunks(ctx, p.arrays[path], path, false, visit); err != nil {
			return err
		}
	}
	return nil
}

// listChunks lists the chunks beneath dir, which is an array or a folder in one.
func (p *parquetSet) listChunks(ctx context.Context, g *grid, dir string, shallow bool, visit func(blobstore.Entry) error) error {
	if g.err != nil {
		return g.err
	}
	if shallow {
		visit = collapseFolders(dir, visit)
	}
	start, end := g.numbersBeneath(dir)
	files := func(yield func(int64) bool) {
		for n := start / p.recordSize; start < end && n*p.recordSize < end && yield(n); n++ {
		}
	}
	load := func(ctx context.Context, n int64, _ int) (*record, error) { return p.load(ctx, g, n) }
	for r, err := range sched.Ahead(ctx, files, listAhead, load) {
		if err != nil {
			return err
		}
		for number := max(start, r.first); number < min(end, r.first+int64(r.rows)); number++ {
			size, found := r.size(int(number - r.first))
			if !found {
				continue
			}
			if err := visit(blobstore.Entry{Key: g.key(number), Size: size}); err != nil {
				return err
			}
		}
	}
	return nil
}

// collapseFolders makes a listing of dir shallow. The keys of each folder must come together.
func collapseFolders(dir string, visit func(blobstore.Entry) error) func(blobstore.Entry) error {
	prefix, last := reftable.Join(dir, ""), ""
	return func(e blobstore.Entry) error {
		name, _, nested := strings.Cut(e.Key[len(prefix):], "/")
		switch {
		case !nested:
			return visit(e)
		case name == last:
			return nil
		}
		last = name
		return visit(blobstore.Entry{Key: prefix + name, Dir: true})
	}
}

// Close implements [blobstore.Index].
func (p *parquetSet) Close() error {
	for _, g := range p.cache.Groups() {
		p.cache.Drop(g)
	}
	return nil
}
