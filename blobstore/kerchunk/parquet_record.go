package kerchunk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/parquet"
	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/reftable"
)

// A record is one Parquet file, decoded. That of an absent file has no rows.
type record struct {
	first            int64 // the number of the chunk in row 0
	rows, padding    int   // the rows that stand for chunks, and those after them
	paths, raws      parquet.Column[[]byte]
	offsets, lengths parquet.Column[int64]
}

// load returns an array's nth record, from the cache if it can.
func (p *parquetSet) load(ctx context.Context, g *grid, n int64) (*record, error) {
	return p.cache.Get(ctx, g, n, func() (*record, int, error) {
		const overhead = 512
		r := &record{first: n * p.recordSize}
		rows := min(p.recordSize, g.total-r.first)
		key := reftable.Join(p.name, fmt.Sprintf("%srefs.%d.parq", g.prefix, n))
		data, err := p.base.Get(ctx, key, maxParquetBytes)
		if errors.Is(err, gozarr.ErrNotFound) {
			p.reportAbsent(g, key, rows)
			return r, overhead, nil
		}
		if err != nil {
			return nil, 0, err
		}
		cost, err := r.decode(data, rows, p.recordSize)
		if err != nil {
			return nil, 0, fmt.Errorf("%q: %w", key, err)
		}
		p.reportOddRows(g, key, r)
		// A record of any size is kept, or else each of its chunks would decode it again.
		return r, min(overhead+cost, cacheBytes/2), nil
	})
}

// decode reads and checks the rows of a file, and returns the memory that they take.
func (r *record) decode(data []byte, rows, recordSize int64) (cost int, err error) {
	file, err := parquet.Open(data, maxParquetBytes)
	if err != nil {
		return 0, err
	}
	// An array's last file may be padded. Any other length means that chunks would be misnumbered.
	if file.Rows() < rows || file.Rows() > recordSize {
		return 0, reftable.Corrupt(`the file has %d rows, but is to hold %d chunks, with a "record_size" of %d`, file.Rows(), rows, recordSize)
	}
	if err := checkColumns(file.Columns()); err != nil {
		return 0, err
	}
	r.rows, r.padding = int(rows), int(file.Rows()-rows)
	if r.paths, err = file.Bytes("path"); err != nil {
		return 0, err
	}
	if r.raws, err = file.Bytes("raw"); err != nil {
		return 0, err
	}
	if r.offsets, err = file.Integers("offset"); err != nil {
		return 0, err
	}
	r.lengths, err = file.Integers("size")
	return file.Decoded(), err
}

// checkColumns lets a file leave out the columns that it has no use for, as early kerchunk did,
// but only if it has no other column, which might be the missing one under a damaged name.
func checkColumns(names []string) error {
	has := func(name string) bool { return slices.Contains(names, name) }
	ranges := has("path") && has("offset") && has("size")
	if ranges && (has("raw") || len(names) == 3) || has("raw") && len(names) == 1 {
		return nil
	}
	return reftable.Corrupt("the columns are %.40q, and not path, offset, size and raw", names[:min(len(names), 8)])
}

// reference returns what a row refers to. Inline data goes before a path.
func (r *record) reference(row int) (ref blobstore.Reference, err error) {
	if raw, ok := r.raws.At(row); ok {
		ref.Data, err = reftable.DecodeInline(raw)
		return ref, err
	}
	path, ok := r.paths.At(row)
	if !ok {
		return ref, gozarr.ErrNotFound
	}
	offset, hasOffset := r.offsets.At(row)
	length, hasLength := r.lengths.At(row)
	switch {
	case len(path) == 0:
		return ref, reftable.ErrEmptyURL
	case !hasOffset || !hasLength || !reftable.ValidRange(offset, length):
		return ref, reftable.Corrupt("a reference to %.100q has no valid offset and size", path)
	case offset == 0 && length == 0:
		length = -1
	}
	return blobstore.Reference{URL: string(path), Offset: offset, Length: length}, nil
}

// size is for listings. They show a chunk whose reference is damaged, so that reading it tells.
func (r *record) size(row int) (size int64, found bool) {
	ref, err := r.reference(row)
	return ref.Length + int64(len(ref.Data)), !errors.Is(err, gozarr.ErrNotFound)
}
