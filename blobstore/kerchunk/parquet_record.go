package kerchunk

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/gozarr/gozarr"
	"github.com/gozarr/gozarr/blobstore"
	"github.com/gozarr/gozarr/blobstore/kerchunk/internal/parquet"
)

// A record is one Parquet file, decoded. That of an absent file has no rows.
type record struct {
	first            int64 // the number of the chunk in row 0
	rows             int   // not counting the padding
	paths, raws      parquet.Column[[]byte]
	offsets, lengths parquet.Column[int64]
}

// load returns an array's nth record, from the cache if it can.
func (p *parquetSet) load(ctx context.Context, g *grid, n int64) (*record, error) {
	return p.cache.Get(ctx, g, n, func() (*record, int, error) {
		const overhead = 512
		r := &record{first: n * p.recordSize}
		rows := min(p.recordSize, g.total-r.first)
		key := join(p.name, fmt.Sprintf("%srefs.%d.parq", g.prefix, n))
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
		p.reportPathless(g, key, r)
		// A record of any size is kept, or else each of its chunks would decode it again.
		return r, min(overhead+cost, cacheBytes/2), nil
	})
}

// reportAbsent warns once for each array. fsspec writes no file for a run of chunks that are all
// unwritten, and nothing lists the files that it did write, so a lost file looks just the same.
func (p *parquetSet) reportAbsent(g *grid, key string, rows int64) {
	g.absence.Do(func() {
		p.base.Warn(gozarr.Warning{Kind: gozarr.WarnAbsent, Path: g.path, Message: fmt.Sprintf(
			"there is no %q, so %s as the fill value; kerchunk leaves out the files of unwritten chunks, "+
				"but if the array should have values there, the set is incomplete", key, chunksRead(rows))})
	})
}

// reportPathless warns once for each array. A row with a size but no path is a missing chunk, yet
// kerchunk writes none such: the file was edited, or is damaged.
func (p *parquetSet) reportPathless(g *grid, key string, r *record) {
	var count int64
	for row := range r.rows {
		_, hasPath := r.paths.At(row)
		_, hasRaw := r.raws.At(row)
		if length, _ := r.lengths.At(row); length != 0 && !hasPath && !hasRaw {
			count++
		}
	}
	if count == 0 {
		return
	}
	g.pathless.Do(func() {
		p.base.Warn(gozarr.Warning{Kind: gozarr.WarnAbsent, Path: g.path, Message: fmt.Sprintf(
			"%q has rows with a size but no path, so %s as the fill value; the file was edited or is damaged", key, chunksRead(count))})
	})
}

func chunksRead(n int64) string {
	if n == 1 {
		return "1 chunk reads"
	}
	return fmt.Sprintf("%d chunks read", n)
}

// decode reads and checks the rows of a file, and returns the memory that they take.
func (r *record) decode(data []byte, rows, recordSize int64) (cost int, err error) {
	file, err := parquet.Open(data, maxParquetBytes)
	if err != nil {
		return 0, err
	}
	// An array's last file may be padded. Any other length means that chunks would be misnumbered.
	if file.Rows() < rows || file.Rows() > recordSize {
		return 0, corrupt(`the file has %d rows, but is to hold %d chunks, with a "record_size" of %d`, file.Rows(), rows, recordSize)
	}
	if err := checkColumns(file.Columns()); err != nil {
		return 0, err
	}
	r.rows = int(rows)
	if r.paths, err = file.Bytes("path", r.rows); err != nil {
		return 0, err
	}
	if r.raws, err = file.Bytes("raw", r.rows); err != nil {
		return 0, err
	}
	if r.offsets, err = file.Integers("offset", r.rows); err != nil {
		return 0, err
	}
	r.lengths, err = file.Integers("size", r.rows)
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
	return corrupt("the columns are %.40q, and not path, offset, size and raw", names[:min(len(names), 8)])
}

// reference returns what a row refers to. Inline data goes before a path.
func (r *record) reference(row int) (ref blobstore.Reference, err error) {
	if raw, ok := r.raws.At(row); ok {
		ref.Data, err = decodeInline(raw)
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
		return ref, errEmptyURL
	case !hasOffset || !hasLength || !validRange(offset, length):
		return ref, corrupt("a reference to %.100q has no valid offset and size", path)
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
