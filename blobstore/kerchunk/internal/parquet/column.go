package parquet

import (
	"fmt"
	"hash/crc32"
	"slices"
	"unsafe"

	"github.com/parquet-go/parquet-go/format"
)

// A Column holds each row as a position among its values, so a dictionary is not expanded.
type Column[T int64 | []byte] struct {
	values []T
	rows   []uint32 // 0 for null, or else one more than the position
}

// At returns the value of a row, or false if it is null. The zero Column is null throughout.
func (c Column[T]) At(row int) (value T, ok bool) {
	if row >= len(c.rows) || c.rows[row] == 0 {
		return value, false
	}
	return c.values[c.rows[row]-1], true
}

// Integers reads a column of INT32 or INT64.
func (f *File) Integers(name string) (Column[int64], error) {
	return readColumn(f, name, decodeIntegers)
}

// Bytes reads a column of text or binary.
func (f *File) Bytes(name string) (Column[[]byte], error) {
	return readColumn(f, name, decodeBytes)
}

// A valueDecoder appends the n values of a page that has no dictionary.
type valueDecoder[T any] func(dst []T, src []byte, n int, kind format.Type, encoding format.Encoding) ([]T, error)

type columnReader[T int64 | []byte] struct {
	Column[T]
	file     *File
	optional bool
	decode   valueDecoder[T]

	// These describe the row group that is being read.
	meta                          *format.ColumnMetaData
	rowsLeft, nulls               int64
	dictionaryAt, dictionaryCount int
}

// readColumn gives a column that the file lacks as all null. A column of nulls may have any type.
func readColumn[T int64 | []byte](f *File, name string, decode valueDecoder[T]) (Column[T], error) {
	at := slices.Index(f.Columns(), name)
	if at < 0 {
		return Column[T]{}, nil
	}
	r := columnReader[T]{file: f, decode: decode, optional: f.footer.Schema[at+1].RepetitionType.V == format.Optional}
	for _, group := range f.footer.RowGroups {
		r.meta, r.rowsLeft = &group.Columns[at].MetaData, group.NumRows
		r.nulls, r.dictionaryCount = 0, 0
		if err := r.readPages(); err != nil {
			return Column[T]{}, fmt.Errorf("column %s: %w", name, err)
		}
	}
	return r.Column, nil
}

// readPages reads the row group's pages.
func (r *columnReader[T]) readPages() error {
	at := r.meta.DataPageOffset
	if first := r.meta.DictionaryPageOffset; first > 0 && first < at {
		at = first
	}
	for r.rowsLeft > 0 {
		if at < int64(len(magic)) || at >= int64(len(r.file.data)) {
			return damaged("a page lies outside the file")
		}
		var header format.PageHeader
		n, err := decodeThrift(r.file.data[at:], &header)
		if err != nil {
			return damaged("a page header: %.200v", err)
		}
		stored := r.file.data[at+int64(n):]
		if header.CompressedPageSize < 0 || int(header.CompressedPageSize) > len(stored) {
			return damaged("a page is cut short")
		}
		stored = stored[:header.CompressedPageSize]
		if header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(stored) {
			return damaged("a page fails its checksum")
		}
		if err := r.readPage(&header, stored); err != nil {
			return err
		}
		at += int64(n + len(stored))
	}
	// Pages seldom have checksums, so this may be the only sign of a changed bit. 0 is also "not recorded".
	if want := r.meta.Statistics.NullCount; want != 0 && r.nulls != want {
		return damaged("the pages have %d nulls, and the footer says %d", r.nulls, want)
	}
	return nil
}

func (r *columnReader[T]) readPage(header *format.PageHeader, stored []byte) error {
	size := int(header.UncompressedPageSize)
	switch {
	case header.Type == format.DictionaryPage && header.DictionaryPageHeader.Valid:
		page, err := r.file.decompress(r.meta.Codec, stored, size)
		if err != nil {
			return err
		}
		r.dictionaryAt, r.dictionaryCount = len(r.values), int(header.DictionaryPageHeader.V.NumValues)
		return r.appendValues(page, r.dictionaryCount, format.Plain)

	case header.Type == format.DataPage && header.DataPageHeader.Valid:
		h := header.DataPageHeader.V
		page, err := r.file.decompress(r.meta.Codec, stored, size)
		if err != nil {
			return err
		}
		var levels []byte
		if r.optional {
			if h.DefinitionLevelEncoding != format.RLE {
				return unsupported("nulls in the encoding %v", h.DefinitionLevelEncoding)
			}
			if levels, page, err = cutPrefixed(page); err != nil {
				return err
			}
		}
		return r.appendRows(levels, page, int(h.NumValues), h.Encoding)

	case header.Type == format.DataPageV2 && header.DataPageHeaderV2.Valid:
		// Here the levels come first, and are never compressed.
		h := header.DataPageHeaderV2.V
		split := int(h.DefinitionLevelsByteLength)
		if h.RepetitionLevelsByteLength != 0 || split < 0 || split > len(stored) {
			return damaged("a page's levels do not fit it")
		}
		codec := r.meta.Codec
		if h.IsCompressed.Valid && !h.IsCompressed.V {
			codec = format.Uncompressed
		}
		page, err := r.file.decompress(codec, stored[split:], size-split)
		if err != nil {
			return err
		}
		return r.appendRows(stored[:split], page, int(h.NumValues), h.Encoding)
	}
	return damaged("a page is of no known type")
}

func (r *columnReader[T]) appendValues(page []byte, n int, encoding format.Encoding) (err error) {
	if n == 0 {
		return nil
	}
	if n < 0 {
		return damaged("a page has %d values", n)
	}
	if err := r.file.reserve(n * int(unsafe.Sizeof(*new(T)))); err != nil {
		return err
	}
	r.values, err = r.decode(r.values, page, n, r.meta.Type, encoding)
	return err
}

// appendRows adds the n rows of a data page, which has values only for those that are not null.
func (r *columnReader[T]) appendRows(levels, page []byte, n int, encoding format.Encoding) error {
	if n < 0 || int64(n) > r.rowsLeft {
		return damaged("a page has more rows than its row group")
	}
	if err := r.file.reserve(4 * n); err != nil {
		return err
	}
	r.rowsLeft -= int64(n)
	start := len(r.rows)
	r.rows = slices.Grow(r.rows, n)[:start+n]
	rows := r.rows[start:]
	present, err := r.markPresent(rows, levels)
	r.nulls += int64(n - present)
	if err != nil || present == 0 {
		return err
	}

	first := len(r.values)
	var positions []uint32                                                      // nil if the values follow one another
	if encoding == format.RLEDictionary || encoding == format.PlainDictionary { //nolint:staticcheck // Format 1.0 has that name for it.
		first = r.dictionaryAt
		positions, err = decodePositions(page, present, r.dictionaryCount)
	} else {
		err = r.appendValues(page, present, encoding)
	}
	if err != nil {
		return err
	}
	next := uint32(0)
	for i, level := range rows {
		if level == 0 {
			continue
		}
		position := next
		if positions != nil {
			position = positions[next]
		}
		rows[i] = uint32(first) + position + 1
		next++
	}
	return nil
}

// markPresent sets each row to 1, or to 0 if it is null, and counts the ones.
func (r *columnReader[T]) markPresent(rows []uint32, levels []byte) (present int, err error) {
	if !r.optional {
		for i := range rows {
			rows[i] = 1
		}
		return len(rows), nil
	}
	err = decodeRuns(rows, levels, 1)
	for _, level := range rows {
		present += int(level)
	}
	return present, err
}
