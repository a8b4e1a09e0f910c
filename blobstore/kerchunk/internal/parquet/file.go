// Package parquet reads flat columns of integers and byte strings from a Parquet file in memory.
//
// The file's structures, their Thrift coding and the delta encoding come from parquet-go. Its page
// reader is not used: it prints to stderr on fastparquet's padded pages, and it allocates whatever
// a page header or a run length asks for.
package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/gozarr/gozarr"
)

const (
	magic = "PAR1"
	// maxContainers bounds the Thrift structures and lists of a footer. A row group of four columns has about 50.
	maxContainers = 1 << 16
)

// A File is a Parquet file whose footer has been read. It is not safe for concurrent use.
type File struct {
	data   []byte
	footer format.FileMetaData
	limit  int // of decoded
	// decoded counts the bytes of the pages that were decompressed, and of the values that point into them.
	decoded int
}

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: Parquet: %s", gozarr.ErrCorrupt, fmt.Sprintf(format, args...))
}

func unsupported(format string, args ...any) error {
	return fmt.Errorf("%w: Parquet: %s", gozarr.ErrUnsupported, fmt.Sprintf(format, args...))
}

// Open reads the footer. The columns that are read later may decode to limit bytes together, and
// do not point into data.
func Open(data []byte, limit int) (*File, error) {
	const trailer = 4 + len(magic)
	if bytes.HasSuffix(data, []byte("PARE")) {
		return nil, unsupported("the file is encrypted")
	}
	if len(data) < len(magic)+trailer || !bytes.HasPrefix(data, []byte(magic)) || !bytes.HasSuffix(data, []byte(magic)) {
		return nil, damaged("the file is cut short, or is of another format")
	}
	end := len(data) - trailer
	length := int64(binary.LittleEndian.Uint32(data[end:]))
	if length > int64(end-len(magic)) {
		return nil, damaged("the footer is longer than the file")
	}
	start := end - int(length)
	f := &File{data: data[:start], limit: limit}
	if _, err := decodeThrift(data[start:end], &f.footer); err != nil {
		return nil, damaged("the footer: %.200v", err)
	}
	return f, f.checkFooter()
}

func (f *File) checkFooter() error {
	schema := f.footer.Schema
	if len(schema) == 0 {
		return damaged("the schema is empty")
	}
	for _, column := range schema[1:] {
		if column.NumChildren.V != 0 || column.RepetitionType.V == format.Repeated {
			return unsupported("the column %.40q is nested", column.Name)
		}
	}
	left := f.footer.NumRows
	for _, group := range f.footer.RowGroups {
		if group.NumRows < 0 || group.NumRows > left || len(group.Columns) != len(schema)-1 {
			return damaged("a row group does not fit the file's rows and columns")
		}
		left -= group.NumRows
		for i, chunk := range group.Columns {
			column, meta := schema[i+1], chunk.MetaData
			if !slices.Equal(meta.PathInSchema, []string{column.Name}) || meta.Type != column.Type.V || meta.NumValues != group.NumRows {
				return damaged("a row group disagrees with the schema on the column %.40q", column.Name)
			}
		}
	}
	if left != 0 {
		return damaged("the row groups lack %d of the file's rows", left)
	}
	return nil
}

// Rows counts the rows.
func (f *File) Rows() int64 { return f.footer.NumRows }

// Columns names the columns.
func (f *File) Columns() (names []string) {
	for _, column := range f.footer.Schema[1:] {
		names = append(names, column.Name)
	}
	return names
}

// Decoded is the memory that the columns read so far have taken, at most.
func (f *File) Decoded() int { return f.decoded }

// reserve accounts for n bytes before they are allocated.
func (f *File) reserve(n int) error {
	if n > f.limit-f.decoded {
		return fmt.Errorf("%w: the Parquet file decodes to more than the limit of %d MiB", gozarr.ErrTooLarge, f.limit>>20)
	}
	f.decoded += n
	return nil
}

// decodeThrift decodes a structure at the start of data, and returns its length.
func decodeThrift[T format.FileMetaData | format.PageHeader](data []byte, into *T) (int, error) {
	r := &boundedThrift{thriftReader: new(thrift.CompactProtocol).NewReaderFromBytes(data)}
	err := thrift.NewDecoder(r).Decode(into)
	return r.BytesRead(), err
}

// thriftReader lets a struct embed the interface, which has a method of its own name.
type thriftReader = thrift.Reader

// boundedThrift counts containers, which the decoder would follow to any depth.
type boundedThrift struct {
	thriftReader
	containers int
}

var errThriftShape = errors.New("too many structures, or ones that the format does not have")

func (r *boundedThrift) count(kind thrift.Type, n int) error {
	if kind == thrift.STRUCT || kind == thrift.LIST {
		r.containers += n
	}
	if r.containers > maxContainers || kind == thrift.MAP || kind == thrift.SET {
		return errThriftShape
	}
	return nil
}

func (r *boundedThrift) ReadField() (thrift.Field, error) {
	field, err := r.thriftReader.ReadField()
	if err != nil {
		return field, err
	}
	return field, r.count(field.Type, 1)
}

func (r *boundedThrift) ReadList() (thrift.List, error) {
	list, err := r.thriftReader.ReadList()
	if err != nil {
		return list, err
	}
	return list, r.count(list.Type, max(0, int(list.Size)))
}
